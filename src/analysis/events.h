/* events.h - the events of one location, in order, with global indices and the common clock
 *
 * OTF2's own reader holds a descriptor and two chunks of at least 256 KiB for each location, and
 * can loop for ever on a cut file. This one holds a small buffer and no descriptor, so that all of
 * a large job can be read side by side. Threads may each read locations of their own. */
#ifndef GW_EVENTS_H
#define GW_EVENTS_H

#include "analysis/trace.h"

/* X(name, OTF2's record type, fields). Each letter of `fields` is a field of the record, and names
 * the member of struct gw_event that gets it: see read_fields() in trace/events.c. */
#define GW_EVENT_KINDS(X)                                                                          \
    X(BUFFER_FLUSH, 10, "T")                                                                       \
    X(MEASUREMENT, 11, "o") /* `operation` is OTF2_MEASUREMENT_ON or OFF */                        \
    X(ENTER, 12, "R")                                                                              \
    X(LEAVE, 13, "R")                                                                              \
    X(SEND, 14, "pCtb")                                                                            \
    X(ISEND, 15, "pCtbi")                                                                          \
    X(ISEND_COMPLETE, 16, "i")                                                                     \
    X(IRECV_REQUEST, 17, "i")                                                                      \
    X(RECV, 18, "pCtb")                                                                            \
    X(IRECV, 19, "pCtbi")                                                                          \
    X(REQUEST_TEST, 20, "i")                                                                       \
    X(REQUEST_CANCELLED, 21, "i")                                                                  \
    X(COLLECTIVE_BEGIN, 22, "")                                                                    \
    X(COLLECTIVE_END, 23, "oCpbr") /* `peer` is the root */                                        \
    X(METRIC, 31, "M")                                                                             \
    X(PARAMETER_STRING, 32, "PS")                                                                  \
    X(PARAMETER_INT, 33, "Pi")                                                                     \
    X(PARAMETER_UNSIGNED, 34, "Pi")                                                                \
    X(RMA_COLLECTIVE_BEGIN, 37, "")                                                                \
    X(RMA_COLLECTIVE_END, 38, "o_Wpbr")                                                            \
    X(RMA_PUT, 46, "Wpbi") /* on a stream, a copy to the host */                                   \
    X(RMA_GET, 47, "Wpbi") /* on a stream, any other copy */                                       \
    X(RMA_ATOMIC, 48, "Wpobri")                                                                    \
    X(RMA_COMPLETE, 49, "Wi")                                                                      \
    X(RMA_COMPLETE_NON_BLOCKING, 50, "Wi")                                                         \
    X(THREAD_BEGIN, 63, "")                                                                        \
    X(THREAD_END, 65, "")                                                                          \
    X(SAMPLE, 68, "X")                                                                             \
    X(IO_BEGIN, 75, "Ho_bi")                                                                       \
    X(IO_COMPLETE, 78, "Hbi")                                                                      \
    X(PROGRAM_BEGIN, 83, "A")                                                                      \
    X(PROGRAM_END, 84, "i")                                                                        \
    X(ICOLLECTIVE_REQUEST, 85, "i")                                                                \
    X(ICOLLECTIVE_COMPLETE, 86, "oCpbri")

/* Any other record is OTHER. CallingContextEnter and Leave come as ENTER and LEAVE. */
#define X(name, type, fields) GW_EVENT_##name = type,
enum gw_event_kind { GW_EVENT_OTHER, GW_EVENT_KINDS(X) };
#undef X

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

/* A member that its kind's fields do not name holds anything. */
struct gw_event {
    int64_t time; /* never less than the event's before */
    enum gw_event_kind kind;
    uint32_t subject; /* a valid region, communicator, window, metric, parameter or context */
    uint32_t peer;    /* within the communicator: see gw_trace_peer() */
    uint32_t tag;
    uint8_t operation;
    uint64_t bytes, received;
    uint64_t id; /* a request, a matching id, a parameter's value or string, or a flush's end */
    uint32_t attribute_count, value_count;
    struct gw_value *attributes;
    struct gw_value *values; /* of a METRIC or a PROGRAM_BEGIN */
};

struct gw_events;

/* Reads `buffer` bytes at a time. All three end the process if a file is cut off or damaged. */
struct gw_events *gw_events_open(const struct gw_trace *trace, uint32_t location, size_t buffer);

/* NULL at the end. The result lasts until the next call. */
const struct gw_event *gw_events_next(struct gw_events *events);
void gw_events_close(struct gw_events *events);

/* NULL if the event lacks it, or if `attribute` is GW_NONE. */
static inline const struct gw_value *gw_event_attribute(const struct gw_event *event,
                                                        uint32_t attribute)
{
    for (uint32_t i = 0; i < event->attribute_count; i++)
        if (event->attributes[i].key == attribute)
            return &event->attributes[i];
    return NULL;
}

static inline double gw_value_number(const struct gw_value *value)
{
    if (value->type == OTF2_TYPE_FLOAT || value->type == OTF2_TYPE_DOUBLE)
        return value->real;
    bool is_signed = value->type >= OTF2_TYPE_INT8 && value->type <= OTF2_TYPE_INT64;
    return is_signed ? (double)value->integer : (double)value->number;
}

#endif
