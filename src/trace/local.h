/* local.h - a location's own definitions: what its ids and times mean to the whole archive */
#ifndef GW_LOCAL_H
#define GW_LOCAL_H

#include "trace/records.h"

struct gw_local_map {
    uint32_t *dense, count; /* indices, by local id */
    struct gw_map sparse;
};

struct gw_local_offset {
    uint64_t tick;
    int64_t offset;
    double slope; /* up to the next */
};

struct gw_local {
    struct gw_local_map maps[OTF2_MAPPING_LOCATION_GROUP + 1];
    GW_VEC(struct gw_local_offset) offsets; /* none, or at least two */
};

void gw_local_read(struct gw_local *local, const struct gw_trace *trace, uint64_t location_id);
void gw_local_free(struct gw_local *local);

/* GW_NONE if nothing has that id. */
static inline uint32_t gw_local_index(const struct gw_local *local, const struct gw_trace *trace,
                                      enum gw_id_kind kind, uint64_t id)
{
    const struct gw_local_map *map = &local->maps[kind];
    if (id < map->count)
        return map->dense[id];
    uint32_t index = map->sparse.count ? gw_map_get(&map->sparse, id) : GW_NONE;
    return index != GW_NONE ? index : gw_trace_index(trace, kind, id);
}

#endif
