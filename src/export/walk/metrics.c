/* metrics.c - samples of any mode, as values that hold from one time to another */
#include <math.h>

#include "export/walk/walker.h"

static const struct gw_trace_member *member_of(const struct gw_walker *w, uint32_t series)
{
    const struct gw_curve *is = gw_interned(&w->source->series, series);
    return &w->source->trace->members.at[is->member];
}

static void hand_on(const struct gw_walker *w, uint32_t series, int64_t from, int64_t to,
                    double value)
{
    const struct gw_window *window = &w->source->window;
    if (isfinite(value) && to >= window->from && from <= window->to)
        w->sink->counter(w->sink->self, series, GW_MAX(from, window->from), GW_MIN(to, window->to),
                         value);
}

static void follow(const struct gw_walker *w, struct gw_walk_sample *last, int64_t time,
                   double value)
{
    OTF2_MetricMode mode = member_of(w, last->series)->mode,
                    timing = mode & OTF2_METRIC_TIMING_MASK;
    double held = timing == OTF2_METRIC_TIMING_LAST ? value : last->value;
    if ((mode & OTF2_METRIC_VALUE_MASK) == OTF2_METRIC_VALUE_ACCUMULATED) {
        if (time == last->time)
            return;
        if (timing == OTF2_METRIC_TIMING_START || timing == OTF2_METRIC_TIMING_POINT)
            held = value - last->value;
        held *= 1e9 / (time - last->time);
    }
    hand_on(w, last->series, last->time, time, held);
    last->time = time;
    last->value = value;
}

void gw_walk_metric(struct gw_walker *w, struct gw_walk_lane *lane, const struct gw_event *event)
{
    for (const struct gw_value *it = event->values; it < event->values + event->value_count; it++) {
        double value = gw_value_number(it) * w->source->trace->members.at[it->key].scale;
        uint32_t index = gw_map_get(&lane->sample_of, gw_pair(event->subject, it->key));
        if (index != GW_NONE) {
            follow(w, &lane->samples.at[index], event->time, value);
            continue;
        }
        uint32_t series =
            GW_INTERN(&w->source->series, struct gw_curve, lane->location, event->subject, it->key);
        gw_map_set(&lane->sample_of, gw_pair(event->subject, it->key),
                   GW_PUSH(lane->samples, {series, event->time, value}));
    }
}

void gw_walk_end_metrics(struct gw_walker *w, struct gw_walk_lane *lane)
{
    GW_EACH (last, lane->samples) {
        OTF2_MetricMode mode = member_of(w, last->series)->mode,
                        timing = mode & OTF2_METRIC_TIMING_MASK;
        int64_t end = timing == OTF2_METRIC_TIMING_NEXT ? w->source->trace->length : 0;
        if ((mode & OTF2_METRIC_VALUE_MASK) != OTF2_METRIC_VALUE_ACCUMULATED &&
            timing != OTF2_METRIC_TIMING_LAST)
            hand_on(w, last->series, last->time, GW_MAX(end, last->time), last->value);
    }
    free(lane->samples.at);
    gw_map_free(&lane->sample_of);
}
