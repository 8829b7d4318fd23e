/* local_clock.h - from a journal's clocks to local time: its recorder's steady nanoseconds */
#ifndef GW_LOCAL_CLOCK_H
#define GW_LOCAL_CLOCK_H

#include "clock/fit.h"
#include "clock/source.h"

enum { GW_RATE_BITS = 44 }; /* after the point */

/* A plain value. Its owner frees the two fits. */
struct gw_local_clock {
    struct gw_scale scale;            /* from the probe's ticks */
    uint64_t span_ticks, ns_per_tick; /* the same in fixed point, which is quicker */
    int64_t begin, end;               /* of the journal */
    gw_fit from_boot;                 /* from BOOTTIME, in which GPUs report */
    gw_fit to_real;                   /* to REALTIME, as if nobody had set it meanwhile */
};

/* The moments must rise, and there must be one. */
struct gw_local_clock gw_local_clock_of(const struct gw_moment *moments, size_t count);

/* The result is kept within the journal's span. */
static inline int64_t gw_local_time(const struct gw_local_clock *clock, uint64_t ticks)
{
    int64_t since = ticks - clock->scale.ticks;
    uint64_t within = GW_MIN((uint64_t)GW_MAX(since, 0), clock->span_ticks);
    int64_t ns =
        clock->begin + (int64_t)((unsigned __int128)within * clock->ns_per_tick >> GW_RATE_BITS);
    return GW_MIN(ns, clock->end);
}

/* Nanoseconds, for a sum of lengths. */
static inline uint64_t gw_local_length(const struct gw_local_clock *clock, uint64_t ticks)
{
    return (unsigned __int128)ticks * clock->ns_per_tick >> GW_RATE_BITS;
}

#endif
