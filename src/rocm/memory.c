/* memory.c - allocations, as the runtime makes them for HIP, for the program and for scratch */
#include "rocm/plugin.h"

#include "gpu/allocations.h"

/* ---- Pools and regions ---- */

static void allocated_in(uint64_t pool, uint64_t key, uint64_t bytes)
{
    uint32_t device = gw_device_id_of_pool(pool);
    gw_allocated(key, bytes, device, device ? GW_MEMORY_DEVICE : GW_MEMORY_HOST);
}

static hsa_status_t pool_allocate(hsa_amd_memory_pool_t pool, size_t bytes, uint32_t flags,
                                  void **address)
{
    hsa_status_t status = GW_HSA(hsa_amd_memory_pool_allocate)(pool, bytes, flags, address);
    /* Without the driver's shared virtual memory, managed memory comes from the host's pool. It is
     * recorded when HIP's call returns. */
    const struct gw_gpu_call *issuer = gw_gpu_issuer();
    if (status == HSA_STATUS_SUCCESS && !(issuer && issuer->managed_bytes == bytes))
        allocated_in(pool.handle, (uintptr_t)*address, bytes);
    return status;
}

static hsa_status_t region_allocate(hsa_region_t region, size_t bytes, void **address)
{
    hsa_status_t status = GW_HSA(hsa_memory_allocate)(region, bytes, address);
    if (status == HSA_STATUS_SUCCESS)
        allocated_in(region.handle, (uintptr_t)*address, bytes);
    return status;
}

static hsa_status_t handle_create(hsa_amd_memory_pool_t pool, size_t bytes, int type,
                                  uint64_t flags, uint64_t *handle)
{
    hsa_status_t status =
        GW_HSA_LIKE(handle_create, hsa_amd_vmem_handle_create)(pool, bytes, type, flags, handle);
    if (status == HSA_STATUS_SUCCESS)
        allocated_in(pool.handle, *handle | GW_NO_ADDRESS, bytes);
    return status;
}

static hsa_status_t pool_free(void *address)
{
    gw_freeing((uintptr_t)address, false);
    return GW_HSA(hsa_amd_memory_pool_free)(address);
}

static hsa_status_t region_free(void *address)
{
    gw_freeing((uintptr_t)address, false);
    return GW_HSA(hsa_memory_free)(address);
}

static hsa_status_t handle_release(uint64_t handle)
{
    gw_freeing(handle | GW_NO_ADDRESS, false);
    return GW_HSA_LIKE(handle_release, hsa_amd_vmem_handle_release)(handle);
}

void gw_memory_install(void)
{
    gw_allocations_forget();
    GW_HOOK(hsa_amd_memory_pool_allocate, pool_allocate);
    GW_HOOK(hsa_amd_memory_pool_free, pool_free);
    GW_HOOK(hsa_memory_allocate, region_allocate);
    GW_HOOK(hsa_memory_free, region_free);
    GW_HOOK(hsa_amd_vmem_handle_create, handle_create);
    GW_HOOK(hsa_amd_vmem_handle_release, handle_release);
}

void gw_memory_managed_allocated(uint64_t address, uint64_t bytes)
{
    if (gw_domains() & GW_DOMAIN_ALLOCATION)
        gw_allocated(address, bytes, 0, GW_MEMORY_MANAGED);
}

void gw_memory_managed_freeing(uint64_t address)
{
    gw_freeing(address, true);
}

/* ---- Scratch, which ROCm 6.1 and later report. A queue has a main and an alternate area. ---- */

enum { ALTERNATE = 2 };

struct scratch_event {
    uint32_t kind;
    const hsa_queue_t *queue;
    uint32_t flags;
    uint64_t dispatch, bytes; /* only when an allocation ends */
};

static uint64_t scratch_key(const hsa_queue_t *queue, uint32_t flags)
{
    return GW_NO_ADDRESS | (uintptr_t)queue | 1 | (flags & ALTERNATE);
}

static hsa_status_t pass_on(enum gw_hsa_slot slot, const struct scratch_event *event)
{
    hsa_status_t (*next)(const struct scratch_event *) = gw_hsa_next[slot];
    return next ? next(event) : HSA_STATUS_SUCCESS;
}

static hsa_status_t scratch_allocated(const struct scratch_event *event)
{
    const struct gw_hsa_device *device = gw_queue_device(event->queue);
    uint64_t key = scratch_key(event->queue, event->flags);
    gw_freeing(key, false); /* a larger area replaces the old one */
    if (device)
        gw_allocated(key, event->bytes, device->id, GW_MEMORY_SCRATCH);
    return pass_on(GW_SLOT_hsa_amd_tool_scratch_event_alloc_end, event);
}

static hsa_status_t scratch_freed(const struct scratch_event *event)
{
    gw_freeing(scratch_key(event->queue, event->flags), false);
    return pass_on(GW_SLOT_hsa_amd_tool_scratch_event_free_end, event);
}

static hsa_status_t scratch_reclaimed(const struct scratch_event *event)
{
    gw_freeing(scratch_key(event->queue, event->flags), false);
    return pass_on(GW_SLOT_hsa_amd_tool_scratch_event_async_reclaim_end, event);
}

void gw_scratch_release(const hsa_queue_t *queue)
{
    gw_freeing(scratch_key(queue, 0), false);
    gw_freeing(scratch_key(queue, ALTERNATE), false);
}

void gw_scratch_install(void)
{
    GW_HOOK(hsa_amd_tool_scratch_event_alloc_end, scratch_allocated);
    GW_HOOK(hsa_amd_tool_scratch_event_free_end, scratch_freed);
    GW_HOOK(hsa_amd_tool_scratch_event_async_reclaim_end, scratch_reclaimed);
}
