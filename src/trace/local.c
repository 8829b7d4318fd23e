/* local.c - a location's mapping tables and clock offsets */
#include "trace/local.h"

#include <inttypes.h>

enum { BUFFER_BYTES = 16 << 10 };

static void read_map(struct gw_local *local, const struct gw_trace *trace, struct gw_records *r,
                     const uint8_t *end)
{
    uint8_t kind = *r->at++;
    uint64_t count = gw_records_number(r);
    bool dense = *r->at++ == OTF2_ID_MAP_DENSE;
    gw_records_check(r, end);
    if (kind >= GW_LENGTH(local->maps))
        return;
    struct gw_local_map *map = &local->maps[kind];
    if (count > (uint64_t)(end - r->at) || map->dense || map->sparse.count)
        gw_records_fail(r, "a mapping table is too short, or comes twice");
    if (dense)
        map->dense = gw_zalloc(count, sizeof *map->dense);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t id = dense ? i : gw_records_number(r);
        uint32_t index = gw_trace_index(trace, kind, gw_records_number(r));
        gw_records_check(r, end);
        if (dense)
            map->dense[map->count++] = index;
        else
            gw_map_set(&map->sparse, id, index);
    }
}

static void read_offset(struct gw_local *local, struct gw_records *r, const uint8_t *end)
{
    uint64_t tick = gw_records_fixed(r, sizeof tick), offset = gw_records_number(r);
    gw_records_check(r, end);
    if (local->offsets.count) {
        struct gw_local_offset *last = &GW_LAST(local->offsets);
        if (tick <= last->tick)
            gw_records_fail(r, "clock offsets are out of order");
        last->slope = (double)(int64_t)(offset - last->offset) / (double)(tick - last->tick);
    }
    GW_PUSH(local->offsets, {tick, offset, 0});
}

void gw_local_read(struct gw_local *local, const struct gw_trace *trace, uint64_t location_id)
{
    struct gw_records r;
    char *path = gw_format("%s/%" PRIu64 ".def", trace->stem, location_id);
    bool more = gw_records_open(&r, path, trace->definition_chunk, BUFFER_BYTES);
    /* The format lets a writer that uses global ids leave the file out. */
    if (!more && trace->ours)
        gw_die("%s is missing", path);
    while (more) {
        uint8_t type = gw_records_type(&r);
        if (type < GW_OTF2_FIRST_RECORD) {
            more = gw_records_go_on(&r, type);
            continue;
        }
        const uint8_t *end = gw_records_body(&r);
        if (type == GW_OTF2_MappingTable)
            read_map(local, trace, &r, end);
        else if (type == GW_OTF2_ClockOffset)
            read_offset(local, &r, end);
        r.at = end;
    }
    gw_records_close(&r);
    /* OTF2's own reader ignores a lone offset. */
    if (local->offsets.count == 1)
        local->offsets.count = 0;
}

void gw_local_free(struct gw_local *local)
{
    for (size_t i = 0; i < GW_LENGTH(local->maps); i++) {
        free(local->maps[i].dense);
        gw_map_free(&local->maps[i].sparse);
    }
    free(local->offsets.at);
}
