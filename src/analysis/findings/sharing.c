/* sharing.c - ranks that share a GPU or a core while others idle */
#include "analysis/findings/findings.h"
#include "util/ranks.h"

enum { THREADS_PER_CORE = 4 };

/* Ranks with something in common, on one node. */
struct party {
    uint32_t node;
    uint64_t what;
    GW_VEC(uint32_t) ranks;
};
typedef GW_VEC(struct party) party_list;

static void join(party_list *parties, struct gw_intern *keys, uint32_t node, uint64_t what,
                 uint32_t rank)
{
    uint32_t index = gw_intern(keys, (uint64_t[]){node, what}, 2 * sizeof(uint64_t));
    if (index >= parties->count)
        index = GW_PUSH(*parties, {node, .what = what});
    struct party *party = &parties->at[index];
    if (!party->ranks.count || GW_LAST(party->ranks) != rank)
        GW_PUSH(party->ranks, rank);
}

static bool has_chosen(const struct gw_draft *d, const struct party *party)
{
    GW_EACH (rank, party->ranks)
        if (d->study->chosen[*rank])
            return true;
    return false;
}

static void free_parties(party_list *parties, struct gw_intern *keys)
{
    GW_EACH (party, *parties)
        free(party->ranks.at);
    free(parties->at);
    gw_intern_free(keys);
}

static int64_t number_of(const struct gw_trace *trace, uint32_t node, const char *property)
{
    const char *text = gw_trace_property(&trace->places.at[node].properties, property);
    return text ? GW_MIN(GW_MAX(strtoll(text, NULL, 10), 0), INT32_MAX) : 0;
}

struct node_gpus {
    int64_t seen, used;
};

void gw_find_shared_gpus(struct gw_inquiry *inquiry)
{
    struct gw_draft *d = inquiry->draft;
    const struct gw_trace *trace = d->trace;
    struct node_gpus *gpus = gw_zalloc(trace->places.count, sizeof *gpus);
    party_list parties = {0};
    struct gw_intern keys = {0};
    GW_EACH (location, trace->locations) {
        const struct gw_trace_group *group = &trace->groups.at[location->group];
        if (location->kind == GW_TRACE_STREAM && location->events && group->device != GW_NONE &&
            group->node != GW_NONE)
            join(&parties, &keys, group->node, group->device,
                 gw_trace_rank_index(trace, location->rank));
    }
    GW_EACH (place, trace->places)
        if (place->is_device && place->parent != GW_NONE)
            gpus[place->parent].seen++;
    GW_EACH (party, parties)
        gpus[party->node].used++;
    struct gw_finding worst = {0};
    size_t count = 0;
    GW_EACH (party, parties) {
        int64_t all = GW_MAX(gpus[party->node].seen, number_of(trace, party->node, "GPUs"));
        const struct gw_contention *contention = &d->study->contention[party->what];
        /* With a device each, the ranks would still need their own share of the time. */
        int64_t cost =
            GW_MIN(contention->lost.ns, contention->busy * (1 - 1.0 / party->ranks.count));
        if (all <= gpus[party->node].used || !has_chosen(d, party) ||
            !gw_stands_out(inquiry, cost, 0))
            continue;
        count++;
        GW_EACH (rank, party->ranks)
            inquiry->explained[*rank] += cost;
        const char *place = gw_say(d, "%s of %s", trace->places.at[party->what].name,
                                   trace->places.at[party->node].name);
        if (cost > worst.ns)
            worst = (struct gw_finding){party->ranks.at[1],
                                        cost,
                                        gw_say(d, "%s shares its GPU while others idle",
                                               gw_say_rank(d, party->ranks.at[1])),
                                        place,
                                        gw_say(d,
                                               "Kernels of %s queue for %s or run on it at once; "
                                               "the job uses %d of that node's %d GPUs.",
                                               gw_say_ranks(d, party->ranks.at, party->ranks.count),
                                               place, (int)gpus[party->node].used, (int)all),
                                        contention->lost.worst};
    }
    gw_add_worst(inquiry, &worst, count);
    free_parties(&parties, &keys);
    free(gpus);
}

static int64_t cpus_in(const struct party *party)
{
    return gw_ranks_count((const char *)party->what, 0, INT32_MAX);
}

/* With a core each, the ranks' work would take only as long as the longest. Time that a rank
 * spends on a core but in MPI is not work. */
static int64_t cost_of_sharing(const struct gw_draft *d, const struct party *party)
{
    double sum = 0, most = 0, runnable = 0;
    GW_EACH (rank, party->ranks) {
        const struct gw_tally *tally = &d->study->tallies[*rank];
        double work = GW_MIN(tally->cpu_ns, d->times[*rank].useful);
        sum += work;
        most = GW_MAX(most, work);
        runnable += tally->runnable_ns;
    }
    return has_chosen(d, party) ? GW_MIN(GW_MIN(sum / cpus_in(party) - most, runnable), d->wall)
                                : 0;
}

struct node_cpus {
    int64_t bound;
    bool has_spare;
};

void gw_find_shared_cores(struct gw_inquiry *inquiry)
{
    struct gw_draft *d = inquiry->draft;
    const struct gw_trace *trace = d->trace;
    struct node_cpus *cpus = gw_zalloc(trace->places.count, sizeof *cpus);
    party_list parties = {0};
    struct gw_intern keys = {0};
    GW_EACH (rank, trace->ranks) {
        const struct gw_trace_group *group =
            &trace->groups.at[trace->locations.at[rank->first_location].group];
        const char *mask = gw_trace_property(&group->properties, "CPU affinity");
        if (mask && group->node != GW_NONE && gw_ranks_count(mask, 0, INT32_MAX) > 0)
            join(&parties, &keys, group->node, (uintptr_t)mask, rank - trace->ranks.at);
    }
    GW_EACH (party, parties) {
        cpus[party->node].bound += cpus_in(party);
        cpus[party->node].has_spare |= cpus_in(party) > (int64_t)party->ranks.count;
    }
    struct gw_finding worst = {0};
    size_t count = 0;
    GW_EACH (party, parties) {
        const char *mask = (const char *)party->what;
        int64_t all = number_of(trace, party->node, "CPUs"), cost = cost_of_sharing(d, party);
        /* A wider mask may be all that the job was given. */
        bool one_core = cpus_in(party) <= THREADS_PER_CORE && !strchr(mask, '-');
        bool idle = cpus[party->node].has_spare || (one_core && all > cpus[party->node].bound);
        if ((int64_t)party->ranks.count <= cpus_in(party) || !idle ||
            !gw_stands_out(inquiry, cost, 0))
            continue;
        count++;
        GW_EACH (rank, party->ranks)
            inquiry->explained[*rank] += cost;
        uint32_t second = party->ranks.at[1];
        const char *place = gw_say(d, "CPU %s of %s", mask, trace->places.at[party->node].name);
        if (cost > worst.ns)
            worst = (struct gw_finding){
                second,
                cost,
                gw_say(d, "%s shares its core while others idle", gw_say_rank(d, second)),
                place,
                gw_say(
                    d,
                    "The binding confines %s to %s, which has %d; rank %d waited %s for its turn.",
                    gw_say_ranks(d, party->ranks.at, party->ranks.count), place, (int)all,
                    gw_own_number(d, second),
                    GW_TIME(GW_MIN(d->study->tallies[second].runnable_ns, 0x1p62))),
                d->study->tallies[second].life};
    }
    gw_add_worst(inquiry, &worst, count);
    free_parties(&parties, &keys);
    free(cpus);
}
