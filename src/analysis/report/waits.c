/* waits.c - the wait states, their causes, and the critical path */
#include "analysis/report/author.h"

enum { LISTED_CULPRITS = 16 };

static const struct {
    const char *key, *label;
} kinds[] = {
#define X(name, key, label) {key, label},
    GW_WAITS(X)
#undef X
};

static void write_states(struct gw_author *a, json_t *report)
{
    json_t *rows = json_array();
    for (int kind = 0; kind < GW_WAIT_COUNT; kind++) {
        double sum = 0;
        uint64_t count = 0;
        int64_t most = 0;
        uint32_t most_rank = 0;
        GW_EACH_CHOSEN(rank, a)
        {
            const struct gw_wait_total *own = &a->study->verdicts[rank].waits[kind];
            sum += own->ns;
            count += own->count;
            most_rank = own->ns > most ? rank : most_rank;
            most = GW_MAX(most, own->ns);
        }
        if (count)
            gw_add_row(rows, "{ss ss sI sf sf sf si}", "name", kinds[kind].key, "label",
                       kinds[kind].label, "count", (json_int_t)count, "seconds", gw_seconds(sum),
                       "mean", gw_seconds(sum / a->study->chosen_count), "max", gw_seconds(most),
                       "max_rank", gw_rank_number(a, most_rank));
    }
    gw_add_table(report, "waits", rows, "seconds", SIZE_MAX);
}

/* A candidate for a table whose rows are too many to spell out. */
struct item {
    int64_t ns;
    uint32_t rank, what;
};
typedef GW_VEC(struct item) item_list;

static int compare_items(const void *first, const void *second)
{
    const struct item *a = first, *b = second;
    return a->ns != b->ns ? GW_COMPARE(b->ns, a->ns)
                          : GW_COMPARE(gw_pair(a->rank, a->what), gw_pair(b->rank, b->what));
}

static void keep_largest(item_list *items, size_t limit)
{
    GW_SORT(*items, compare_items);
    items->count = GW_MIN(items->count, limit);
}

static void add_cause(struct gw_author *a, json_t *rows, const char *waiter,
                      const struct item *item, const char *work, int64_t passed_on)
{
    gw_add_row(rows, "{ss si ss sf sf}", "waiter", waiter, "rank", gw_rank_number(a, item->rank),
               "work", work, "seconds", gw_seconds(item->ns), "through_chains",
               gw_seconds(passed_on));
}

static void add_late_ranks(struct gw_author *a, json_t *rows)
{
    item_list culprits = {0};
    for (uint32_t rank = 0; rank < a->study->rank_count; rank++)
        if (a->study->verdicts[rank].caused.ns)
            GW_PUSH(culprits, {a->study->verdicts[rank].caused.ns, rank, 0});
    keep_largest(&culprits, LISTED_CULPRITS);
    GW_EACH (item, culprits) {
        gw_excesses work = gw_excess_work(a, item->rank);
        uint32_t entry = work.count ? work.at->entry : gw_latest_entry(a, item->rank);
        add_cause(
            a, rows, "ranks", item,
            gw_say_activity(a, gw_entry_of(a, item->rank, entry), !work.count || work.at->before),
            a->study->verdicts[item->rank].caused_through_chains);
        free(work.at);
    }
    free(culprits.at);
}

static void write_causes(struct gw_author *a, json_t *report)
{
    json_t *rows = json_array();
    add_late_ranks(a, rows);
    for (int starved = 0; starved < 2; starved++) {
        item_list items = {0};
        GW_EACH_CHOSEN(rank, a)
        GW_EACH (charge, a->study->verdicts[rank].charges)
            if (starved ? charge->starved : charge->awaited)
                GW_PUSH(items, {starved ? charge->starved : charge->awaited, rank,
                                charge - a->study->verdicts[rank].charges.at});
        keep_largest(&items, LISTED_CULPRITS);
        GW_EACH (item, items)
            add_cause(a, rows, starved ? "its GPU" : "its host", item,
                      gw_say_activity(a, gw_entry_of(a, item->rank, item->what), starved), 0);
        free(items.at);
    }
    gw_add_table(report, "causes", rows, "seconds", SIZE_MAX);
}

/* The same activity of all ranks is one row, which names the rank with the most of it. */
static void write_critical_path(struct gw_author *a, json_t *report)
{
    struct stretch {
        int64_t ns, most;
        uint32_t rank, activity;
    };
    GW_VEC(struct stretch) stretches = {0};
    struct gw_map index[2] = {0};
    GW_EACH_CHOSEN(rank, a)
    for (uint32_t activity = 0; activity < a->study->verdicts[rank].on_path.count + GW_WASTED;
         activity++) {
        int64_t ns = gw_on_path(a, rank, activity) + gw_on_path(a, rank, activity | GW_WASTED);
        if (activity & GW_WASTED || !ns)
            continue;
        uint64_t key = gw_entry_key(gw_entry_of(a, rank, activity >> GW_ACTIVITY_BITS));
        uint32_t row = GW_FIND_OR_PUSH(&index[activity & GW_BEFORE], key, stretches, {0});
        struct stretch *stretch = &stretches.at[row];
        *stretch =
            ns > stretch->most ? (struct stretch){stretch->ns, ns, rank, activity} : *stretch;
        stretch->ns += ns;
    }
    json_t *rows = json_array();
    GW_EACH (stretch, stretches) {
        const struct gw_entry *entry =
            gw_entry_of(a, stretch->rank, stretch->activity >> GW_ACTIVITY_BITS);
        gw_add_row(rows, "{ss sf sf sf si}", "work",
                   gw_say_activity(a, entry, stretch->activity & GW_BEFORE), "seconds",
                   gw_seconds(stretch->ns), "share", gw_share(stretch->ns, a->wall), "max",
                   gw_seconds(stretch->most), "max_rank", gw_rank_number(a, stretch->rank));
    }
    gw_add_table(report, "critical_path", rows, "seconds", SIZE_MAX);
    gw_map_free(&index[0]);
    gw_map_free(&index[1]);
    free(stretches.at);
}

void gw_write_waits(struct gw_author *a, json_t *report)
{
    write_states(a, report);
    write_causes(a, report);
    write_critical_path(a, report);
}
