/* waste.c - habits of a program that cost time: exposed copies, tiny kernels and tiny messages */
#include "analysis/findings/findings.h"

enum {
    FEWEST_GAPS = 100,
    FEWEST_MESSAGES = 1000,
    SLOWEST_MESSAGE_NS = 100000, /* beyond this, it is not their number that costs */
};

/* The part of the critical path that the scan has marked as wasted. */
struct waste {
    int64_t ns, most;
    uint32_t rank, entry; /* of the most */
};

static struct waste waste_on_path(const struct gw_draft *d, bool in_copies)
{
    struct waste waste = {.rank = d->focus.first};
    GW_EACH_CHOSEN(rank, d)
    for (uint32_t activity = 0; activity < d->study->verdicts[rank].on_path.count; activity++) {
        uint32_t entry = activity >> GW_ACTIVITY_BITS;
        int64_t ns = gw_on_path(d, rank, activity);
        if (!(activity & GW_WASTED) ||
            (gw_entry_of(d, rank, entry)->kind == GW_ENTRY_COPY) != in_copies)
            continue;
        if (ns > waste.most)
            waste = (struct waste){waste.ns, ns, rank, entry};
        waste.ns += ns;
    }
    return waste;
}

/* A rank that loses more to something than the median rank is late by that much. */
static void explain(struct gw_inquiry *inquiry, int64_t (*loss_of)(const struct gw_tally *))
{
    const struct gw_tally *tallies = inquiry->study->tallies;
    gw_values losses = {0};
    GW_EACH_CHOSEN(rank, inquiry->draft)
    GW_PUSH(losses, loss_of(&tallies[rank]));
    gw_values_sort(&losses);
    GW_EACH_CHOSEN(rank, inquiry->draft)
    {
        int64_t own = loss_of(&tallies[rank]);
        inquiry->explained[rank] += GW_MAX(own - gw_median_without(&losses, own), 0);
    }
    free(losses.at);
}

static int64_t exposed_copies(const struct gw_tally *tally)
{
    return tally->states[GW_STATE_COPIES];
}

void gw_find_unoverlapped_copies(struct gw_inquiry *inquiry)
{
    struct gw_draft *d = inquiry->draft;
    struct waste waste = waste_on_path(d, true);
    const struct gw_tally *tally = &inquiry->study->tallies[waste.rank];
    if (!gw_stands_out(inquiry, waste.ns, tally->exposed_copies.worst_ns))
        return;
    const struct gw_entry *entry = gw_entry_of(d, waste.rank, waste.entry);
    const char *place = gw_say_entry(d, entry);
    gw_add_finding(
        inquiry,
        &(struct gw_finding){
            waste.rank, waste.ns,
            gw_say(d, "%s waits for copies while no kernel runs", gw_say_rank(d, waste.rank)),
            place,
            gw_say(d,
                   "Kernels overlap %.0f%% of its copying. Its %s moves %s in %s parts, at %s/s.",
                   100 * (1 - gw_share(exposed_copies(tally), tally->copying)), place,
                   GW_SIZE(entry->size), GW_COUNT(entry->totals.calls),
                   GW_SIZE(GW_MIN(gw_share(entry->size, gw_seconds(entry->totals.total)), 0x1p63))),
            tally->exposed_copies.worst});
    explain(inquiry, exposed_copies);
}

static int64_t launch_gaps(const struct gw_tally *tally)
{
    return tally->launch_gaps.count < FEWEST_GAPS ? 0 : tally->launch_gaps.ns;
}

void gw_find_launch_bound(struct gw_inquiry *inquiry)
{
    struct gw_draft *d = inquiry->draft;
    const struct gw_study *study = inquiry->study;
    int64_t busiest = 0, cost = 0;
    uint32_t worst = d->focus.first;
    GW_EACH_CHOSEN(rank, d)
    busiest = GW_MAX(busiest, d->times[rank].useful - launch_gaps(&study->tallies[rank]));
    /* Without the gaps, the job would still take as long as its busiest rank. */
    GW_EACH_CHOSEN(rank, d)
    {
        int64_t gain = GW_MIN(d->times[rank].useful - busiest, launch_gaps(&study->tallies[rank]));
        worst = gain > cost ? rank : worst;
        cost = GW_MAX(cost, gain);
    }
    if (!gw_stands_out(inquiry, cost, 0))
        return;
    const struct gw_tally *tally = &study->tallies[worst];
    const struct gw_loss *gaps = &tally->launch_gaps;
    const char *place = gw_say_entry(d, gw_entry_of(d, worst, tally->short_kernel));
    gw_add_finding(
        inquiry,
        &(struct gw_finding){
            worst, cost,
            gw_say(d, "%s can't launch kernels as fast as they end", gw_say_rank(d, worst)), place,
            gw_say(
                d,
                "%s kernels, such as %s, last %s on average, and each leaves the GPU idle for %s.",
                GW_COUNT(gaps->count), place + strlen("kernel "),
                GW_TIME(tally->short_kernels_ns / gaps->count), GW_TIME(gaps->ns / gaps->count)),
            gaps->worst});
    explain(inquiry, launch_gaps);
}

void gw_find_small_messages(struct gw_inquiry *inquiry)
{
    struct gw_draft *d = inquiry->draft;
    const struct gw_study *study = inquiry->study;
    struct waste waste = waste_on_path(d, false);
    uint64_t count = 0;
    uint32_t sender = d->focus.first;
    GW_EACH_IN_FOCUS (rank, d) {
        count += study->tallies[rank].storms.count;
        sender =
            study->tallies[rank].storms.count > study->tallies[sender].storms.count ? rank : sender;
    }
    const struct gw_tally *tally = &study->tallies[sender];
    if (count < FEWEST_MESSAGES || waste.ns / count > SLOWEST_MESSAGE_NS ||
        !gw_stands_out(inquiry, waste.ns, 0))
        return;
    const struct gw_traffic_total *peer = tally->peers.at;
    GW_EACH (other, tally->peers)
        peer = other->count > peer->count ? other : peer;
    const char *place = gw_say_entry(d, gw_entry_of(d, sender, tally->storm_entry));
    gw_add_finding(
        inquiry,
        &(struct gw_finding){
            sender, waste.ns,
            gw_say(d, "%s sends storms of small messages", gw_say_rank(d, sender)), place,
            gw_say(d, "It sends %s messages of at most %s with no work in between, as from %s%s.",
                   GW_COUNT(tally->storms.count), GW_SIZE(GW_SMALL_MESSAGE_BYTES), place,
                   peer ? gw_say(d, "; rank %d gets the most",
                                 gw_own_number(d, gw_trace_rank_index(d->trace, peer->peer)))
                        : ""),
            tally->storms.worst});
    GW_EACH_IN_FOCUS (rank, d)
        inquiry->explained[rank] += GW_MIN(study->tallies[rank].storms.ns, waste.ns);
}
