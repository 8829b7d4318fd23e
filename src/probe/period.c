/* period.c - --collection-period, with no timer: each call looks at the clock */
#include <stdlib.h>

#include "probe/internal.h"
#include "util/vec.h"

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

/* How long ago the last period ended, or the rank began; -1 within a period. */
static int64_t time_between(void)
{
    uint64_t time = gw_clock_ns(CLOCK_MONOTONIC) - origin;
    for (const struct period *p = periods; p < periods + period_count; p++) {
        uint64_t cycle = p->delay + p->length;
        if (!p->repeat || time / cycle < p->repeat)
            return time % cycle >= p->delay ? -1 : (int64_t)(time % cycle);
        time -= p->repeat * cycle;
    }
    return time;
}

bool gw_in_period(void)
{
    return time_between() < 0;
}

struct gw_thread *gw_thread_in_period(void)
{
    struct gw_thread *thread = gw_thread_always();
    if (!thread || thread->paused)
        return NULL;
    int64_t age = time_between();
    bool between = age >= 0;
    uint32_t ms = between ? GW_MIN(age / GW_NS_PER_MS, GW_ID_MAX >> GW_PAUSE_AGE_SHIFT) : 0;
    if (between != thread->between_periods &&
        GW_EMIT(thread, RECORDING, ms << GW_PAUSE_AGE_SHIFT | GW_KEEPS_ENDS | !between, gw_now(),
                0))
        thread->between_periods = between;
    return between ? NULL : thread;
}
