/* mappings.h - a location's own definitions: what its ids and times mean to the whole archive */
#ifndef GW_MAPPINGS_H
#define GW_MAPPINGS_H

#include "trace/reader/chunks.h"

struct gw_id_mapping {
    uint32_t *dense, count; /* indices, by local id */
    uint32_t unmapped;      /* ids below this are their own index */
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

uint32_t gw_mappings_search(const struct gw_mappings *local, const struct gw_trace *trace,
                            enum gw_id_kind kind, uint64_t id);

/* GW_NONE if nothing has that id. */
static inline uint32_t gw_mappings_index(const struct gw_mappings *local,
                                         const struct gw_trace *trace, enum gw_id_kind kind,
                                         uint64_t id)
{
    const struct gw_id_mapping *map = &local->maps[kind];
    return id < map->count      ? map->dense[id]
           : id < map->unmapped ? id
                                : gw_mappings_search(local, trace, kind, id);
}

#endif
