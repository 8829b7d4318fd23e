/* kernel.h - what a thread's system time is for
 *
 * Perf shows an ordinary user nothing of the kernel, and /proc nothing of a thread that runs. But a
 * page fault can be sampled, and a system call leaves its callers on the stack. */
#ifndef GW_HOST_KERNEL_H
#define GW_HOST_KERNEL_H

#include "host/family.h"

/* What the kernel has counted since the last look. */
struct gw_window_counts {
    int64_t ran, system, faults;
};

/* Tells the ledger, or completes the sightings that perf has made in the kernel. */
void gw_kernel_explain(struct gw_family *family, struct gw_kin_thread *thread,
                       struct gw_window_counts counts);

#endif
