/* counters.c - the counters that every trace has, and when they are read */
#include "journal/counters.h"

#include <math.h>

const struct gw_counter_info gw_counters[] = {
#define X(id, name, scope, kind, units, description)                                               \
    {name, units, description, GW_SCOPE_##scope, GW_##kind},
    GW_COUNTERS(X)
#undef X
};

struct gw_counter_span gw_counters_of(enum gw_counter_scope scope)
{
    struct gw_counter_span span = {0};
    for (int i = GW_COUNTER_COUNT; i--;)
        if (gw_counters[i].scope == scope)
            span = (struct gw_counter_span){i, span.count + 1};
    return span;
}

int64_t gw_counter_step(int64_t interval, int64_t span)
{
    while (interval && span / interval >= GW_MOST_SAMPLES)
        interval *= 2;
    return interval;
}

int64_t gw_schedule_step(const struct gw_schedule *schedule)
{
    return gw_counter_step(schedule->interval, gw_clock_ns(CLOCK_MONOTONIC) - schedule->start);
}

struct gw_sample gw_sample_empty(enum gw_counter_scope scope, uint64_t ticks)
{
    struct gw_sample sample = {.ticks = ticks, .scope = scope};
    for (int i = 0; i < GW_SAMPLE_VALUES; i++)
        sample.values[i] = NAN;
    return sample;
}
