/* process.h - counters of a process, sampled from outside it */
#ifndef GW_COUNTERS_PROCESS_H
#define GW_COUNTERS_PROCESS_H

#include <sys/types.h>

#include "journal/journal.h"

#define GW_SAMPLE_INTERVAL_NS (100 * GW_NS_PER_MS)

/* X(name, dataset, units, description), in the order of struct gw_sample's values. */
#define GW_COUNTERS(X)                                                                             \
    X(CPU, "cpu_use", "cores", "CPU time of the rank's processes per unit of time")                \
    X(MEMORY, "memory", "bytes", "resident memory of the rank's processes")

#define X(name, dataset, units, description) GW_COUNTER_##name,
enum { GW_COUNTERS(X) GW_COUNTER_COUNT };
#undef X
_Static_assert((int)GW_COUNTER_COUNT == GW_SAMPLE_VALUES, "a sample holds every counter");

struct gw_process_sampler {
    pid_t pid;
    int64_t cpu_ns, wall_ns; /* at the last sample */
};

struct gw_process_sampler gw_process_sampler_start(pid_t pid);

/* Returns false if the process has ended. A value that can't be read is NaN. */
bool gw_process_sample(struct gw_process_sampler *sampler, double values[GW_SAMPLE_VALUES]);

#endif
