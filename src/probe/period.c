/* period.c - --collection-period, with no timer: each call looks at the clock */
#include <stdlib.h>

#include "probe/internal.h"

static struct period {
    uint64_t delay, length, repeat;
} periods[GW_MAX_PERIODS];
static size_t period_count;
static uint64_t origin;

void gw_periods_read(void)
{
    char *text = getenv(GW_PERIODS_VARIABLE);
    if (!text)
        return;
    origin = strtoull(text, &text, 10);
    for (struct period *p = periods; *text && p < periods + GW_MAX_PERIODS; p++) {
        p->delay = strtoull(text, &text, 10);
        p->length = strtoull(text, &text, 10);
        p->repeat = strtoull(text, &text, 10);
        period_count += p->length > 0;
    }
    atomic_fetch_or(&gw_probe.off, GW_OFF_PERIODIC);
}

bool gw_in_period(void)
{
    uint64_t time = gw_clock_ns(CLOCK_MONOTONIC) - origin;
    for (const struct period *p = periods; p < periods + period_count; p++) {
        uint64_t cycle = p->delay + p->length;
        if (!p->repeat || time / cycle < p->repeat)
            return time % cycle >= p->delay;
        time -= p->repeat * cycle;
    }
    return false;
}

struct gw_thread *gw_thread_in_period(void)
{
    struct gw_thread *thread = gw_thread_always();
    if (!thread || thread->paused)
        return NULL;
    bool between = !gw_in_period();
    if (between != thread->between_periods &&
        GW_EMIT(thread, RECORDING, GW_BY_PERIOD | !between, gw_now(), 0))
        thread->between_periods = between;
    return between ? NULL : thread;
}
