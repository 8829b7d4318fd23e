/* stacks_absent.c - what stands in for stacks.c where there is no libdw to unwind with */
#include "counters/stacks.h"

struct gw_stacks *gw_stacks_create(int64_t interval_ns, enum gw_clock_source clock)
{
    (void)interval_ns, (void)clock;
    gw_usage_error("--sample: this gpuwrap was built without libdw");
}

void gw_stacks_follow(struct gw_stacks *stacks, pid_t pid)
{
    (void)stacks, (void)pid;
}

void gw_stacks_write(struct gw_stacks *stacks, struct gw_block_writer *journal, bool last)
{
    (void)stacks, (void)journal, (void)last;
}
