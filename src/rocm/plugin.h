/* plugin.h - what the files of gpuwrap-rocm.so share
 *
 * The HSA runtime loads the plugin, and the plugin replaces functions in the runtime's tables.
 * Locks are taken in this order: a queue's or the copies', then any other. */
#ifndef GW_ROCM_PLUGIN_H
#define GW_ROCM_PLUGIN_H

#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include "gpu/collector.h"
#include "gpu/operation.h"
#include "rocm/bridge.h"

/* ---- load.c ---- */

/* Each function as it was before the plugin changed anything; NULL if the runtime lacks it. */
extern void *gw_hsa_next[GW_SLOT_COUNT];
#define GW_HSA(name) ((__typeof__(name) *)gw_hsa_next[GW_SLOT_##name])
/* For a function that not every release's headers declare; `like` has its type. */
#define GW_HSA_LIKE(like, name) ((__typeof__(like) *)gw_hsa_next[GW_SLOT_##name])

extern struct gw_hsa_habits gw_hsa_habits;
extern const struct gw_sdk *gw_sdk; /* NULL unless the plugin for rocprofiler-sdk is at work */

/* Puts a function in a slot, if the runtime has that slot, and returns what was there. */
void *gw_hook(enum gw_hsa_slot slot, void *function);
#define GW_HOOK(name, function) gw_hook(GW_SLOT_##name, (void *)(function))

/* ---- api.c: tracing the HSA calls themselves ---- */

void gw_api_install(void);

/* ---- device.c ---- */

struct gw_hsa_device {
    hsa_agent_t agent;
    uint32_t id;
    char target[64]; /* such as gfx90a */
    char uuid[64];
    uint64_t place; /* equal in all processes of a node, and for no other GPU */
};

void gw_devices_load(void);
const struct gw_hsa_device *gw_hsa_device_of(hsa_agent_t agent); /* NULL for a CPU */
uint32_t gw_device_id_of_agent(uint64_t agent);
uint32_t gw_device_id_of_ordinal(int ordinal);
uint32_t gw_device_id_of_pool(uint64_t pool); /* or region */

/* The id of the GPU that owns the memory at an address, 0 for the host, or `unknown` if the runtime
 * did not allocate or pin it. */
uint32_t gw_device_id_at(uint64_t address, uint32_t unknown);

/* ---- operation.c: origins and times ---- */

struct gw_hsa_span { /* on HSA's system clock */
    uint64_t start, end;
};

void gw_operations_load(void);

/* For work that the calling thread issues now. */
struct gw_origin gw_origin_now(void);
void gw_operation_count(void); /* adds a copy to what its call has issued */
bool gw_copy_wanted(const struct gw_origin *origin);

uint64_t gw_hsa_ns(uint64_t time);
uint64_t gw_hsa_time(uint64_t ns);

/* Writes an operation that has ended, or with no `span` one that never will be seen to. */
void gw_operation_end(struct gw_rec_gpu *record, const struct gw_hsa_span *span);

static inline int64_t gw_signal_value(hsa_signal_t signal)
{
    return __atomic_load_n(&((const amd_signal_t *)signal.handle)->value, __ATOMIC_ACQUIRE);
}

/* ---- kernel.c: names and registers ---- */

struct gw_kernel {
    uint32_t id;
    uint16_t blit;           /* enum gw_blit */
    uint16_t argument_bytes; /* of a blit */
};

extern _Atomic uint32_t gw_kernel_epoch; /* changes when an address may come to mean another */

void gw_kernels_install(void);
struct gw_kernel gw_kernel_at(const struct gw_hsa_device *device, uint64_t object);

/* ---- The files of queue.h: kernels in flight ---- */

/* These write the records of operations. Each returns true if any remain in flight. */
bool gw_queues_collect(enum gw_collect how);
bool gw_reported_collect(enum gw_collect how);
bool gw_copies_collect(enum gw_collect how);

void gw_queues_install(const struct gw_hsa_root *root);
void gw_queues_tend(void); /* the collector's other work on them */
void gw_queues_unload(void);
void gw_queues_count(struct gw_gpu_call *issuer);
const struct gw_hsa_device *gw_queue_device(const hsa_queue_t *queue);

/* Once this is set, a store to a signal must first be offered to the function. That returns true if
 * the signal was a doorbell that needs care, which it has then rung. */
extern _Atomic bool gw_doorbells_guarded;
bool gw_doorbell_ring_guarded(hsa_signal_t signal);

/* The SDK reports the ends of kernels on this thread, so it must not wait for a report. */
extern GW_TLS bool gw_reports_kernels;

/* See struct gw_bridge. */
void gw_reported_enqueued(const struct gw_reported_kernel *kernel);
void gw_reported_ended(const struct gw_reported_kernel *kernel, uint64_t start_ns, uint64_t end_ns);

/* ---- timer.c ---- */

void gw_timers_load(void);
void gw_timers_tend(void); /* keeps the boards' clocks up to date */
void gw_timers_unload(void);

/* ---- copy.c and batch.c: copies in flight ---- */

/* What the program asked for. An address may be GW_UNKNOWN. */
struct gw_copy_request {
    uint64_t to, from, bytes;
    hsa_agent_t to_agent, from_agent;
};

void gw_copies_install(void);
void gw_batches_install(void);

/* These go around the submission of an operation. The first returns the signal to submit it with,
 * and the second gets that as `used`, and returns `status`. */
hsa_signal_t gw_copy_begin(const struct gw_copy_request *requests, size_t request_count,
                           hsa_signal_t signal);
hsa_status_t gw_copy_end(hsa_status_t status, hsa_signal_t theirs, hsa_signal_t used);

/* See struct gw_bridge. */
uint64_t gw_copy_submitted(void);
void gw_copy_reported(uint64_t copy, uint64_t start_ns, uint64_t end_ns);

/* The program is done with a signal, so a copy that completed it must be read now. */
void gw_copy_release_signal(hsa_signal_t signal);

/* ---- blocking.c ---- */

void gw_blocking_install(void);

/* `start` and `end` are in ticks. */
void gw_copy_by_cpu(const struct gw_origin *origin, const struct gw_transfer *transfer,
                    uint64_t start, uint64_t end);

/* ---- watch.c: what the CPU copies for graphs, for batches and on HIP's workers ---- */

void gw_watch_start(void);
void gw_watch_announce(const struct gw_announcement *announcement);
void gw_watch_collect(enum gw_collect how);

/* ---- signal.c: the program's signals ---- */

void gw_signals_install(void);

/* The signal is about to serve new work. */
void gw_signal_reuse(hsa_signal_t signal);

/* When a signal of ours stands in for the program's, the program must still get the operation's
 * times from its own. `operation` only identifies. */
void gw_signal_expect(hsa_signal_t signal, const void *operation);
void gw_signal_set_times(hsa_signal_t signal, const void *operation, struct gw_hsa_span span);

/* The times that were set for the signal's last use. Returns false if there are none. */
bool gw_signal_times(hsa_signal_t signal, uint64_t *start, uint64_t *end);

/* ---- memory.c ---- */

void gw_memory_install(void);
void gw_memory_managed_allocated(uint64_t address, uint64_t bytes);
void gw_memory_managed_freeing(uint64_t address);
void gw_scratch_install(void);
void gw_scratch_release(const hsa_queue_t *queue);

#endif
