/* events.h - the events of one location, in order, with global indices and the common clock
 *
 * OTF2's own reader holds a descriptor and two chunks of at least 256 KiB for each location, and
 * can loop for ever on a cut file. This one holds a small buffer and no descriptor, so that all of
 * a large job can be read side by side. Threads may each read locations of their own. */
#ifndef GW_EVENTS_H
#define GW_EVENTS_H

#include "record/record.h"
#include "trace/encoding.h"
#include "trace/profile.h"
#include "trace/trace.h"

/* An attribute, a member of a metric, or a word of a command. */
struct gw_value {
    uint32_t key;   /* in `attributes` or `members` */
    OTF2_Type type; /* a reference is an index in its table, or GW_NONE */
    union {
        uint64_t number;
        int64_t integer; /* OTF2_TYPE_INT8 to INT64 */
        double real;     /* OTF2_TYPE_FLOAT and DOUBLE */
    };
};

/* A member that is none of its kind's fields (see trace/encoding.h) holds anything.
 * CallingContextEnter and Leave come as ENTER and LEAVE. */
struct gw_event {
    int64_t time; /* never less than the event's before */
    enum gw_event_kind kind;
    uint32_t subject; /* a region, communicator, window, file, metric, parameter or context */
    uint32_t peer;    /* within the communicator: see gw_trace_peer() */
    uint32_t tag, flags;
    uint8_t operation;
    uint64_t bytes, received;
    uint64_t id;
    uint32_t attribute_count, value_count;
    struct gw_value *attributes;
    struct gw_value *values; /* of a METRIC or a PROGRAM_BEGIN */
};

struct gw_events;

/* Reads `buffer` bytes at a time. If a file is missing, cut off or damaged, the events end early
 * and `error` says why. Threads may share that, but must then leave it unread until all are done.
 */
struct gw_events *gw_events_open(const struct gw_trace *trace, uint32_t location, size_t buffer,
                                 struct gw_error *error);

/* NULL at the end. The result lasts until the next call. */
const struct gw_event *gw_events_next(struct gw_events *events);
uint64_t gw_events_offset(const struct gw_events *events); /* in the file, of that event's end */
bool gw_events_failed(const struct gw_events *events);
void gw_events_close(struct gw_events *events);

/* NULL if the event lacks it. */
static inline const struct gw_value *gw_event_attribute(const struct gw_trace *trace,
                                                        const struct gw_event *event,
                                                        enum gw_attribute attribute)
{
    for (uint32_t i = 0; i < event->attribute_count; i++)
        if (event->attributes[i].key == trace->attribute_of[attribute])
            return &event->attributes[i];
    return NULL;
}

static inline uint64_t gw_event_number(const struct gw_trace *trace, const struct gw_event *event,
                                       enum gw_attribute attribute, uint64_t otherwise)
{
    const struct gw_value *value = gw_event_attribute(trace, event, attribute);
    return value ? value->number : otherwise;
}

/* A call site or a call path; GW_NONE if the event lacks it. */
static inline uint32_t gw_event_context(const struct gw_trace *trace, const struct gw_event *event,
                                        enum gw_attribute attribute)
{
    const struct gw_value *value = gw_event_attribute(trace, event, attribute);
    return value && value->type == OTF2_TYPE_CALLING_CONTEXT ? value->number : GW_NONE;
}

/* The polls that a Leave's region stands for. `leave` may be NULL. */
static inline struct gw_folded gw_event_folded(const struct gw_trace *trace,
                                               const struct gw_event *leave)
{
    if (!leave || !leave->attribute_count)
        return (struct gw_folded){0};
    uint64_t self = gw_event_number(trace, leave, GW_ATTRIBUTE_FOLDED_SELF, UINT64_MAX);
    return (struct gw_folded){gw_event_number(trace, leave, GW_ATTRIBUTE_FOLDED_CALLS, 0),
                              gw_event_number(trace, leave, GW_ATTRIBUTE_FOLDED_TIME, UINT64_MAX),
                              self, self != UINT64_MAX,
                              gw_event_attribute(trace, leave, GW_ATTRIBUTE_FOLDED_WITHIN)};
}

/* Of a copy; GW_DIRECTION_NONE if the event does not say. */
static inline enum gw_direction gw_event_direction(const struct gw_trace *trace,
                                                   const struct gw_event *event)
{
    const struct gw_value *given = gw_event_attribute(trace, event, GW_ATTRIBUTE_DIRECTION);
    if (given && given->type == OTF2_TYPE_STRING && given->number != GW_NONE)
        for (int i = 0; i < GW_DIRECTION_COUNT; i++)
            if (!strcmp(gw_direction_label(i), trace->strings.at[given->number]))
                return i;
    return GW_DIRECTION_NONE;
}

static inline double gw_value_number(const struct gw_value *value)
{
    if (value->type == OTF2_TYPE_FLOAT || value->type == OTF2_TYPE_DOUBLE)
        return value->real;
    bool is_signed = value->type >= OTF2_TYPE_INT8 && value->type <= OTF2_TYPE_INT64;
    return is_signed ? (double)value->integer : (double)value->number;
}

#endif
