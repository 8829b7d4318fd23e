/* internals.h - what the reader keeps of an archive for itself */
#ifndef GW_TRACE_INTERNALS_H
#define GW_TRACE_INTERNALS_H

#include "trace/trace.h"

/* X(name): the kinds of definition that have ids. The first are in OTF2_MappingType's order. */
/* clang-format off */
#define GW_TRACE_ID_KINDS(X)                                                                       \
    X(STRING) X(ATTRIBUTE) X(LOCATION) X(REGION) X(GROUP) X(METRIC) X(COMM) X(PARAMETER)           \
    X(RMA_WIN) X(SOURCE_CODE_LOCATION) X(CALLING_CONTEXT) X(INTERRUPT_GENERATOR) X(IO_FILE)        \
    X(IO_HANDLE) X(LOCATION_GROUP) X(PLACE) X(MEMBER)
/* clang-format on */
#define X(name) GW_IDS_##name,
enum gw_id_kind { GW_TRACE_ID_KINDS(X) GW_IDS_NONE };
#undef X

struct gw_trace_internals {
    struct gw_trace_ids {
        uint64_t dense; /* ids below this are their own index */
        struct gw_map others;
    } ids[GW_IDS_NONE];
    struct gw_map first_sides; /* has each intercommunicator and rank of its first group */
    struct gw_intern texts;
    GW_VEC(void *) owned;
    uint64_t event_chunk, definition_chunk, ticks_per_second, first_tick;
};

/* The index of a global id, or GW_NONE. */
static inline uint32_t gw_trace_index(const struct gw_trace *trace, enum gw_id_kind kind,
                                      uint64_t id)
{
    const struct gw_trace_ids *ids = &trace->internals->ids[kind];
    return id < ids->dense ? id : gw_map_get(&ids->others, id);
}

#endif
