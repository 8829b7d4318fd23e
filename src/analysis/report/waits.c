/* waits.c - the wait states, their causes, and the critical path */
#include "analysis/report/draft.h"

enum { LISTED_CULPRITS = 16 };

static const struct {
    const char *key, *label;
} kinds[] = {
#define X(name, key, label) {key, label},
    GW_WAITS(X)
#undef X
};

static void write_states(struct gw_draft *d, json_t *report)
{
    json_t *rows = json_array();
    for (int kind = 0; kind < GW_WAIT_COUNT; kind++) {
        double sum = 0;
        uint64_t count = 0;
        int64_t most = 0;
        uint32_t most_rank = 0;
        GW_EACH_CHOSEN(rank, d)
        {
            const struct gw_wait_total *own = &d->study->verdicts[rank].waits[kind];
            sum += own->ns;
            count += own->count;
            most_rank = own->ns > most ? rank : most_rank;
            most = GW_MAX(most, own->ns);
        }
        if (count)
            gw_add_row(rows, "{ss ss sI sf sf sf si}", "name", kinds[kind].key, "label",
                       kinds[kind].label, "count", (json_int_t)count, "seconds", gw_seconds(sum),
                       "mean", gw_seconds(sum / d->study->chosen_count), "max", gw_seconds(most),
                       "max_rank", gw_rank_number(d, most_rank));
    }
    gw_add_table(report, "waits", rows, "seconds", SIZE_MAX);
}

static void add_cause(struct gw_draft *d, json_t *rows, const char *waiter, uint32_t rank,
                      double ns, const char *work, int64_t passed_on)
{
    gw_add_row(rows, "{ss si ss sf sf}", "waiter", waiter, "rank", gw_rank_number(d, rank), "work",
               work, "seconds", gw_seconds(ns), "through_chains", gw_seconds(passed_on));
}

static void add_late_ranks(struct gw_draft *d, json_t *rows)
{
    gw_ranking culprits = {0};
    for (uint32_t rank = 0; rank < d->study->rank_count; rank++)
        if (d->study->verdicts[rank].caused.ns)
            GW_PUSH(culprits, {d->study->verdicts[rank].caused.ns, rank});
    gw_ranking_cut(&culprits, LISTED_CULPRITS);
    GW_EACH (culprit, culprits) {
        uint32_t rank = culprit->item;
        const struct gw_verdict *verdict = &d->study->verdicts[rank];
        struct gw_excess work = d->times[rank].excess;
        /* With no more work than its peers, it is named by the call that it was late for. */
        GW_EACH (charge, verdict->charges)
            if (!d->times[rank].excess.ns && charge->late > work.ns)
                work = (struct gw_excess){charge->late, rank,
                                          (charge - verdict->charges.at) << GW_ACTIVITY_BITS |
                                              GW_BEFORE};
        const struct gw_entry *entry = gw_entry_of(d, work.rank, work.activity >> GW_ACTIVITY_BITS);
        add_cause(d, rows, "ranks", rank, culprit->weight,
                  gw_say_activity(d, entry, !work.ns || work.activity & GW_BEFORE),
                  verdict->caused_through_chains);
    }
    free(culprits.at);
}

static void write_causes(struct gw_draft *d, json_t *report)
{
    json_t *rows = json_array();
    add_late_ranks(d, rows);
    for (int starved = 0; starved < 2; starved++) {
        gw_ranking entries = {0};
        GW_EACH_CHOSEN(rank, d)
        GW_EACH (charge, d->study->verdicts[rank].charges)
            if (starved ? charge->starved : charge->awaited)
                GW_PUSH(entries, {starved ? charge->starved : charge->awaited,
                                  gw_pair(rank, charge - d->study->verdicts[rank].charges.at)});
        gw_ranking_cut(&entries, LISTED_CULPRITS);
        GW_EACH (it, entries)
            add_cause(d, rows, starved ? "its GPU" : "its host", it->item >> 32, it->weight,
                      gw_say_activity(d, gw_entry_of(d, it->item >> 32, it->item), starved), 0);
        free(entries.at);
    }
    gw_add_table(report, "causes", rows, "seconds", SIZE_MAX);
}

/* The same activity of all ranks is one row, which names the rank with the most of it. */
struct stretch {
    int64_t ns, most;
    uint32_t rank, activity;
};

static json_t *make_path_row(const struct gw_long_table *table, size_t item)
{
    struct gw_draft *d = table->context;
    const struct stretch *stretch = (const struct stretch *)table->items + item;
    const struct gw_entry *entry =
        gw_entry_of(d, stretch->rank, stretch->activity >> GW_ACTIVITY_BITS);
    gw_forget_words(d);
    return json_pack(
        "{ss sf sf sf si}", "work", gw_say_activity(d, entry, stretch->activity & GW_BEFORE),
        "seconds", gw_seconds(stretch->ns), "share", GW_MIN(gw_share(stretch->ns, d->wall), 1),
        "max", gw_seconds(stretch->most), "max_rank", gw_rank_number(d, stretch->rank));
}

static void write_critical_path(struct gw_draft *d)
{
    GW_VEC(struct stretch) stretches = {0};
    struct gw_map index[2] = {0};
    GW_EACH_CHOSEN(rank, d)
    for (uint32_t activity = 0; activity < d->study->verdicts[rank].on_path.count + GW_WASTED;
         activity++) {
        int64_t ns = gw_on_path(d, rank, activity) + gw_on_path(d, rank, activity | GW_WASTED);
        if (activity & GW_WASTED || !ns || d->study->verdicts[rank].beside_path)
            continue;
        uint64_t key = gw_entry_key(gw_entry_of(d, rank, activity >> GW_ACTIVITY_BITS));
        uint32_t row = GW_FIND_OR_PUSH(&index[activity & GW_BEFORE], key, stretches, {0});
        struct stretch *stretch = &stretches.at[row];
        *stretch =
            ns > stretch->most ? (struct stretch){stretch->ns, ns, rank, activity} : *stretch;
        stretch->ns += ns;
    }
    gw_map_free(&index[0]);
    gw_map_free(&index[1]);
    gw_ranking rows = {0};
    GW_EACH (stretch, stretches)
        GW_PUSH(rows, {stretch->ns, stretch - stretches.at});
    gw_document_add(&d->document,
                    (struct gw_long_table){"critical_path", rows, make_path_row, stretches.at, d});
}

void gw_write_waits(struct gw_draft *d, json_t *report)
{
    write_states(d, report);
    write_causes(d, report);
    write_critical_path(d);
}
