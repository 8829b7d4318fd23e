/* path.c - compacting the paths, and what they save in trials */
#include "analysis/replay/path.h"

enum { SPARE_NODES = 1 << 14, FORK = 2, SHORT = 8 };

void gw_routes_init(struct gw_routes *routes, const struct gw_window *window,
                    struct gw_trials *trials)
{
    *routes = (struct gw_routes){*window, .trials = trials, .limit = SPARE_NODES};
    GW_PUSH(routes->nodes, {0});
    GW_PUSH(routes->savings, {{0}});
}

void gw_routes_free(struct gw_routes *routes)
{
    GW_FREE_ALL(routes->nodes.at, routes->savings.at, routes->in_use.at);
}

void gw_route_try(struct gw_routes *routes, struct gw_route *route, int64_t to, uint32_t rank,
                  uint32_t activity)
{
    struct gw_savings savings = routes->savings.at[route->node];
    struct gw_span span = {gw_clip(&routes->window, GW_MIN(route->end, to)),
                           gw_clip(&routes->window, to)};
    if (gw_touches(&routes->window, route->end, to) &&
        gw_trials_visit(routes->trials, rank, activity, span, savings.ns))
        route->node = GW_PUSH(routes->savings, savings);
}

uint32_t gw_savings_after(struct gw_routes *routes, uint32_t a, int64_t a_time, uint32_t b,
                          int64_t b_time)
{
    if (a == b)
        return a;
    struct gw_savings both;
    int64_t later = GW_MAX(a_time, b_time);
    for (int i = 0; i < GW_MOST_TRIALS; i++)
        both.ns[i] = GW_MIN(routes->savings.at[a].ns[i] + (later - a_time),
                            routes->savings.at[b].ns[i] + (later - b_time));
    return GW_PUSH(routes->savings, both);
}

static void compact_savings(struct gw_routes *routes)
{
    uint32_t *moved = gw_zalloc(routes->savings.count, sizeof *moved);
    __typeof__(routes->savings) fresh = {0};
    GW_PUSH(fresh, {{0}});
    GW_EACH (route, routes->in_use) {
        uint32_t *node = &(*route)->node;
        if (*node && !moved[*node])
            moved[*node] = GW_PUSH(fresh, routes->savings.at[*node]);
        *node = moved[*node];
    }
    routes->limit = 2 * routes->in_use.count + SPARE_NODES / 4;
    routes->in_use.count = 0;
    GW_FREE_ALL(routes->savings.at, moved);
    routes->savings = fresh;
}

void gw_routes_compact(struct gw_routes *routes)
{
    if (routes->trials) {
        compact_savings(routes);
        return;
    }
    const struct gw_route_node *old = routes->nodes.at;
    size_t count = routes->nodes.count;
    uint8_t *users = gw_zalloc(count, sizeof *users);
    uint32_t *moved = gw_zalloc(count, sizeof *moved);
    users[0] = FORK;
    GW_EACH (route, routes->in_use)
        users[(*route)->node] = FORK;
    for (size_t i = count - 1; i; i--)
        users[old[i].parent] += users[i] && users[old[i].parent] < FORK;

    __typeof__(routes->nodes) fresh = {0};
    GW_PUSH(fresh, {0});
    for (uint32_t end = 1; end < count; end++) {
        if (users[end] < FORK)
            continue;
        uint32_t first = fresh.count, i = end, length = 1;
        /* Summing a short stretch would save less than it costs. */
        for (uint32_t at = old[end].parent; length <= SHORT && users[at] < FORK;
             at = old[at].parent)
            length++;
        bool is_short = length <= SHORT;
        struct gw_map places = {0};
        do {
            uint64_t key = gw_pair(old[i].rank, old[i].activity);
            uint32_t place = is_short ? GW_NONE : gw_map_get(&places, key);
            if (place == GW_NONE) {
                place = fresh.count;
                GW_PUSH(fresh, {place - 1, old[i].rank, old[i].activity, 0});
                if (!is_short)
                    gw_map_set(&places, key, place);
            }
            fresh.at[place].ns += old[i].ns;
            i = old[i].parent;
        } while (users[i] < FORK);
        gw_map_free(&places);
        fresh.at[first].parent = moved[i];
        moved[end] = fresh.count - 1;
    }
    GW_EACH (route, routes->in_use)
        (*route)->node = moved[(*route)->node];
    routes->limit = 2 * fresh.count + 4 * routes->in_use.count + SPARE_NODES;
    routes->in_use.count = 0;
    free(routes->nodes.at);
    routes->nodes = fresh;
    free(users);
    free(moved);
}
