/* stragglers.c - ranks that keep the others waiting, because they have more to do or are slower */
#include "analysis/findings/findings.h"

enum { MOST_STRAGGLERS = 4 };

static const char *say_lateness(struct gw_draft *d, uint32_t rank, uint32_t index)
{
    const struct gw_verdict *verdict = &d->study->verdicts[rank];
    const struct gw_entry *entry = gw_entry_of(d, rank, index);
    if (!index)
        return "Last to end.";
    uint64_t times = verdict->charges.at[index].times_late;
    const char *chains =
        10 * verdict->caused_through_chains < verdict->caused.ns
            ? ""
            : gw_say(d, "; %.0f%% of the waiting is passed on by other ranks",
                     100 * gw_share(verdict->caused_through_chains, verdict->caused.ns));
    return gw_say(d, "Last in %s of %s %s%s.", GW_COUNT(times),
                  GW_COUNT(GW_MAX(entry->totals.calls, times)), gw_say_entry(d, entry), chains);
}

static const char *say_excess(struct gw_draft *d, uint32_t rank, const struct gw_excess *excess)
{
    const struct gw_entry *entry = gw_entry_of(d, rank, excess->entry);
    bool is_kernel = entry->kind == GW_ENTRY_KERNEL;
    double hz = gw_kernel_hz(d->study, rank),
           usual = is_kernel ? gw_usual_kernel_hz(d->study, rank) : 0;
    const char *grids = !is_kernel || !entry->size || !excess->median ? ""
                        : excess->same_size                           ? " with the same grids"
                                                                      : " with other grids";
    bool is_users = !excess->before && entry->kind == GW_ENTRY_CALL &&
                    d->trace->regions.at[entry->region].kind == GW_REGION_USER;
    return gw_say(d, "Its %s%s takes %s (median %s)%s%s.", is_users ? "region " : "",
                  gw_say_activity(d, entry, excess->before), GW_TIME(excess->own),
                  GW_TIME(excess->median), grids,
                  hz && usual
                      ? gw_say(d, "; its GPU ran at %.2f GHz (median %.2f)", hz / 1e9, usual / 1e9)
                      : "");
}

static void describe(struct gw_inquiry *inquiry, uint32_t rank, int64_t cost)
{
    struct gw_draft *d = inquiry->draft;
    const struct gw_loss *caused = &inquiry->study->verdicts[rank].caused;
    gw_excesses work = gw_excess_work(d, rank);
    /* A rank that was late with no more work was held up inside MPI, or by a wrong clock. */
    int64_t excess = 0;
    GW_EACH (part, work)
        excess += part->own - part->median;
    cost = GW_MIN(cost, excess);
    if (work.count && gw_stands_out(inquiry, cost, caused->worst_ns)) {
        uint32_t place = gw_latest_entry(d, rank);
        gw_add_finding(
            inquiry,
            &(struct gw_finding){
                rank, cost, gw_say(d, "%s keeps the others waiting", gw_say_rank(d, rank)),
                gw_say_entry(d, gw_entry_of(d, rank, place)),
                gw_say(d, "%s %s", say_lateness(d, rank, place), say_excess(d, rank, work.at)),
                caused->worst});
    }
    free(work.at);
}

/* It costs at least the mean wait that it causes beyond the median rank's, and at most all of its
 * waits. In between, the work that it does beyond the median rank's decides. Only work on the
 * critical path can count. */
static int64_t cost_of(const struct gw_inquiry *inquiry, uint32_t rank, const gw_values *useful,
                       const gw_values *caused)
{
    const struct gw_study *study = inquiry->study;
    const struct gw_rank_time *time = &inquiry->draft->times[rank];
    size_t waiters = gw_chosen_beside(inquiry->draft, rank) - study->chosen[rank];
    int64_t own = study->verdicts[rank].caused.ns, waits = own - gw_median_without(caused, own);
    int64_t extra = time->useful - gw_median_without(useful, time->useful);
    int64_t cost = waiters ? GW_MIN(GW_MAX(extra, waits / (int64_t)waiters), own) : 0;
    cost = GW_MIN(cost, time->work_on_path);
    return 2 * inquiry->explained[rank] >= cost ? 0 : cost - inquiry->explained[rank];
}

void gw_find_stragglers(struct gw_inquiry *inquiry)
{
    const struct gw_study *study = inquiry->study;
    gw_values useful = {0}, caused = {0};
    GW_EACH_IN_FOCUS (rank, inquiry->draft)
        if (study->trace->ranks.at[rank].recorded) {
            GW_PUSH(useful, inquiry->draft->times[rank].useful);
            GW_PUSH(caused, study->verdicts[rank].caused.ns);
        }
    gw_values_sort(&useful);
    gw_values_sort(&caused);
    size_t count = 0;
    GW_EACH_IN_FOCUS (rank, inquiry->draft)
        count += gw_stands_out(inquiry, cost_of(inquiry, rank, &useful, &caused), 0);
    GW_EACH_IN_FOCUS (rank, inquiry->draft) {
        int64_t cost = cost_of(inquiry, rank, &useful, &caused);
        if (count <= MOST_STRAGGLERS && gw_stands_out(inquiry, cost, 0)) {
            describe(inquiry, rank, cost);
            inquiry->explained[rank] += cost;
        }
    }
    free(useful.at);
    free(caused.at);
}

/* What is left when the ranks that other findings name are mended: the slowest, less the mean. */
void gw_find_imbalance(struct gw_inquiry *inquiry)
{
    struct gw_draft *d = inquiry->draft;
    const struct gw_study *study = inquiry->study;
    double mean = 0, waiting = 0;
    int64_t most = -1, least = INT64_MAX;
    uint32_t slowest = d->focus.first;
    GW_EACH_CHOSEN(rank, d)
    {
        const struct gw_rank_time *time = &d->times[rank];
        const struct gw_wait_total *waits = study->verdicts[rank].waits;
        int64_t useful = GW_MAX(time->useful - inquiry->explained[rank], 0);
        mean += (double)useful / gw_chosen_beside(d, rank);
        waiting += (double)(time->states[GW_STATE_WAITING] + waits[GW_WAIT_ENDED].ns -
                            waits[GW_WAIT_UNFINISHED].ns) /
                   gw_chosen_beside(d, rank);
        slowest = useful > most ? rank : slowest;
        most = GW_MAX(most, useful);
        least = GW_MIN(least, useful);
    }
    int64_t cost = GW_MIN(most - mean, waiting);
    const struct gw_loss *caused = &study->verdicts[slowest].caused;
    /* Chance alone makes the slowest of many ranks a little slower than their mean. */
    if (!study->trace->complete || !gw_stands_out(inquiry, cost / 2, caused->worst_ns))
        return;
    gw_excesses work = gw_excess_work(d, slowest);
    gw_add_finding(
        inquiry,
        &(struct gw_finding){slowest, cost, "The ranks' work is uneven",
                             gw_say_entry(d, gw_entry_of(d, slowest, gw_latest_entry(d, slowest))),
                             gw_say(d, "%s works for %s; the mean is %s, and the least %s.%s%s",
                                    gw_say_rank(d, slowest), GW_TIME(most), GW_TIME(mean),
                                    GW_TIME(least), work.count ? " " : "",
                                    work.count ? say_excess(d, slowest, work.at) : ""),
                             caused->worst_ns ? caused->worst : study->tallies[slowest].life});
    free(work.at);
}
