/* cluster.h - a simulated cluster whose nodes exchange clock readings along the real tree */
#ifndef TESTS_CLUSTER_H
#define TESTS_CLUSTER_H

#include <math.h>

#include "clock/sync.h"
#include "clock/tree.h"
#include "tests/unit/random.h"
#include "util/map.h"

struct cluster_result {
    int depth, most_children;
    double worst_error, worst_bound; /* ns */
    bool bounds_hold;
};

struct cluster_node {
    double offset, drift, ramp;
    int parent, depth, children;
    gw_fit real;
};

static inline int64_t cluster_clock(const struct cluster_node *node, double ns)
{
    return llround(node->offset + ns * (1 + node->drift + node->ramp * ns / 2));
}

/* Each way takes 2 to 4 microseconds, and now and then a hundred times that. */
static inline struct gw_exchange cluster_exchange(const struct cluster_node *nodes, int i,
                                                  double ns)
{
    double out = random_between(2000, 4000) * (random_below(20) ? 1 : 100),
           back = random_between(2000, 4000);
    return (struct gw_exchange){cluster_clock(&nodes[i], ns + (back - out) / 2),
                                cluster_clock(&nodes[nodes[i].parent], ns), nodes[i].parent + 1,
                                (out + back) / 2 + 1};
}

static inline void cluster_place(struct cluster_node *nodes, int i, struct gw_map *slots)
{
    uint64_t slot = 1, domain = random_below(UINT64_MAX);
    nodes[i] = (struct cluster_node){random_between(1e9, 1e14),
                                     random_between(-1e-4, 1e-4),
                                     random_between(-1e-15, 1e-15),
                                     -1,
                                     0,
                                     0,
                                     {0}};
    for (; gw_map_get(slots, slot) != GW_NONE;
         slot = gw_tree_descend(slot, domain), nodes[i].depth++)
        nodes[i].parent = gw_map_get(slots, slot);
    gw_map_set(slots, slot, i);
    if (i)
        nodes[nodes[i].parent].children++;
}

/* Twenty seconds, with two exchanges a second. */
static inline struct cluster_result cluster_simulate(int count)
{
    enum { EXCHANGES = 40 };
    const double length = 20e9;
    struct cluster_node *nodes = gw_zalloc(count, sizeof *nodes);
    struct gw_clock_log *logs = gw_zalloc(count, sizeof *logs);
    struct gw_exchange *exchanges = gw_zalloc(count, EXCHANGES * sizeof *exchanges);
    struct gw_map slots = {0};
    for (int i = 0; i < count; i++) {
        cluster_place(nodes, i, &slots);
        int64_t begin = cluster_clock(&nodes[i], 0);
        gw_fit_add(&nodes[i].real, begin, 0);
        logs[i] = (struct gw_clock_log){i + 1,
                                        {0, 0, 1},
                                        begin,
                                        cluster_clock(&nodes[i], length),
                                        &nodes[i].real,
                                        exchanges + i * EXCHANGES,
                                        .exchange_count = i ? EXCHANGES : 0};
        for (int k = 0; i && k < EXCHANGES; k++)
            exchanges[i * EXCHANGES + k] =
                cluster_exchange(nodes, i, (k + random_between(0.1, 0.9)) * length / EXCHANGES);
    }
    gw_sync(logs, count);

    struct cluster_result result = {.bounds_hold = true};
    for (int i = 0; i < count; i++) {
        for (int k = 0; k <= 100; k++) {
            double ns = length * k / 100;
            double error = llabs(gw_fit_at(&logs[i].to_global, cluster_clock(&nodes[i], ns)) -
                                 cluster_clock(nodes, ns));
            result.worst_error = fmax(result.worst_error, error);
            result.bounds_hold &= error <= logs[i].error_ns;
        }
        result.worst_bound = fmax(result.worst_bound, logs[i].error_ns);
        result.depth = GW_MAX(result.depth, nodes[i].depth);
        result.most_children = GW_MAX(result.most_children, nodes[i].children);
        free(logs[i].to_global.at);
        free(nodes[i].real.at);
    }
    gw_map_free(&slots);
    free(exchanges);
    free(logs);
    free(nodes);
    return result;
}

#endif
