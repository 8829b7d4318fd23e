/* poll.h - calls that only ask whether something has happened
 *
 * A poll that fails is written as usual, but ends with MISS. While polls keep failing in quick
 * succession, those from a site that has failed already only add to the thread's run. Any other
 * record of the thread first writes the run's FOLDs, and the ENTER of a poll that is under way: see
 * ring.c. */
#ifndef GW_POLL_H
#define GW_POLL_H

#include "probe/probe.h"

/* A longer gap between two polls is work or sleep, which the timeline must show. */
enum { GW_FOLD_GAP_TICKS = 1 << 16 };

/* The run's `count` if the site is not among its sites. */
GW_INLINE uint32_t gw_run_index(const struct gw_run *run, uint32_t site)
{
    uint32_t index = 0;
    while (index < run->count && run->sites[index] != site)
        index++;
    return index;
}

GW_INLINE struct gw_call gw_poll_enter(const struct gw_region *region, const void *caller)
{
    struct gw_thread *thread = gw_thread();
    if (GW_UNLIKELY(!thread))
        return (struct gw_call){0};
    struct gw_run *run = &thread->run;
    uint32_t site = gw_site(thread, region, caller), index = gw_run_index(run, site);
    uint64_t start = gw_now();
    bool goes_on =
        run->head == thread->head && !run->polling && start - run->end <= GW_FOLD_GAP_TICKS;
    if (!goes_on || !site || index == run->count || thread->busy) {
        bool written = GW_EMIT(thread, ENTER, site, start, 0);
        run->count = goes_on ? run->count : 0;
        return written ? gw_open(thread, start, site) : (struct gw_call){.start = start};
    }
    run->start = start;
    run->current = index;
    run->polling = true;
    thread->limit = 0;
    return gw_open(thread, start, site);
}

/* Whether the call has left no trace so far. If it fails, what it would write is left out. */
GW_INLINE bool gw_poll_is_silent(const struct gw_call *call)
{
    return call->thread && call->thread->run.polling;
}

GW_INLINE void gw_poll_leave(const struct gw_call *call, uint64_t end, bool failed)
{
    struct gw_thread *thread = call->thread;
    if (GW_UNLIKELY(!thread))
        return;
    struct gw_run *run = &thread->run;
    if (!failed || (!run->polling && gw_probe.modes & GW_MODE_NO_FOLD)) {
        gw_leave(call, end);
        return;
    }
    if (run->polling) {
        thread->busy = true;
        atomic_signal_fence(memory_order_seq_cst);
        run->polling = false;
        struct gw_rec_fold *fold = &run->folds[run->current];
        *fold = (struct gw_rec_fold){fold->calls + 1, fold->inside + end - call->start, end};
        run->end = end;
        gw_ring_show_fold(&thread->ring->folds[run->current], run->head,
                          gw_record_head(GW_REC_FOLD, call->site, run->missed), fold);
        atomic_signal_fence(memory_order_seq_cst);
        thread->busy = false;
    } else if (GW_EMIT(thread, MISS, call->site, end, 0)) {
        if (gw_run_index(run, call->site) == run->count) {
            run->count %= GW_FOLD_SITES;
            run->sites[run->count++] = call->site;
        }
        run->head = thread->head;
        run->missed = run->end = end;
    }
    gw_close(call);
}

#endif
