/* events.h - the events of one location, in order, with global indices and the common clock
 *
 * OTF2's own reader holds a descriptor and two chunks of at least 256 KiB for each location, and
 * can loop for ever on a cut file. This one holds a small buffer and no descriptor, so that all of
 * a large job can be read side by side. Threads may each read locations of their own. */
#ifndef GW_EVENTS_H
#define GW_EVENTS_H

#include "record/record.h"
#include "trace/encoding.h"
#include "trace/trace.h"

/* X(name, OTF2's name, fields). Each letter of `fields` is a field of the record, and names
 * the member of struct gw_event that gets it: see read_fields() in trace/events.c. */
#define GW_EVENT_KINDS(X)                                                                          \
    X(BUFFER_FLUSH, BufferFlush, "T")                                                              \
    X(MEASUREMENT, MeasurementOnOff, "o") /* `operation` is OTF2_MEASUREMENT_ON or OFF */          \
    X(ENTER, Enter, "R")                                                                           \
    X(LEAVE, Leave, "R")                                                                           \
    X(SEND, MpiSend, "pCtb")                                                                       \
    X(ISEND, MpiIsend, "pCtbi")                                                                    \
    X(ISEND_COMPLETE, MpiIsendComplete, "i")                                                       \
    X(IRECV_REQUEST, MpiIrecvRequest, "i")                                                         \
    X(RECV, MpiRecv, "pCtb")                                                                       \
    X(IRECV, MpiIrecv, "pCtbi")                                                                    \
    X(REQUEST_TEST, MpiRequestTest, "i")                                                           \
    X(REQUEST_CANCELLED, MpiRequestCancelled, "i")                                                 \
    X(COLLECTIVE_BEGIN, MpiCollectiveBegin, "")                                                    \
    X(COLLECTIVE_END, MpiCollectiveEnd, "oCpbr") /* `peer` is the root */                          \
    X(METRIC, Metric, "M")                                                                         \
    X(PARAMETER_STRING, ParameterString, "PS")                                                     \
    X(PARAMETER_INT, ParameterInt, "Pi")                                                           \
    X(PARAMETER_UNSIGNED, ParameterUnsignedInt, "Pi")                                              \
    X(RMA_COLLECTIVE_BEGIN, RmaCollectiveBegin, "")                                                \
    X(RMA_COLLECTIVE_END, RmaCollectiveEnd, "o_Wpbr")                                              \
    X(RMA_PUT, RmaPut, "Wpbi") /* on a stream, a copy to the host */                               \
    X(RMA_GET, RmaGet, "Wpbi") /* on a stream, any other copy */                                   \
    X(RMA_ATOMIC, RmaAtomic, "Wpobri")                                                             \
    X(RMA_COMPLETE, RmaOpCompleteBlocking, "Wi")                                                   \
    X(RMA_COMPLETE_NON_BLOCKING, RmaOpCompleteNonBlocking, "Wi")                                   \
    X(THREAD_BEGIN, ThreadBegin, "")                                                               \
    X(THREAD_END, ThreadEnd, "")                                                                   \
    X(SAMPLE, CallingContextSample, "X")                                                           \
    X(IO_BEGIN, IoOperationBegin, "Ho_bi")                                                         \
    X(IO_COMPLETE, IoOperationComplete, "Hbi")                                                     \
    X(PROGRAM_BEGIN, ProgramBegin, "A")                                                            \
    X(PROGRAM_END, ProgramEnd, "i")                                                                \
    X(ICOLLECTIVE_REQUEST, NonBlockingCollectiveRequest, "i")                                      \
    X(ICOLLECTIVE_COMPLETE, NonBlockingCollectiveComplete, "oCpbri")

/* Any other record is OTHER. CallingContextEnter and Leave come as ENTER and LEAVE. */
#define X(name, type, fields) GW_EVENT_##name = GW_OTF2_##type,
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
