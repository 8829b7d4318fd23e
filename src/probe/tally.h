/* tally.h - visits that are too short and too many for the timeline, added up by their sites
 *
 * A thread's tallies lie beside its ring, where the recorder finds them when the process ends.
 * Until then the thread writes them as TALLY records, at intervals that grow with its age. */
#ifndef GW_PROBE_TALLY_H
#define GW_PROBE_TALLY_H

#include "probe/probe.h"

#pragma GCC visibility push(hidden)

/* Returns how many records they made. */
uint32_t gw_tallies_write(struct gw_thread *thread);

/* The index of the site's tally, which may be new. */
uint32_t gw_tally_find(struct gw_thread *thread, uint32_t site);

#pragma GCC visibility pop

/* `end` is the time of the visit's end, or 0 if the clock was not read. */
GW_INLINE void gw_tally(struct gw_thread *thread, uint32_t site, uint64_t end,
                        struct gw_rec_tally more)
{
    struct gw_ring_tallies *shared = &thread->ring->tallies;
    uint32_t index = thread->tallies.by_site[site % sizeof thread->tallies.by_site];
    if (GW_UNLIKELY(index >= thread->tallies.count || shared->at[index].site != site))
        index = gw_tally_find(thread, site);
    struct gw_rec_tally *sum = &shared->at[index].is;
    sum->calls += more.calls;
    sum->total += more.total;
    sum->self += more.self;
    if (!end)
        return;
    shared->latest = end;
    if (GW_UNLIKELY(end >= thread->tallies.due))
        gw_tallies_write(thread);
}

#endif
