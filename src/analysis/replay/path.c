/* path.c - compacting the paths */
#include "analysis/replay/path.h"

enum { SPARE_NODES = 1 << 14, FORK = 2, SHORT = 8 };

void gw_routes_init(struct gw_routes *routes, const struct gw_window *window)
{
    *routes = (struct gw_routes){*window, .limit = SPARE_NODES};
    GW_PUSH(routes->nodes, {0});
}

void gw_routes_free(struct gw_routes *routes)
{
    free(routes->nodes.at);
    free(routes->in_use.at);
}

void gw_routes_compact(struct gw_routes *routes)
{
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
