/* plugin.h - what the files of gpuwrap-cuda.so share
 *
 * The driver loads the plugin in cuInit. CUPTI then calls it back on the program's threads, around
 * each chosen call, and later hands it buffers of finished operations. */
#ifndef GW_CUDA_PLUGIN_H
#define GW_CUDA_PLUGIN_H

#include "cuda/library.h"
#include "gpu/collector.h"
#include "gpu/operation.h"

/* Fetches a line that another processor has had, ready for writing. */
static inline void gw_prefetch_to_write(const void *address)
{
#ifdef __x86_64__ /* the compiler would use an instruction that fetches for reading */
    __asm__("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* ---- load.c ---- */

/* False before CUDA starts, and in a forked child, which must touch nothing of its parent's. */
extern _Atomic bool gw_cuda_running;

/* Set while the plugin itself calls CUDA, which must then go unseen. */
extern __thread bool gw_cuda_inside;

/* ---- calls.c: the runtime's and the driver's calls ---- */

bool gw_calls_enable(CUpti_SubscriberHandle subscriber);
void gw_calls_take(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const CUpti_CallbackData *data);
void gw_calls_captured(void); /* the open call adds to a graph, and runs nothing */

/* ---- origins.c: calls, kept by CUPTI's correlation id until their operations are known ---- */

struct gw_cuda_origin {
    _Alignas(64) _Atomic uint32_t id;
    _Atomic uint8_t used; /* its operations have been seen, so it is the first to be replaced */
    bool muted;
    uint32_t thread, label;
    uint32_t dispatch; /* 0 unless the kernel has counters */
    uint64_t launch, correlation;
    struct gw_waiter *_Atomic waiter;
};

bool gw_origins_start(void);
struct gw_cuda_origin *gw_origin_keep(uint32_t id, const struct gw_origin *origin);
struct gw_cuda_origin *gw_origin_find(uint32_t id); /* NULL if it is unknown */

/* ---- activity.c: buffers of kernels, copies and fills; operations.c: their records ---- */

CUptiResult gw_activity_start(void);
bool gw_activity_collect(enum gw_collect how);
void gw_activity_expect(bool is_kernel); /* this thread is about to cause a record */

/* Both are called by one thread at a time. */
bool gw_operation_has_ended(const CUpti_Activity *activity);
void gw_operation_take(const CUpti_Activity *activity);

/* ---- objects.c: gpuwrap's ids for CUPTI's ---- */

uint32_t gw_cuda_device(uint32_t ordinal);
uint32_t gw_cuda_device_of(CUcontext context);
int32_t gw_cuda_stream(uint32_t cupti_id);
void gw_cuda_context_created(CUcontext context);
void gw_cuda_name_stream(CUstream stream, const char *name);

/* `registers` is per thread, or -1. */
uint32_t gw_cuda_kernel(const char *symbol, int32_t registers);

/* ---- memory.c ---- */

void gw_memory_enable(CUpti_SubscriberHandle subscriber);
void gw_memory_take(CUpti_CallbackId id, const CUpti_CallbackData *data);

#endif
