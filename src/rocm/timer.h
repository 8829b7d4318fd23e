/* timer.h - completion signals of ours, into which a GPU stamps a kernel's times */
#ifndef GW_ROCM_TIMER_H
#define GW_ROCM_TIMER_H

#include "gpu/board.h"
#include "rocm/plugin.h"

struct gw_timer {
    hsa_signal_t signal;        /* for a packet; the runtime's functions may not know it */
    struct gw_stamps *stamps;   /* the signal, as the host sees it */
    struct gw_board_slot *slot; /* for the kernel's record */
};

/* Returns false if memory has run out. With `for_tools`, other tools may handle the signal. */
bool gw_timer_take(struct gw_timer *timer, const struct gw_hsa_device *device, bool for_tools);
void gw_timer_give_back(const struct gw_timer *timer);

static inline void gw_timer_arm(const struct gw_timer *timer)
{
    timer->stamps->start = timer->stamps->end = 0;
    atomic_store_explicit(&timer->stamps->pending, 1, memory_order_relaxed);
}

/* The GPU and the recorder use this memory too, so it is seldom in this core's cache. */
static inline void gw_timer_prefetch(const struct gw_timer *timer)
{
    enum { CACHE_LINE = 64 };
    __builtin_prefetch(timer->stamps, 1);
    for (size_t at = sizeof timer->slot->stamps; at < sizeof *timer->slot; at += CACHE_LINE)
        __builtin_prefetch((const char *)timer->slot + at, 1);
}

static inline bool gw_timer_has_ended(const struct gw_timer *timer)
{
    return atomic_load_explicit(&timer->stamps->pending, memory_order_acquire) == 0;
}

/* Zeros if the GPU gave no times. */
struct gw_hsa_span gw_timer_read(const struct gw_timer *timer, const struct gw_hsa_device *device);

#endif
