/* sync.c - putting all recorders on one clock
 *
 * A domain's time is the local time of its longest-running recorder; the others' follow from it by
 * a straight line, since all count the same ticks. Global time is that of the reference domain. */
#include "clock/sync.h"

#include <math.h>

#include "util/map.h"

#define MAX_DRIFT 200e-6 /* between two crystals, where no exchange measures it */
#define SLOPE_SPAN_NS (10 * GW_NS_PER_S)
#define RECENT_SPAN_NS (GW_NS_PER_S / 20)
enum { MANY_KNOTS = 256 };

struct domain {
    const struct gw_clock_log *longest, *leader;
    int64_t begin, end; /* domain time */
    struct domain *parent;
    size_t followers;
    gw_fit to_global;
    enum gw_sync_method method;
    double error;
    bool placed;
};

struct point {
    int64_t own, parent, error;
};
typedef GW_VEC(struct point) point_list;

static int64_t rescale(const struct gw_scale *from, const struct gw_scale *to, int64_t ns)
{
    double ticks = (double)(ns - from->ns) / from->ns_per_tick + (int64_t)(from->ticks - to->ticks);
    return to->ns + gw_time_bounded(rint(ticks * to->ns_per_tick));
}

static int compare_errors(const void *a, const void *b)
{
    return GW_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint64_t median_error(const struct gw_clock_log *log)
{
    GW_VEC(uint64_t) errors = {0};
    for (size_t i = 0; i < log->exchange_count; i++)
        GW_PUSH(errors, log->exchanges[i].error_ns);
    GW_SORT(errors, compare_errors);
    uint64_t median = errors.count ? errors.at[(errors.count - 1) / 2] : 0;
    free(errors.at);
    return median;
}

static double rate_between(const struct point *a, const struct point *b)
{
    return (double)(b->parent - a->parent) / (double)(b->own - a->own);
}

/* A point at `own`, beyond the point `edge`; `step` leads inwards over the `count` points. */
static struct point extrapolate(const struct point *edge, int step, size_t count, int64_t own)
{
    const struct point *far = edge, *near = edge;
    while (--count && llabs(far->own - edge->own) < SLOPE_SPAN_NS) {
        far += step;
        if (llabs(near->own - edge->own) < RECENT_SPAN_NS)
            near = far;
    }
    double distance = own - edge->own, rate = 1, doubt = MAX_DRIFT;
    if ((double)(far->error + edge->error) < MAX_DRIFT * llabs(far->own - edge->own)) {
        /* The drift is taken from the long span, and doubted by how far the latest differs. */
        rate = rate_between(edge, far);
        doubt = (double)(far->error + edge->error) / llabs(far->own - edge->own) +
                2 * fabs(rate_between(edge, near) - rate);
    }
    return (struct point){own, edge->parent + gw_time_bounded(rate * distance),
                          gw_time_bounded(edge->error + doubt * fabs(distance))};
}

/* How far a drift that changes may take the clock from the straight lines beside a point. */
static double bend_at(const struct point *point)
{
    const struct point *before = point - 1, *after = point + 1;
    double left = point->own - before->own, right = after->own - point->own;
    double off_line =
        fabs((double)(point->parent - before->parent) - rate_between(before, after) * left);
    return off_line * fmin(fmax(fmax(left, right) / fmin(left, right) / 4, 1), 4);
}

static void place_by_exchanges(struct domain *d)
{
    const struct gw_clock_log *leader = d->leader;
    uint64_t median = median_error(leader);
    point_list points = {0};
    for (const struct gw_exchange *x = leader->exchanges;
         x < leader->exchanges + leader->exchange_count; x++) {
        struct point point = {gw_scale_ns(&d->longest->scale, x->ticks),
                              gw_scale_ns(&d->parent->longest->scale, x->parent_ticks),
                              x->error_ns};
        /* A burst in which even the fastest trip was slow says less than its neighbours. */
        if (x->error_ns <= median + median / 2 &&
            (!points.count || point.own > GW_LAST(points).own))
            GW_PUSH(points, point);
    }
    if (!points.at)
        return;
    struct point first = extrapolate(points.at, 1, points.count, GW_MIN(d->begin, points.at->own));
    struct point last =
        extrapolate(&GW_LAST(points), -1, points.count, GW_MAX(d->end, GW_LAST(points).own));

    double error = fmax(first.error, last.error);
    for (size_t i = 1; i + 1 < points.count; i++)
        error = fmax(error, points.at[i].error + bend_at(&points.at[i]));
    gw_fit_add(&d->to_global, first.own, gw_fit_at(&d->parent->to_global, first.parent));
    GW_PUSH(points, last);
    GW_EACH (point, points) {
        gw_fit_add(&d->to_global, point->own, gw_fit_at(&d->parent->to_global, point->parent));
        error = fmax(error, point->error);
    }
    if (d->to_global.count > MANY_KNOTS) {
        gw_fit_thin(&d->to_global, median / 4.0);
        error += median / 4.0;
    }
    d->method = GW_MAX(d->parent->method, GW_SYNC_EXCHANGE);
    d->error = error + d->parent->error;
    free(points.at);
}

static void place_by_realtime(struct domain *d, const struct domain *reference)
{
    gw_fit from_real = gw_fit_inverse(reference->longest->real);
    GW_EACH (knot, *d->longest->real)
        gw_fit_add(&d->to_global, knot->from, gw_fit_at(&from_real, knot->to));
    d->method = GW_SYNC_REALTIME;
    free(from_real.at);
}

static void place(struct domain *d, const struct domain *reference)
{
    if (d->placed)
        return;
    d->placed = true;
    if (d->parent) {
        place(d->parent, reference);
        place_by_exchanges(d);
    } else if (d != reference) {
        place_by_realtime(d, reference);
    }
}

static struct domain *root_of(struct domain *d)
{
    while (d->parent)
        d = d->parent;
    return d;
}

static void fit_log(struct gw_clock_log *log, const struct domain *d)
{
    const struct gw_scale *own = &log->scale, *shared = &d->longest->scale;
    gw_fit_add(&log->to_global, log->begin,
               gw_fit_at(&d->to_global, rescale(own, shared, log->begin)));
    GW_EACH (knot, d->to_global) {
        int64_t local = rescale(shared, own, knot->from);
        if (local < log->end - 1000)
            gw_fit_add(&log->to_global, local, knot->to);
    }
    gw_fit_add(&log->to_global, log->end, gw_fit_at(&d->to_global, rescale(own, shared, log->end)));
    /* OTF2's readers ignore a lone ClockOffset. */
    if (log->to_global.count == 1)
        gw_fit_add(&log->to_global, log->begin + 1, log->to_global.at->to + 1);
    log->method = d->method;
    log->error_ns = d->method == GW_SYNC_REALTIME ? -1 : gw_time_bounded(ceil(d->error));
}

int64_t gw_sync(struct gw_clock_log *logs, size_t count)
{
    struct domain *domains = gw_zalloc(count, sizeof *domains);
    struct gw_map index = {0};
    for (struct gw_clock_log *log = logs; log < logs + count; log++) {
        if (gw_map_get(&index, log->domain) == GW_NONE) {
            domains[index.count] = (struct domain){log, .begin = INT64_MAX, .end = INT64_MIN};
            gw_map_set(&index, log->domain, index.count);
        }
        struct domain *d = &domains[gw_map_get(&index, log->domain)];
        if (log->end - log->begin > d->longest->end - d->longest->begin)
            d->longest = log;
        if (log->exchange_count > (d->leader ? d->leader->exchange_count : 0))
            d->leader = log;
    }
    for (struct gw_clock_log *log = logs; log < logs + count; log++) {
        struct domain *d = &domains[gw_map_get(&index, log->domain)];
        d->begin = GW_MIN(d->begin, rescale(&log->scale, &d->longest->scale, log->begin));
        d->end = GW_MAX(d->end, rescale(&log->scale, &d->longest->scale, log->end));
        uint32_t parent =
            log == d->leader ? gw_map_get(&index, log->exchanges->parent_domain) : GW_NONE;
        if (parent != GW_NONE && root_of(&domains[parent]) != d)
            d->parent = &domains[parent];
    }

    /* The reference is the root of the largest tree. */
    struct domain *reference = root_of(domains);
    for (struct domain *d = domains; d < domains + index.count; d++)
        if (++root_of(d)->followers > reference->followers)
            reference = root_of(d);
    for (struct gw_clock_log *log = logs; log < logs + count; log++) {
        struct domain *d = &domains[gw_map_get(&index, log->domain)];
        place(d, reference);
        fit_log(log, d);
    }

    const struct gw_knot *origin = reference->longest->real->at;
    for (struct domain *d = domains; d < domains + index.count; d++)
        free(d->to_global.at);
    free(domains);
    gw_map_free(&index);
    return origin->to - origin->from;
}
