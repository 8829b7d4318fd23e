/* traffic.c - the sizes of messages, and the pairs of ranks that send the most */
#include "analysis/report/draft.h"

enum { LISTED_PAIRS = 100 };

void gw_write_sizes(const struct gw_traffic_total sizes[GW_SIZE_CLASSES], json_t *report)
{
    json_t *rows = json_array();
    for (int bits = 0; bits < GW_SIZE_CLASSES; bits++) {
        uint64_t least = bits ? UINT64_C(1) << (bits - 1) : 0;
        if (sizes[bits].count)
            gw_add_row(rows, "{sI sI sI sI}", "min_bytes", (json_int_t)least, "max_bytes",
                       (json_int_t)(bits ? least + (least - 1) : 0), "count",
                       (json_int_t)sizes[bits].count, "bytes", (json_int_t)sizes[bits].bytes);
    }
    json_object_set_new(report, "message_sizes", rows);
}

static void write_sizes(struct gw_draft *d, json_t *report)
{
    struct gw_traffic_total sizes[GW_SIZE_CLASSES] = {0};
    GW_EACH_CHOSEN(rank, d)
    GW_EACH (own, d->study->tallies[rank].sizes) {
        sizes[own - d->study->tallies[rank].sizes.at].count += own->count;
        sizes[own - d->study->tallies[rank].sizes.at].bytes += own->bytes;
    }
    gw_write_sizes(sizes, report);
}

static void write_pairs(struct gw_draft *d, json_t *report)
{
    gw_ranking heaviest = {0};
    GW_EACH_CHOSEN(rank, d)
    {
        GW_EACH (traffic, d->study->tallies[rank].peers)
            GW_PUSH(heaviest,
                    {traffic->bytes, gw_pair(rank, traffic - d->study->tallies[rank].peers.at)});
        if (heaviest.count > 8 * LISTED_PAIRS)
            gw_ranking_cut(&heaviest, LISTED_PAIRS);
    }
    gw_ranking_cut(&heaviest, LISTED_PAIRS);
    json_t *rows = json_array();
    GW_EACH (pair, heaviest) {
        const struct gw_traffic_total *traffic =
            &d->study->tallies[pair->item >> 32].peers.at[(uint32_t)pair->item];
        gw_add_row(rows, "{si si sI sI}", "sender", gw_rank_number(d, pair->item >> 32), "receiver",
                   traffic->peer, "count", (json_int_t)traffic->count, "bytes",
                   (json_int_t)traffic->bytes);
    }
    json_object_set_new(report, "pairs", rows);
    free(heaviest.at);
}

void gw_write_traffic(struct gw_draft *d, json_t *report)
{
    write_sizes(d, report);
    write_pairs(d, report);
}
