/* bridge.h - what the HSA plugin offers to the plugin for rocprofiler-sdk
 *
 * Where the SDK runs, it has the queues and takes the kernels' signals. But it tells neither
 * which call issued a kernel on a shared queue, nor a kernel's arguments. So the SDK's plugin
 * passes what it hears to the HSA plugin, which adds the rest and writes the same records as ever.
 */
#ifndef GW_ROCM_BRIDGE_H
#define GW_ROCM_BRIDGE_H

#include "rocm/table.h"

#define GW_HSA_PLUGIN_FILE "gpuwrap-rocm.so"
#define GW_SDK_PLUGIN_FILE "gpuwrap-rocm-sdk.so"

struct gw_reported_kernel {
    uint64_t queue;    /* the id in its hsa_queue_t */
    uint64_t dispatch; /* the SDK's number for it */
    uint32_t workgroup[3], grid[3];
};

enum gw_work { GW_KERNELS, GW_COPIES, GW_WORK_KINDS };

/* What the SDK's plugin offers in return. It asks the SDK for reports only while another client
 * may want them too, since the HSA plugin can otherwise time the work itself, and at less cost. */
struct gw_sdk {
    bool (*reports)(enum gw_work work); /* from now on; to be asked before each submission */
    void (*insist)(enum gw_work work);  /* for good: the HSA plugin can't time such work */
    void (*learn)(bool at_work);        /* whether another client is seen to trace kernels */
    void (*rest)(void);                 /* ends the reports, if the others are idle again */
};

/* Times are CLOCK_BOOTTIME nanoseconds. */
struct gw_bridge {
    bool (*is_tracing)(void); /* the runtime is up, so it is too late for the SDK to take over */
    void (*load)(const struct gw_hsa_root *tables, const struct gw_sdk *sdk);
    void (*finish)(void); /* the SDK will report no more */

    /* In the order of a queue's packets, before the GPU gets them. */
    void (*kernel_enqueued)(const struct gw_reported_kernel *kernel);
    void (*kernel_ended)(const struct gw_reported_kernel *kernel, uint64_t start, uint64_t end);

    /* Identifies the copy that this thread is submitting; 0 if it is not traced. */
    uint64_t (*copy_submitted)(void);
    void (*copy_ended)(uint64_t copy, uint64_t start, uint64_t end);
};

#endif
