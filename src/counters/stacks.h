/* stacks.h - sampling the call stacks of the program, from outside it
 *
 * The kernel copies a thread's registers and the top of its stack at each interval of its CPU time,
 * and a thread of the recorder unwinds the copies. No signal reaches the program and no code runs
 * in it, so none of its system calls fails and none of its locks matters. */
#ifndef GW_COUNTERS_STACKS_H
#define GW_COUNTERS_STACKS_H

#include <sys/types.h>

#include "journal/journal.h"

struct gw_stacks;

/* Ends the process with a usage error if this machine or build can't sample. The result lasts until
 * the process ends. */
struct gw_stacks *gw_stacks_create(int64_t interval_ns, enum gw_clock_source clock);

/* Samples a process, with all threads and processes that it starts. */
void gw_stacks_follow(struct gw_stacks *stacks, pid_t pid);

/* Adds the samples so far, unless that would mean waiting. With `last`, it waits, and stops. */
void gw_stacks_write(struct gw_stacks *stacks, struct gw_block_writer *journal, bool last);

#endif
