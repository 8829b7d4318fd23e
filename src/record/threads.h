/* threads.h - what the kernel has counted of a thread
 *
 * Journals store the figures in this order, and archives under these names: only append. */
#ifndef GW_RECORD_THREADS_H
#define GW_RECORD_THREADS_H

#include <stdint.h>

/* X(name, units) */
#define GW_THREAD_FIGURES(X)                                                                       \
    X(tid, "id")                                                                                   \
    X(pid, "id")                                                                                   \
    X(parent, "id")       /* of the process */                                                     \
    X(is_ours, "boolean") /* gpuwrap has started it, and does not sample it */                     \
    X(begin_ns, "ns")                                                                              \
    X(end_ns, "ns")                                                                                \
    X(user_ns, "ns")                                                                               \
    X(system_ns, "ns")                                                                             \
    X(ready_ns, "ns") /* waiting for a core */                                                     \
    X(minor_faults, "count")                                                                       \
    X(major_faults, "count")                                                                       \
    X(switches, "count") /* onto a core */                                                         \
    X(read_bytes, "bytes")                                                                         \
    X(written_bytes, "bytes")                                                                      \
    X(read_calls, "count")                                                                         \
    X(write_calls, "count")                                                                        \
    X(disk_read_bytes, "bytes")                                                                    \
    X(disk_written_bytes, "bytes")

#define GW_THREAD_FIELD(name, units) int64_t name;

/* Each stage has its own texts, and its own clock: BOOTTIME in a journal. */
struct gw_thread_totals {
    uint32_t name, affinity;
    GW_THREAD_FIGURES(GW_THREAD_FIELD)
};

/* The name of every thread that gpuwrap starts in a program. */
#define GW_OUR_THREAD "gpuwrap"

#endif
