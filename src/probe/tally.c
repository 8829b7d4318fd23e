/* tally.c - finding a site's tally, and writing a thread's tallies to its ring */
#include "probe/tally.h"

#define LEAST_INTERVAL_NS (20 * GW_NS_PER_MS)
enum { AGE_PER_INTERVAL = 100 };

uint32_t gw_tallies_write(struct gw_thread *thread)
{
    uint32_t count = thread->tallies.count;
    if (!count)
        return 0;
    struct gw_ring_tallies *shared = &thread->ring->tallies;
    for (uint32_t i = count; i--;) {
        atomic_store(&shared->count, i); /* so that a kill can't leave it in both places */
        gw_emit(thread, GW_REC_TALLY, shared->at[i].site, shared->latest, &shared->at[i].is,
                GW_SIZE_TALLY);
    }
    thread->tallies.count = 0;
    return count;
}

uint32_t gw_tally_find(struct gw_thread *thread, uint32_t site)
{
    struct gw_ring_tallies *shared = &thread->ring->tallies;
    struct gw_tallies *own = &thread->tallies;
    uint32_t index = 0;
    while (index < own->count && shared->at[index].site != site)
        index++;
    if (index == GW_RING_TALLIES)
        index -= gw_tallies_write(thread);
    if (!own->count) {
        uint64_t now = shared->latest = gw_now();
        own->first = own->first ? own->first : now;
        own->due = now + gw_rough_ticks(gw_probe.clock, LEAST_INTERVAL_NS) +
                   (now - own->first) / AGE_PER_INTERVAL;
    }
    if (index == own->count) {
        shared->at[index] = (struct gw_ring_tally){.site = site};
        atomic_store_explicit(&shared->count, ++own->count, memory_order_release);
    }
    return own->by_site[site % sizeof own->by_site] = index;
}
