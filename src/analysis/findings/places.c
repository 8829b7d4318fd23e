/* places.c - the places that matter in a job, and which of them belong to its start */
#include "analysis/findings/findings.h"

/* As many of the least that gets a place would fill the run: on the critical path, and off it. */
enum { MOST_ON_PATH = 500, MOST_OFF_PATH = 20 };

struct candidate {
    uint32_t rank, activity;
    double path, most;
    bool is_large;
};

/* Whether a visit is unlike any that follow it. */
static bool happens_once(const struct gw_draft *d, uint32_t rank, uint32_t activity)
{
    const struct gw_entry *entry = gw_entry_of(d, rank, activity >> GW_ACTIVITY_BITS);
    const struct gw_entry *later = gw_entry_of(d, rank, entry->first_of);
    int side = activity & GW_BEFORE;
    return entry->kind == GW_ENTRY_END ||
           (entry->first_of &&
            (double)entry->spent[side] * later->visits[side] >= 3.0 * later->spent[side]);
}

static void add_place(struct gw_inquiry *q, const struct candidate *c)
{
    const struct gw_entry *entry = gw_entry_of(q->draft, c->rank, c->activity >> GW_ACTIVITY_BITS);
    bool once = happens_once(q->draft, c->rank, c->activity);
    uint32_t recurring =
        entry->first_of << GW_ACTIVITY_BITS | c->activity % (1 << GW_ACTIVITY_BITS);
    uint32_t place = GW_FIND_OR_PUSH(
        &q->index.by_key,
        gw_place_key(q->study, c->rank, entry->first_of && !once ? recurring : c->activity),
        q->places,
        {q->trace->ranks.at[c->rank].program, c->rank,
         entry->first_of && !once ? recurring : c->activity,
         gw_nature_of(q->trace, entry, c->activity), .once = once,
         once && entry->first_of &&
             (entry->first_of <= q->settings[c->rank].loop ||
              q->trace->regions.at[entry->region].cls == GW_CLASS_MPI_INIT)});
    gw_map_set(&q->index.by_key, gw_place_key(q->study, c->rank, c->activity), place);
}

void gw_find_places(struct gw_inquiry *q)
{
    GW_EACH (program, q->trace->programs)
        for (int nature = 0; nature < GW_NATURE_COUNT; nature++)
            GW_PUSH(q->places, {program - q->trace->programs.at, program->first, GW_BEFORE, nature,
                                .is_rest = true});
    struct gw_map index = {0};
    GW_VEC(struct candidate) candidates = {0};
    for (uint32_t rank = 0; rank < q->study->rank_count; rank++)
        for (uint32_t activity = 0;
             activity < q->study->tallies[rank].entries.count << GW_ACTIVITY_BITS; activity++) {
            const struct gw_entry *entry =
                gw_entry_of(q->draft, rank, activity >> GW_ACTIVITY_BITS);
            double path = gw_on_path(q->draft, rank, activity);
            bool is_large = !(activity & GW_WASTED) &&
                            entry->spent[activity & GW_BEFORE] > q->draft->wall / MOST_OFF_PATH;
            if (!is_large && path * q->study->rank_count * MOST_ON_PATH <= q->draft->wall)
                continue;
            uint32_t i = GW_FIND_OR_PUSH(&index, gw_place_key(q->study, rank, activity), candidates,
                                         {rank, .activity = activity});
            struct candidate *c = &candidates.at[i];
            *c = path > c->most ? (struct candidate){rank, activity, c->path, path, c->is_large}
                                : *c;
            c->path += path;
            c->is_large |= is_large;
        }
    /* Those that recur come first, so that they stand for an ordinary first visit. */
    for (int firsts = 0; firsts < 2; firsts++)
        GW_EACH (c, candidates)
            if ((c->is_large || c->path * MOST_ON_PATH > q->draft->wall) &&
                firsts ==
                    (gw_entry_of(q->draft, c->rank, c->activity >> GW_ACTIVITY_BITS)->first_of !=
                     0))
                add_place(q, c);
    gw_map_free(&index);
    free(candidates.at);
}
