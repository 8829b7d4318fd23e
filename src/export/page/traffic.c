/* traffic.c - the communication matrix, in bounded memory */
#include "export/page/parts.h"
#include "util/hash.h"

static void add_row(struct gw_traffic *traffic, struct gw_traffic_row row)
{
    uint64_t key = gw_hash_word(gw_hash_word(0, row.bin), gw_pair(row.sender, row.receiver));
    uint32_t index = gw_map_get(&traffic->row_of, key);
    if (index >= traffic->rows.count) {
        gw_map_set(&traffic->row_of, key, GW_PUSH(traffic->rows, row));
    } else {
        traffic->rows.at[index].count += row.count;
        traffic->rows.at[index].bytes += row.bytes;
    }
}

static void coarsen(struct gw_traffic *traffic)
{
    struct gw_traffic coarse = {traffic->width, traffic->most_rows, .shift = traffic->shift + 1};
    GW_EACH (row, traffic->rows)
        add_row(&coarse, (struct gw_traffic_row){row->bin, row->sender / 2, row->receiver / 2,
                                                 row->count, row->bytes});
    gw_traffic_free(traffic);
    *traffic = coarse;
}

void gw_traffic_add(struct gw_traffic *traffic, const struct gw_page *page,
                    const struct gw_message_end *end)
{
    if (!end->sends || end->peer < 0)
        return;
    int32_t own = page->source->trace->locations.at[end->location].rank;
    add_row(traffic, (struct gw_traffic_row){(end->time - page->window.from) / traffic->width,
                                             own >> traffic->shift, end->peer >> traffic->shift, 1,
                                             end->bytes});
    while (traffic->rows.count > traffic->most_rows)
        coarsen(traffic);
}

json_t *gw_traffic_finish(struct gw_traffic *traffic, struct gw_page *page)
{
    json_t *facts = json_pack("{sI si sI}", "width", (json_int_t)traffic->width, "shift",
                              traffic->shift, "at", (json_int_t)page->bytes.count);
    gw_put_number(&page->bytes, traffic->rows.count);
    GW_EACH (row, traffic->rows) {
        uint64_t numbers[] = {row->bin, row->sender, row->receiver, row->count, row->bytes};
        for (size_t i = 0; i < GW_LENGTH(numbers); i++)
            gw_put_number(&page->bytes, numbers[i]);
    }
    return facts;
}

void gw_traffic_free(struct gw_traffic *traffic)
{
    free(traffic->rows.at);
    gw_map_free(&traffic->row_of);
}
