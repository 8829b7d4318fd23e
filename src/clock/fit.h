/* fit.h - maps from one clock to another */
#ifndef GW_FIT_H
#define GW_FIT_H

#include <stdint.h>

#include "util/vec.h"

/* Ticks to a recorder's local nanoseconds: a straight line, so that the merge can undo it. */
struct gw_scale {
    uint64_t ticks;
    int64_t ns;
    double ns_per_tick;
};

/* No clock reads beyond this, and sums of a few readings fit 64 bits. */
#define GW_TIME_LIMIT (INT64_C(1) << 61)

static inline int64_t gw_time_bounded(double ns)
{
    return ns > GW_TIME_LIMIT ? GW_TIME_LIMIT : ns > -GW_TIME_LIMIT ? (int64_t)ns : -GW_TIME_LIMIT;
}

static inline int64_t gw_scale_ns(const struct gw_scale *scale, uint64_t ticks)
{
    return scale->ns + gw_time_bounded((int64_t)(ticks - scale->ticks) * scale->ns_per_tick);
}

/* A piecewise-linear map of nanoseconds, whose end pieces go on for ever. */
struct gw_knot {
    int64_t from, to;
};
typedef GW_VEC(struct gw_knot) gw_fit;

/* Appends a knot, unless it would not rise in both coordinates. */
void gw_fit_add(gw_fit *fit, int64_t from, int64_t to);

/* Rounds as OTF2's readers do. One knot is a plain offset, and none is the identity. */
int64_t gw_fit_at(const gw_fit *fit, int64_t from);

/* The caller frees the result. */
gw_fit gw_fit_inverse(const gw_fit *fit);

/* Makes `fit`, between its end knots, what it was followed by `then`. */
void gw_fit_follow(gw_fit *fit, const gw_fit *then);

/* Removes knots, moving the line by at most `tolerance` at any of them. */
void gw_fit_thin(gw_fit *fit, double tolerance);

#endif
