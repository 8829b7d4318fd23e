/* sampler.h - what every thread of the program and its descendants does, seen from outside
 *
 * A thread of the recorder looks at each in rounds. No signal reaches the program and no code runs
 * in it, so none of its system calls fails and none of its locks matters. */
#ifndef GW_HOST_SAMPLER_H
#define GW_HOST_SAMPLER_H

#include <sys/types.h>

#include "journal/journal.h"

struct gw_sampler;

/* Comes before the process has other threads. With a `period` of 0, the rate follows the cost. The
 * result lasts until the process ends. */
struct gw_sampler *gw_sampler_create(int64_t period);

/* `most_bytes` is about as much as it should add to the journal. One that `is_thrifty` slows down
 * sooner. Without a thread, it does nothing. */
void gw_sampler_start(struct gw_sampler *sampler, uint64_t most_bytes, bool is_thrifty);

/* Samples a process, with all threads and processes that it starts. Never waits for long. */
void gw_sampler_follow(struct gw_sampler *sampler, pid_t pid);

/* Ends the sampling, and waits a while for the last blocks. */
void gw_sampler_finish(struct gw_sampler *sampler);

/* The journal's blocks since the last call. The caller frees `held.at`. */
struct gw_block_writer gw_sampler_take(struct gw_sampler *sampler);

#endif
