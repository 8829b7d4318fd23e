/* mappings.c - a location's mapping tables and clock offsets */
#include "trace/reader/mappings.h"

#include <inttypes.h>

enum { BUFFER_BYTES = 16 << 10 };

static void read_map(struct gw_mappings *local, const struct gw_trace *trace, struct gw_chunks *r,
                     const uint8_t *end)
{
    uint8_t kind = *r->at++;
    uint64_t count = gw_chunks_number(r);
    bool dense = *r->at++ == OTF2_ID_MAP_DENSE;
    if (!gw_chunks_check(r, end) || kind >= GW_LENGTH(local->maps))
        return;
    struct gw_id_mapping *map = &local->maps[kind];
    if (count > (uint64_t)(end - r->at) || map->dense || map->sparse.count)
        gw_chunks_fail(r, "a mapping table is too short, or comes twice");
    else if (dense)
        map->dense = gw_zalloc(count, sizeof *map->dense);
    for (uint64_t i = 0; i < count && !r->failed; i++) {
        uint64_t id = dense ? i : gw_chunks_number(r);
        uint32_t index = gw_trace_index(trace, kind, gw_chunks_number(r));
        gw_chunks_check(r, end);
        if (dense)
            map->dense[map->count++] = index;
        else
            gw_map_set(&map->sparse, id, index);
    }
}

static void read_offset(struct gw_mappings *local, struct gw_chunks *r, const uint8_t *end)
{
    uint64_t tick = gw_chunks_fixed(r, sizeof tick), offset = gw_chunks_number(r);
    gw_chunks_check(r, end);
    if (local->offsets.count) {
        struct gw_clock_offset *last = &GW_LAST(local->offsets);
        if (tick <= last->tick)
            gw_chunks_fail(r, "clock offsets are out of order");
        else
            last->slope = (double)(int64_t)(offset - last->offset) / (double)(tick - last->tick);
    }
    GW_PUSH(local->offsets, {tick, offset, 0});
}

bool gw_mappings_read(struct gw_mappings *local, const struct gw_trace *trace, uint64_t location_id,
                      struct gw_error *error)
{
    struct gw_chunks r;
    char *path = gw_format("%s/%" PRIu64 ".def", trace->stem, location_id);
    /* The format lets a writer that uses global ids leave the file out. */
    bool more = gw_chunks_open(&r, path, trace->internals->definition_chunk, BUFFER_BYTES,
                               trace->ours, error);
    while (more && !r.failed) {
        uint8_t type = gw_chunks_type(&r);
        if (type < GW_OTF2_FIRST_RECORD) {
            more = gw_chunks_go_on(&r, type);
            continue;
        }
        const uint8_t *end = gw_chunks_body(&r);
        if (type == GW_OTF2_MappingTable)
            read_map(local, trace, &r, end);
        else if (type == GW_OTF2_ClockOffset)
            read_offset(local, &r, end);
        r.at = end;
    }
    gw_chunks_close(&r);
    for (size_t kind = 0; kind < GW_LENGTH(local->maps); kind++)
        if (!local->maps[kind].sparse.count)
            local->maps[kind].unmapped = trace->internals->ids[kind].dense;
    /* OTF2's own reader ignores a lone offset. */
    if (local->offsets.count == 1)
        local->offsets.count = 0;
    return !r.failed;
}

uint32_t gw_mappings_search(const struct gw_mappings *local, const struct gw_trace *trace,
                            enum gw_id_kind kind, uint64_t id)
{
    uint32_t index = gw_map_get(&local->maps[kind].sparse, id);
    return index != GW_NONE ? index : gw_trace_index(trace, kind, id);
}

void gw_mappings_free(struct gw_mappings *local)
{
    for (size_t i = 0; i < GW_LENGTH(local->maps); i++) {
        free(local->maps[i].dense);
        gw_map_free(&local->maps[i].sparse);
    }
    free(local->offsets.at);
}
