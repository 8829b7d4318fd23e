/* decoder.c - decoding a location's event records */
#include "trace/events.h"

#include <inttypes.h>
#include <math.h>

#include "trace/reader/mappings.h"
#include "util/ticks.h"

/* About 36 years, so that no sum of a few times overflows. */
#define TIME_LIMIT (INT64_C(1) << 60)

/* Events that only other tools write, and that can't simply be passed over. */
enum {
    OMP_FORK = 24, /* this and the three about tasks are one number with no length */
    OMP_TASK_CREATE = 28,
    OMP_TASK_SWITCH,
    OMP_TASK_COMPLETE,
    CONTEXT_ENTER = 66,
    CONTEXT_LEAVE,
};

typedef GW_VEC(struct gw_value) value_list;

struct gw_events {
    struct gw_event event;
    struct gw_chunks chunks;
    const struct gw_trace *trace;
    const struct gw_clock_offset *offset; /* the one in force */
    uint64_t first_tick, ticks_per_second;
    bool ended;
    value_list attributes, values;
    struct gw_mappings local;
};

struct gw_events *gw_events_open(const struct gw_trace *trace, uint32_t location, size_t buffer,
                                 struct gw_error *error)
{
    const struct gw_trace_location *is = &trace->locations.at[location];
    struct gw_events *e = gw_zalloc(1, sizeof *e);
    char *path = gw_format("%s/%" PRIu64 ".evt", trace->stem, is->id);
    e->trace = trace;
    e->first_tick = trace->internals->first_tick;
    e->ticks_per_second = trace->internals->ticks_per_second;
    e->ended =
        !gw_chunks_open(&e->chunks, path, trace->internals->event_chunk, buffer, is->events, error);
    if (!e->ended && !gw_mappings_read(&e->local, trace, is->id, error))
        e->ended = e->chunks.failed = true;
    e->offset = e->local.offsets.count ? e->local.offsets.at : NULL;
    return e;
}

bool gw_events_failed(const struct gw_events *e)
{
    return e->chunks.failed;
}

void gw_events_close(struct gw_events *e)
{
    gw_chunks_close(&e->chunks);
    gw_mappings_free(&e->local);
    free(e->attributes.at);
    free(e->values.at);
    free(e);
}

static inline int64_t time_of(struct gw_events *e, uint64_t tick)
{
    const struct gw_clock_offset *from = e->offset;
    if (from) {
        while (tick > from[1].tick && from + 1 < &GW_LAST(e->local.offsets))
            e->offset = ++from;
        double drift = from->slope * (double)(int64_t)(tick - from->tick);
        tick += from->offset;
        tick += fabs(drift) < TIME_LIMIT ? (int64_t)(drift + copysign(0.5, drift)) : 0;
    }
    int64_t ticks = tick - e->first_tick;
    ticks = GW_MAX(ticks, 0);
    if (e->ticks_per_second == GW_NS_PER_S)
        return GW_MIN(ticks, TIME_LIMIT);
    double ns = ticks * ((double)GW_NS_PER_S / e->ticks_per_second) + 0.5;
    return ns < TIME_LIMIT ? (int64_t)ns : TIME_LIMIT;
}

GW_INLINE uint32_t read_index(struct gw_events *e, enum gw_id_kind kind)
{
    return gw_mappings_index(&e->local, e->trace, kind, gw_chunks_number(&e->chunks));
}

GW_INLINE uint32_t read_defined(struct gw_events *e, enum gw_id_kind kind)
{
    uint32_t index = read_index(e, kind);
    if (index == GW_NONE)
        gw_chunks_fail(&e->chunks, "an event names something that is not defined");
    return index;
}

GW_INLINE void read_value(struct gw_events *e, struct gw_value *value)
{
    struct gw_chunks *r = &e->chunks;
    switch (value->type) {
    case OTF2_TYPE_UINT8:
    case OTF2_TYPE_UINT16:
        value->number = gw_chunks_fixed(r, value->type == OTF2_TYPE_UINT8 ? 1 : 2);
        break;
    case OTF2_TYPE_INT8:
        value->integer = (int64_t)(gw_chunks_fixed(r, 1) ^ 0x80) - 0x80;
        break;
    case OTF2_TYPE_INT16:
        value->integer = (int16_t)gw_chunks_fixed(r, 2);
        break;
    case OTF2_TYPE_UINT32:
        value->number = (uint32_t)gw_chunks_number(r);
        break;
    case OTF2_TYPE_INT32:
        value->integer = (int32_t)gw_chunks_number(r);
        break;
    case OTF2_TYPE_FLOAT: {
        float real;
        memcpy(&real, &(uint32_t){gw_chunks_fixed(r, sizeof real)}, sizeof real);
        value->real = real;
        break;
    }
    case OTF2_TYPE_DOUBLE:
        value->number = gw_chunks_fixed(r, sizeof(double));
        break;
    default:
        value->number = value->type >= OTF2_TYPE_STRING && value->type <= OTF2_TYPE_LOCATION_GROUP
                            ? read_index(e, value->type - OTF2_TYPE_STRING)
                            : gw_chunks_number(r);
    }
}

static void read_attributes(struct gw_events *e)
{
    struct gw_chunks *r = &e->chunks;
    const uint8_t *end = gw_chunks_body(r);
    uint64_t count = gw_chunks_number(r);
    if (!gw_chunks_check(r, end) || count > (uint64_t)(end - r->at)) {
        gw_chunks_fail(r, "a list of attributes is too short");
        return;
    }
    e->event.attributes = GW_RESERVE(e->attributes, count);
    e->event.attribute_count = count;
    for (struct gw_value *value = e->attributes.at; count--; value++) {
        value->key = read_defined(e, GW_IDS_ATTRIBUTE);
        value->type = *r->at++;
        read_value(e, value);
        if (!gw_chunks_check(r, end))
            break;
    }
    r->at = end;
}

static void read_metric(struct gw_events *e, const uint8_t *end)
{
    struct gw_chunks *r = &e->chunks;
    e->event.subject = read_defined(e, GW_IDS_METRIC);
    if (r->failed)
        return;
    const struct gw_trace_metric *metric = &e->trace->metrics.at[e->event.subject];
    uint32_t count = *r->at++;
    if (count > metric->count)
        gw_chunks_fail(r, "a metric has more values than members");
    e->event.values = GW_RESERVE(e->values, count);
    e->event.value_count = count;
    for (uint32_t i = 0; i < count && gw_chunks_check(r, end); i++) {
        OTF2_Type type = *r->at++;
        e->values.at[i] = (struct gw_value){metric->members[i], type, {gw_chunks_number(r)}};
    }
}

static void read_command(struct gw_events *e, const uint8_t *end)
{
    e->values.count = 0;
    for (uint64_t count = 1; e->values.count < count && gw_chunks_check(&e->chunks, end);) {
        uint32_t word = read_index(e, GW_IDS_STRING);
        if (!GW_PUSH(e->values, {GW_NONE, OTF2_TYPE_STRING, {word}}))
            count += (uint32_t)gw_chunks_number(&e->chunks);
    }
    e->event.values = e->values.at;
    e->event.value_count = e->values.count;
}

GW_INLINE uint64_t read_field(struct gw_events *e, enum gw_encoding encoding, enum gw_id_kind ids,
                              bool must_exist)
{
    if (ids != GW_IDS_NONE)
        return must_exist ? read_defined(e, ids) : read_index(e, ids);
    if (encoding == GW_AS_BYTE)
        return *e->chunks.at++;
    if (encoding != GW_AS_TIME)
        return gw_chunks_number(&e->chunks);
    const struct gw_clock_offset *in_force = e->offset;
    int64_t time = time_of(e, gw_chunks_fixed(&e->chunks, sizeof time));
    e->offset = in_force;
    return time;
}

/* With constant `fields`, the loop and its branches fold away. */
GW_INLINE void read_fields(struct gw_events *e, const char *fields)
{
#pragma GCC unroll 6
    for (size_t i = 0; i < strlen(fields); i++)
        switch (fields[i]) {
#define X(letter, encoding, member, ids)                                                           \
    case letter:                                                                                   \
        e->event.member = read_field(e, GW_AS_##encoding, GW_IDS_##ids, (letter) <= 'Z');          \
        break;
            GW_EVENT_FIELD_KINDS(X)
#undef X
        default:
            break;
        }
}

/* Returns the end of the record, if it has a length. */
static __attribute__((noinline)) const uint8_t *read_irregular(struct gw_events *e, uint8_t type)
{
    struct gw_event *event = &e->event;
    event->kind = type == GW_EVENT_METRIC || type == GW_EVENT_PROGRAM_BEGIN ? type : GW_EVENT_OTHER;
    if (type == OMP_FORK || (type >= OMP_TASK_CREATE && type <= OMP_TASK_COMPLETE)) {
        gw_chunks_number(&e->chunks);
        return NULL;
    }
    const uint8_t *end = gw_chunks_body(&e->chunks);
    if (type == GW_EVENT_METRIC) {
        read_metric(e, end);
    } else if (type == GW_EVENT_PROGRAM_BEGIN) {
        read_command(e, end);
    } else if (type == CONTEXT_ENTER || type == CONTEXT_LEAVE) {
        event->kind = type == CONTEXT_ENTER ? GW_EVENT_ENTER : GW_EVENT_LEAVE;
        uint32_t context = read_defined(e, GW_IDS_CALLING_CONTEXT);
        event->subject = context == GW_NONE ? GW_NONE : e->trace->contexts.at[context].region;
        if (event->subject == GW_NONE)
            gw_chunks_fail(&e->chunks, "a calling context has no region");
    }
    return end;
}

GW_INLINE bool read_record(struct gw_events *e, uint8_t type)
{
    struct gw_chunks *r = &e->chunks;
    const uint8_t *end;
    e->event.kind = type;
    switch (type) {
#define X(name, otf2, type, has_length, fields)                                                    \
    case type:                                                                                     \
        end = (has_length) ? gw_chunks_body(r) : NULL;                                             \
        read_fields(e, fields);                                                                    \
        break;
        GW_EVENTS(X) /* NOLINT(bugprone-branch-clone) */
#undef X
    default:
        end = read_irregular(e, type);
    }
    bool sound = gw_chunks_check(r, end ? end : r->end);
    r->at = end ? end : r->at;
    return sound;
}

const struct gw_event *gw_events_next(struct gw_events *e)
{
    struct gw_chunks *r = &e->chunks;
    e->event.attribute_count = 0;
    while (!e->ended && !r->failed) {
        uint8_t type = gw_chunks_type(r);
        if (type == GW_OTF2_Timestamp) {
            int64_t time = time_of(e, gw_chunks_fixed(r, sizeof time));
            e->event.time = GW_MAX(e->event.time, time);
            type = *r->at++;
            if (!gw_chunks_check(r, r->end))
                break;
        }
        if (type > GW_OTF2_AttributeList)
            return read_record(e, type) ? &e->event : NULL;
        if (type == GW_OTF2_AttributeList)
            read_attributes(e);
        else if (type == GW_OTF2_Timestamp)
            r->at--;
        else
            e->ended = !gw_chunks_go_on(r, type);
    }
    return NULL;
}

uint64_t gw_events_offset(const struct gw_events *e)
{
    return e->chunks.offset - (e->chunks.end - e->chunks.at);
}
