/* local_clock.c - fitting a journal's clocks to each other */
#include "archive/convert/local_clock.h"

/* REALTIME that moves against the steady clock by more than slewing can has been set. */
#define STEP_NS(span) (100000 + (span) / 1000)

struct gw_local_clock gw_local_clock_of(const struct gw_moment *moments, size_t count)
{
    const struct gw_moment *first = moments, *last = moments + count - 1;
    double rate = count > 1 ? (double)(last->raw - first->raw) / (last->ticks - first->ticks) : 1;
    struct gw_local_clock clock = {
        .scale = {first->ticks, first->raw, rate},
        .span_ticks = last->ticks - first->ticks,
        .ns_per_tick = GW_MIN(GW_MAX(rate, 0) * (UINT64_C(1) << GW_RATE_BITS), 0x1p63),
        .begin = first->raw};
    clock.end = GW_MIN(gw_scale_ns(&clock.scale, last->ticks), GW_TIME_LIMIT);

    int64_t real = first->real;
    for (const struct gw_moment *moment = first; moment <= last; moment++) {
        int64_t local = gw_scale_ns(&clock.scale, moment->ticks);
        if (moment > first) {
            int64_t steady = moment->raw - moment[-1].raw, wall = moment->real - moment[-1].real;
            real += llabs(wall - steady) > STEP_NS(steady) ? steady : wall;
        }
        gw_fit_add(&clock.from_boot, moment->boot, local);
        gw_fit_add(&clock.to_real, local, real);
    }
    gw_fit_thin(&clock.to_real, 1000);
    return clock;
}
