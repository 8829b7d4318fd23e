/* hang.c - the rank that the others were waiting for when the job was cut off */
#include "analysis/findings/findings.h"

static const struct gw_stuck *stuck_of(const struct gw_draft *d, uint32_t rank)
{
    return &d->study->tallies[rank].stuck;
}

static const struct gw_trace_region *call_of(const struct gw_draft *d, uint32_t rank)
{
    uint32_t entry = stuck_of(d, rank)->entry;
    return entry ? &d->trace->regions.at[gw_entry_of(d, rank, entry)->region] : NULL;
}

static int64_t stuck_for(const struct gw_draft *d, uint32_t rank)
{
    return gw_clipped(&d->study->window, stuck_of(d, rank)->since, d->study->tallies[rank].life.to);
}

static bool is_unknown(const struct gw_draft *d, uint32_t rank)
{
    return !d->trace->ranks.at[rank].recorded || d->study->tallies[rank].ends_unrecorded;
}

static bool is_blocked(const struct gw_inquiry *inquiry, uint32_t rank)
{
    const struct gw_trace_region *call = call_of(inquiry->draft, rank);
    int64_t length = stuck_for(inquiry->draft, rank);
    return call &&
           (call->kind == GW_REGION_MPI || call->kind == GW_REGION_STARTUP ||
            call->kind == GW_REGION_CCL) &&
           gw_stands_out(inquiry, length, length);
}

static bool is_collective(const struct gw_trace_region *call)
{
    return call->kind == GW_REGION_STARTUP || call->role == OTF2_REGION_ROLE_BARRIER ||
           (call->role >= OTF2_REGION_ROLE_COLL_ONE2ALL &&
            call->role <= OTF2_REGION_ROLE_COLL_OTHER);
}

static uint64_t meeting_of(const struct gw_draft *d, uint32_t rank)
{
    return gw_pair(call_of(d, rank) - d->trace->regions.at, stuck_of(d, rank)->comm);
}

/* A rank of the largest group that is stuck in one call; collectives come first. */
static uint32_t choose_witness(const struct gw_inquiry *inquiry)
{
    const struct gw_draft *d = inquiry->draft;
    struct gw_map sizes = {0};
    uint32_t witness = GW_NONE;
    uint64_t best = 0;
    GW_EACH_CHOSEN(rank, d)
    {
        if (!is_blocked(inquiry, rank))
            continue;
        uint32_t size = gw_map_visit(&sizes, meeting_of(d, rank));
        /* Ranks in MPI_Finalize have skipped whatever call any other is stuck in. */
        const struct gw_trace_region *call = call_of(d, rank);
        uint64_t weight =
            1 + gw_pair(call->kind == GW_REGION_STARTUP ? 0 : 1 + is_collective(call), size);
        if (weight > best || (weight == best && stuck_for(d, rank) > stuck_for(d, witness)))
            witness = rank;
        best = GW_MAX(best, weight);
    }
    gw_map_free(&sizes);
    return witness;
}

/* The rank that a blocked one waits for, or GW_NONE. One that is not blocked is likeliest. */
static uint32_t awaited_by(const struct gw_inquiry *inquiry, uint32_t rank)
{
    const struct gw_draft *d = inquiry->draft;
    const struct gw_trace *trace = d->trace;
    const struct gw_stuck *stuck = stuck_of(d, rank);
    if (stuck->peer != GW_NONE)
        return stuck->peer;
    const struct gw_trace_members *members =
        stuck->comm == GW_NONE || trace->comms.at[stuck->comm].inter
            ? NULL
            : trace->comms.at[stuck->comm].groups;
    uint32_t likeliest = GW_NONE;
    int best = 0;
    for (uint32_t i = 0; i < (members ? members->count : d->focus.end - d->focus.first); i++) {
        if (members && members->at[i] == GW_NONE)
            continue;
        uint32_t other = members
                             ? gw_trace_rank_index(trace, trace->locations.at[members->at[i]].rank)
                             : d->focus.first + i;
        if (is_unknown(d, other) || other == rank)
            continue;
        int weight = !is_blocked(inquiry, other) ? 2 : meeting_of(d, other) != meeting_of(d, rank);
        if (weight > best)
            likeliest = other;
        best = GW_MAX(best, weight);
    }
    return likeliest;
}

/* Follows who waits for whom, to a rank that waits for nobody or closes a circle. */
static uint32_t find_missing(const struct gw_inquiry *inquiry, uint32_t witness, bool *circle)
{
    const struct gw_draft *d = inquiry->draft;
    struct gw_map seen = {0};
    uint32_t rank = witness;
    *circle = false;
    while (is_blocked(inquiry, rank) && !*circle) {
        bool collective = is_collective(call_of(d, rank));
        gw_map_set(&seen, collective ? meeting_of(d, rank) : gw_pair(GW_NONE, rank), 0);
        uint32_t next = awaited_by(inquiry, rank);
        if (next == GW_NONE)
            break;
        *circle =
            is_blocked(inquiry, next) && (gw_map_get(&seen, meeting_of(d, next)) != GW_NONE ||
                                          gw_map_get(&seen, gw_pair(GW_NONE, next)) != GW_NONE);
        rank = *circle ? rank : next;
    }
    gw_map_free(&seen);
    return rank;
}

static const char *say_whereabouts(struct gw_draft *d, uint32_t rank)
{
    const struct gw_tally *tally = &d->study->tallies[rank];
    const struct gw_stuck *stuck = &tally->stuck;
    if (is_unknown(d, rank))
        return "was not recorded";
    if (!stuck->entry)
        return gw_say(d, "was in no recorded call when its trace ended, at %s",
                      GW_TIME(tally->life.to));
    const char *place = gw_say_entry(d, gw_entry_of(d, rank, stuck->entry));
    if (stuck->peer == GW_NONE)
        return gw_say(d, "was in %s", place);
    return gw_say(d, "was in %s, waiting for rank %d", place, gw_own_number(d, stuck->peer));
}

void gw_find_hang(struct gw_inquiry *inquiry)
{
    struct gw_draft *d = inquiry->draft;
    uint32_t witness = choose_witness(inquiry);
    bool circle;
    uint32_t missing = witness == GW_NONE ? GW_NONE : find_missing(inquiry, witness, &circle);
    if (missing == GW_NONE || (missing == witness && !circle))
        return;
    GW_VEC(uint32_t) group = {0};
    int64_t cost = INT64_MAX;
    GW_EACH_CHOSEN(rank, d)
    if (is_blocked(inquiry, rank) && meeting_of(d, rank) == meeting_of(d, witness) &&
        (rank != missing || rank == witness)) {
        GW_PUSH(group, rank);
        cost = GW_MIN(cost, stuck_for(d, rank));
    }
    const char *place = gw_say_entry(d, gw_entry_of(d, witness, stuck_of(d, witness)->entry));
    const struct gw_tally *tallies = d->study->tallies;
    bool ended_first = !circle && !is_unknown(d, missing) &&
                       tallies[missing].life.to < tallies[witness].life.to - cost / 2;
    gw_add_finding(inquiry, &(struct gw_finding){
                                missing,
                                cost,
                                gw_say(d, "%s %s", gw_say_rank(d, missing),
                                       ended_first ? "ended while others waited for it"
                                       : circle    ? "never came, and the job deadlocked"
                                                   : "never came, and the job hung"),
                                place,
                                gw_say(d, "The trace ends with %s in %s. Rank %d %s.",
                                       gw_say_ranks(d, group.at, group.count), place,
                                       gw_own_number(d, missing), say_whereabouts(d, missing)),
                                {d->study->tallies[witness].life.to - cost,
                                 d->study->tallies[witness].life.to}});
    free(group.at);
}
