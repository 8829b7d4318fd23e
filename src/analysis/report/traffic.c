/* traffic.c - the sizes of messages, and the pairs of ranks that send the most */
#include "analysis/report/author.h"
#include "util/heap.h"

enum { LISTED_PAIRS = 100 };

static void write_sizes(struct gw_author *a, json_t *report)
{
    struct gw_traffic_total sizes[GW_SIZE_CLASSES] = {0};
    GW_EACH_CHOSEN(rank, a)
    GW_EACH (own, a->study->tallies[rank].sizes) {
        sizes[own - a->study->tallies[rank].sizes.at].count += own->count;
        sizes[own - a->study->tallies[rank].sizes.at].bytes += own->bytes;
    }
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

static void write_pairs(struct gw_author *a, json_t *report)
{
    /* The lightest of the heaviest so far is at the top. */
    struct {
        uint32_t sender;
        const struct gw_traffic_total *traffic;
    } pairs[LISTED_PAIRS];
    gw_heap heaviest = {0};
    GW_EACH_CHOSEN(rank, a)
    GW_EACH (traffic, a->study->tallies[rank].peers) {
        bool full = heaviest.count == LISTED_PAIRS;
        struct gw_turn turn = {traffic->bytes, full ? heaviest.at->source : heaviest.count};
        if (full && turn.time <= heaviest.at->time)
            continue;
        pairs[turn.source].sender = rank;
        pairs[turn.source].traffic = traffic;
        (full ? gw_heap_replace_top : gw_heap_add)(&heaviest, turn);
    }
    json_t *rows = json_array();
    for (size_t i = 0; i < heaviest.count; i++)
        gw_add_row(rows, "{si si sI sI}", "sender", gw_rank_number(a, pairs[i].sender), "receiver",
                   pairs[i].traffic->peer, "count", (json_int_t)pairs[i].traffic->count, "bytes",
                   (json_int_t)pairs[i].traffic->bytes);
    gw_add_table(report, "pairs", rows, "bytes", LISTED_PAIRS);
    free(heaviest.at);
}

void gw_write_traffic(struct gw_author *a, json_t *report)
{
    write_sizes(a, report);
    write_pairs(a, report);
}
