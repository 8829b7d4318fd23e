/* window.h - what --from, --to and --ranks leave of a trace */
#ifndef GW_WINDOW_H
#define GW_WINDOW_H

#include <stdbool.h>

#include "util/vec.h"

struct gw_window {
    int64_t from, to;
    const char *ranks; /* as in util/ranks.h; NULL for all */
};

static inline int64_t gw_clip(const struct gw_window *window, int64_t time)
{
    return GW_MIN(GW_MAX(time, window->from), window->to);
}

/* How much of a span of time lies in the window. */
static inline int64_t gw_clipped(const struct gw_window *window, int64_t from, int64_t to)
{
    return GW_MAX(GW_MIN(to, window->to) - GW_MAX(from, window->from), 0);
}

static inline bool gw_touches(const struct gw_window *window, int64_t from, int64_t to)
{
    return to >= window->from && from <= window->to;
}

#endif
