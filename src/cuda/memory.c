/* memory.c - allocations, as the driver makes them for the runtime and for the program */
#include "cuda/plugin.h"
#include "gpu/allocations.h"

/* X(function, kind, key, bytes), where `p` points to its arguments. */
#define ALLOCATORS(X)                                                                              \
    X(cuMemAlloc_v2, DEVICE, *p->dptr, p->bytesize)                                                \
    X(cuMemAllocPitch_v2, DEVICE, *p->dptr, p->Height * * p->pPitch)                               \
    X(cuMemAllocAsync, DEVICE, *p->dptr, p->bytesize)                                              \
    X(cuMemAllocAsync_ptsz, DEVICE, *p->dptr, p->bytesize)                                         \
    X(cuMemAllocFromPoolAsync, DEVICE, *p->dptr, p->bytesize)                                      \
    X(cuMemAllocFromPoolAsync_ptsz, DEVICE, *p->dptr, p->bytesize)                                 \
    X(cuMemCreate, DEVICE, *p->handle | GW_NO_ADDRESS, p->size)                                    \
    X(cuMemAllocManaged, MANAGED, *p->dptr, p->bytesize)                                           \
    X(cuMemAllocHost_v2, HOST, (uintptr_t)*p->pp, p->bytesize)                                     \
    X(cuMemHostAlloc, HOST, (uintptr_t)*p->pp, p->bytesize)

/* X(function, key) */
#define RELEASERS(X)                                                                               \
    X(cuMemFree_v2, p->dptr)                                                                       \
    X(cuMemFreeAsync, p->dptr)                                                                     \
    X(cuMemFreeAsync_ptsz, p->dptr)                                                                \
    X(cuMemRelease, p->handle | GW_NO_ADDRESS)                                                     \
    X(cuMemFreeHost, (uintptr_t)p->p)

void gw_memory_enable(void)
{
#define X(function, ...) CUPTI_DRIVER_TRACE_CBID_##function,
    static const CUpti_CallbackId ids[] = {ALLOCATORS(X) RELEASERS(X)};
#undef X
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++)
        gw_subscriber_enable(CUPTI_CB_DOMAIN_DRIVER_API, ids[i]);
}

static void allocated(const CUpti_CallbackData *data, enum gw_memory_kind kind, uint64_t key,
                      uint64_t bytes)
{
    uint32_t device = kind == GW_MEMORY_DEVICE ? gw_cuda_device_of(data->context) : 0;
    gw_allocated(key, bytes, device, kind);
}

void gw_memory_take(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    bool entering = data->callbackSite == CUPTI_API_ENTER;
    if (!(gw_domains() & GW_DOMAIN_ALLOCATION) ||
        (!entering && *(const CUresult *)data->functionReturnValue))
        return;
#define X(function, kind, key, bytes)                                                              \
    if (id == CUPTI_DRIVER_TRACE_CBID_##function && !entering) {                                   \
        const function##_params *p = data->functionParams;                                         \
        allocated(data, GW_MEMORY_##kind, key, bytes);                                             \
    }
    ALLOCATORS(X)
#undef X
#define X(function, key)                                                                           \
    if (id == CUPTI_DRIVER_TRACE_CBID_##function && entering) {                                    \
        const function##_params *p = data->functionParams;                                         \
        gw_freeing(key, false);                                                                    \
    }
    RELEASERS(X)
#undef X
}
