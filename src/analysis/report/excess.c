/* excess.c - what takes one rank longer than the median of the others */
#include "analysis/report/draft.h"

static int compare_values(const void *a, const void *b)
{
    return GW_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

void gw_values_sort(gw_values *values)
{
    GW_SORT(*values, compare_values);
}

/* Of an even number, it is the lower one, so that half the ranks can stand out. */
int64_t gw_median_without(const gw_values *sorted, int64_t own)
{
    if (sorted->count < 2)
        return own;
    size_t middle = (sorted->count - 2) / 2;
    return sorted->at[middle + (own <= sorted->at[middle])];
}

bool gw_is_work(const struct gw_draft *d, const struct gw_entry *entry, bool before)
{
    if (before || entry->kind != GW_ENTRY_CALL)
        return true;
    enum gw_region_kind kind = d->trace->regions.at[entry->region].kind;
    return kind != GW_REGION_MPI && kind != GW_REGION_STARTUP;
}

uint32_t gw_latest_entry(const struct gw_draft *d, uint32_t rank)
{
    const struct gw_verdict *verdict = &d->study->verdicts[rank];
    const struct gw_charge *latest = verdict->charges.at;
    /* Where neighbours pass most of it on, they are the last at the longest waits. */
    bool by_count = 2 * verdict->caused_through_chains > verdict->caused.ns;
    GW_EACH (charge, verdict->charges)
        if (by_count ? charge->times_late > latest->times_late : charge->late > latest->late)
            latest = charge;
    return latest ? latest - verdict->charges.at : 0;
}

/* The others that lack an entry count as zero. */
static int64_t median_of(gw_values *values, size_t others)
{
    size_t middle = others ? (others - 1) / 2 : 0, lacking = others - values->count;
    gw_values_sort(values);
    return !values->count || middle < lacking ? 0 : values->at[middle - lacking];
}

struct ranking {
    const struct gw_draft *draft;
    uint32_t rank;
};

/* A host that waits for a slow kernel is as slow, but the critical path runs through the kernel. */
static double weight_of(const struct ranking *ranking, const struct gw_excess *excess)
{
    const struct gw_draft *d = ranking->draft;
    uint32_t activity = excess->entry << GW_ACTIVITY_BITS | excess->before;
    int64_t more = excess->own - excess->median;
    int64_t critical =
        gw_on_path(d, ranking->rank, activity) + gw_on_path(d, ranking->rank, activity | GW_WASTED);
    const struct gw_entry *entry = gw_entry_of(d, ranking->rank, excess->entry);
    bool only_waits = !excess->before && entry->kind == GW_ENTRY_CALL &&
                      d->trace->regions.at[entry->region].kind == GW_REGION_GPU_SYNC;
    return GW_MIN(more, critical) + (only_waits ? 0 : more);
}

static int compare_excesses(const void *a, const void *b, void *ranking)
{
    return GW_COMPARE(weight_of(ranking, b), weight_of(ranking, a));
}

gw_excesses gw_excess_work(const struct gw_draft *d, uint32_t rank)
{
    enum { SIZE = 2, MEASURES };
    const struct gw_study *study = d->study;
    const struct gw_tally *own = &study->tallies[rank];
    gw_values(*values)[MEASURES] = gw_zalloc(own->entries.count, sizeof *values);
    struct gw_map index = {0};
    GW_EACH (entry, own->entries)
        gw_map_set(&index, gw_entry_key(entry), entry - own->entries.at);
    size_t others = 0;
    const struct gw_trace_program *program = gw_program_of(d, rank);
    for (uint32_t other = program->first; other < program->end; other++) {
        if (other == rank || !d->trace->ranks.at[other].recorded)
            continue;
        others++;
        GW_EACH (entry, study->tallies[other].entries) {
            uint32_t same = gw_map_get(&index, gw_entry_key(entry));
            for (int i = 0; same != GW_NONE && i < MEASURES; i++)
                GW_PUSH(values[same][i], i == SIZE ? (int64_t)entry->size : entry->spent[i]);
        }
    }
    gw_excesses excesses = {0};
    GW_EACH (entry, own->entries) {
        uint32_t i = entry - own->entries.at;
        bool same_size =
            entry->size && entry->size == (uint64_t)median_of(&values[i][SIZE], others);
        for (int before = 0; before < 2; before++) {
            int64_t median = median_of(&values[i][before], others);
            if (entry->spent[before] > median && gw_is_work(d, entry, before))
                GW_PUSH(excesses, {i, before, entry->spent[before], median, same_size});
        }
        for (int measure = 0; measure < MEASURES; measure++)
            free(values[i][measure].at);
    }
    if (excesses.count)
        qsort_r(excesses.at, excesses.count, sizeof *excesses.at, compare_excesses,
                &(struct ranking){d, rank});
    gw_map_free(&index);
    free(values);
    return excesses;
}
