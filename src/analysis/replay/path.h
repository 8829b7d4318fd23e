/* path.h - the longest chain of work that leads to each point of a job
 *
 * A path is a value. Extending one leaves it as it was, so copies are free and share their past.
 * Now and then, what no path leads through any more is dropped, and each stretch without a fork is
 * summed by activity. So memory follows the number of paths, and not their length. */
#ifndef GW_PATH_H
#define GW_PATH_H

#include "analysis/study.h"

struct gw_route {
    int64_t end;
    uint32_t node; /* 0 for none */
};

struct gw_route_node {
    uint32_t parent, rank, activity;
    int64_t ns;
};

struct gw_routes {
    struct gw_window window;
    GW_VEC(struct gw_route_node) nodes;
    size_t limit;                     /* of nodes, before the next compaction */
    GW_VEC(struct gw_route *) in_use; /* filled by the caller for a compaction */
};

void gw_routes_init(struct gw_routes *routes, const struct gw_window *window);
void gw_routes_free(struct gw_routes *routes);

/* Time with the activity GW_NONE counts for nothing. */
static inline void gw_route_extend(struct gw_routes *routes, struct gw_route *route, int64_t to,
                                   uint32_t rank, uint32_t activity)
{
    int64_t ns = gw_clipped(&routes->window, route->end, to);
    route->end = GW_MAX(route->end, to);
    if (ns && activity != GW_NONE)
        route->node = GW_PUSH(routes->nodes, {route->node, rank, activity, ns});
}

static inline void gw_route_keep(struct gw_routes *routes, struct gw_route *route)
{
    GW_PUSH(routes->in_use, route);
}

/* Every path that was not kept since the last call becomes invalid. */
void gw_routes_compact(struct gw_routes *routes);

#endif
