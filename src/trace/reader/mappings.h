/* mappings.h - a location's own definitions: what its ids and times mean to the whole archive */
#ifndef GW_MAPPINGS_H
#define GW_MAPPINGS_H

#include "trace/reader/chunks.h"

struct gw_id_mapping {
    uint32_t *dense, count; /* indices, by local id */
    struct gw_map sparse;
};

struct gw_clock_offset {
    uint64_t tick;
    int64_t offset;
    double slope; /* up to the next */
};

struct gw_mappings {
    struct gw_id_mapping maps[OTF2_MAPPING_LOCATION_GROUP + 1];
    GW_VEC(struct gw_clock_offset) offsets; /* none, or at least two */
};

bool gw_mappings_read(struct gw_mappings *local, const struct gw_trace *trace, uint64_t location_id,
                      struct gw_error *error);
void gw_mappings_free(struct gw_mappings *local);

/* GW_NONE if nothing has that id. */
static inline uint32_t gw_mappings_index(const struct gw_mappings *local,
                                         const struct gw_trace *trace, enum gw_id_kind kind,
                                         uint64_t id)
{
    const struct gw_id_mapping *map = &local->maps[kind];
    if (id < map->count)
        return map->dense[id];
    uint32_t index = map->sparse.count ? gw_map_get(&map->sparse, id) : GW_NONE;
    return index != GW_NONE ? index : gw_trace_index(trace, kind, id);
}

#endif
