/* clock-scale.c - how the clock exchange's load and error grow with the number of nodes */
#include <stdio.h>

#include "tests/unit/cluster.h"

int main(void)
{
    bool bounds_hold = true;
    puts("simulated nodes  depth  most children  worst error  stated bound");
    for (int nodes = 10; nodes <= 10000; nodes *= 10) {
        struct cluster_result r = cluster_simulate(nodes);
        printf("%15d  %5d  %13d  %8.1f us  %9.1f us\n", nodes, r.depth, r.most_children,
               r.worst_error / 1000, r.worst_bound / 1000);
        bounds_hold &= r.bounds_hold;
    }
    return !bounds_hold;
}
