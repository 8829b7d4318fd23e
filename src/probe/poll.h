/* poll.h - calls that only ask whether something has happened
 *
 * The first that fails is written as usual, but ends with MISS. While more from the same site fail
 * in quick succession, they only add to the thread's run. Any other record of the thread first
 * writes the run's FOLD, and the ENTER of a poll that is under way: see ring.c. */
#ifndef GW_POLL_H
#define GW_POLL_H

#include "probe/probe.h"

/* A longer gap between two polls is work or sleep, which the timeline must show. */
enum { GW_FOLD_GAP_TICKS = 1 << 16 };

GW_INLINE struct gw_call gw_poll_enter(const struct gw_region *region, const void *caller)
{
    struct gw_thread *thread = gw_thread();
    if (GW_UNLIKELY(!thread))
        return (struct gw_call){0};
    struct gw_run *run = &thread->run;
    uint32_t site = gw_site(thread, region, caller);
    uint64_t start = gw_now();
    if (run->head != thread->head || run->site != site || run->polling || thread->busy || !site ||
        start - run->fold.end > GW_FOLD_GAP_TICKS)
        return (struct gw_call){GW_EMIT(thread, ENTER, site, start, 0) ? thread : NULL, start,
                                site};
    run->start = start;
    run->polling = true;
    thread->limit = 0;
    return (struct gw_call){thread, start, site};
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
    } else if (run->polling) {
        thread->busy = true;
        atomic_signal_fence(memory_order_seq_cst);
        run->polling = false;
        run->fold =
            (struct gw_rec_fold){run->fold.calls + 1, run->fold.inside + end - call->start, end};
        gw_ring_show_fold(thread->ring, run->head, run->missed, &run->fold);
        atomic_signal_fence(memory_order_seq_cst);
        thread->busy = false;
    } else if (GW_EMIT(thread, MISS, call->site, end, 0)) {
        *run =
            (struct gw_run){thread->head, .missed = end, {1, end - call->start, end}, call->site};
    }
}

#endif
