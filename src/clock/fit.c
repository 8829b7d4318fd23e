/* fit.c - maps from one clock to another */
#include "clock/fit.h"

#include <math.h>

static int64_t bounded(int64_t ns)
{
    return GW_MAX(GW_MIN(ns, GW_TIME_LIMIT), -GW_TIME_LIMIT);
}

void gw_fit_add(gw_fit *fit, int64_t from, int64_t to)
{
    struct gw_knot knot = {bounded(from), bounded(to)};
    if (!fit->count || (knot.from > GW_LAST(*fit).from && knot.to > GW_LAST(*fit).to))
        GW_PUSH(*fit, knot);
}

/* The change of the offset per nanosecond. */
static double drift(const struct gw_knot *a, const struct gw_knot *b)
{
    return (double)((b->to - a->to) - (b->from - a->from)) / (double)(b->from - a->from);
}

int64_t gw_fit_at(const gw_fit *fit, int64_t from)
{
    if (!fit->count)
        return from;
    size_t low = 0;
    for (size_t high = fit->count - 1; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (fit->at[middle].from < from)
            low = middle;
        else
            high = middle;
    }
    const struct gw_knot *knot = &fit->at[low];
    int64_t distance = bounded(from) - knot->from;
    double change = fit->count > 1 ? rint(drift(knot, knot + 1) * distance) : 0;
    return bounded(bounded(knot->to + distance) + gw_time_bounded(change));
}

gw_fit gw_fit_inverse(const gw_fit *fit)
{
    gw_fit inverse = {0};
    GW_EACH (knot, *fit)
        gw_fit_add(&inverse, knot->to, knot->from);
    return inverse;
}

void gw_fit_follow(gw_fit *fit, const gw_fit *then)
{
    gw_fit inverse = gw_fit_inverse(fit), both = {0};
    size_t next = 0;
    GW_EACH (knot, *fit) {
        for (; next < then->count && then->at[next].from < knot->to; next++) {
            int64_t from = gw_fit_at(&inverse, then->at[next].from);
            if (both.count && from < knot->from - 2)
                gw_fit_add(&both, from, then->at[next].to);
        }
        gw_fit_add(&both, knot->from, gw_fit_at(then, knot->to));
    }
    free(inverse.at);
    free(fit->at);
    *fit = both;
}

void gw_fit_thin(gw_fit *fit, double tolerance)
{
    if (fit->count < 3)
        return;
    /* A line from the last kept knot suits all knots since if its drift is within these. */
    double least = -INFINITY, most = INFINITY;
    size_t kept = 1;
    for (size_t i = 1; i + 1 < fit->count; i++) {
        const struct gw_knot *anchor = &fit->at[kept - 1], *knot = &fit->at[i];
        double slack = tolerance / (double)(knot->from - anchor->from);
        least = fmax(least, drift(anchor, knot) - slack);
        most = fmin(most, drift(anchor, knot) + slack);
        double next = drift(anchor, knot + 1);
        if (next < least || next > most) {
            fit->at[kept++] = *knot;
            least = -INFINITY;
            most = INFINITY;
        }
    }
    fit->at[kept] = GW_LAST(*fit);
    fit->count = kept + 1;
}
