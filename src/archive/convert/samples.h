/* samples.h - what the recorder has sampled: counters, and call stacks. Both come last. */
#ifndef GW_CONVERT_SAMPLES_H
#define GW_CONVERT_SAMPLES_H

#include "archive/convert/builder.h"
#include "archive/convert/grid.h"
#include "archive/convert/processes.h"

struct gw_sampled {
    struct gw_builder *builder;
    struct gw_journal *journal;
    const struct gw_local_clock *clock;
    const struct gw_process_list *processes;
};

/* One series on the grid for each rank, the node and each GPU. */
void gw_sampled_counters(const struct gw_sampled *in, struct gw_grid *grid);

/* A location for the samples of each rank, and the tables of functions, states and threads. */
void gw_sampled_stacks(const struct gw_sampled *in, const struct gw_grid *grid);

#endif
