/* memory.c - allocations, as the runtime makes them for HIP, for the program and for scratch
 *
 * They are recorded during pauses too, since the counter of memory in use adds them up. */
#include "rocm/plugin.h"

#include <errno.h>

#include "rocm/map.h"

enum { BYTES, DEVICE, KIND }; /* the values of an entry */

/* Some allocations have a handle and no address. Their keys have this bit, which no address has. */
#define NO_ADDRESS (UINT64_C(1) << 63)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gw_map allocations;

static void write_record(const struct gw_map_entry *entry, int sign)
{
    struct gw_thread *thread = gw_thread_always();
    if (thread)
        GW_EMIT(thread, MEMORY, 0, gw_now(),
                .address = entry->key & NO_ADDRESS ? GW_UNKNOWN : entry->key,
                .bytes = sign * (int64_t)entry->values[BYTES], .device = entry->values[DEVICE],
                .kind = entry->values[KIND]);
}

/* Does nothing if the key is known already. */
static void allocated(uint64_t key, uint64_t bytes, uint32_t device, enum gw_memory_kind kind)
{
    struct gw_map_entry allocation = {key, {[BYTES] = bytes, [DEVICE] = device, [KIND] = kind}};
    int saved = errno;
    pthread_mutex_lock(&lock);
    struct gw_map_entry *entry = bytes ? gw_map_add(&allocations, key) : NULL;
    bool is_new = entry && !entry->values[BYTES];
    if (is_new)
        *entry = allocation;
    pthread_mutex_unlock(&lock);
    errno = saved;
    if (is_new)
        write_record(&allocation, 1);
}

/* Comes before the memory is freed, since another thread may then be given its address. */
static void freeing(uint64_t key, bool only_managed)
{
    struct gw_map_entry allocation = {0};
    pthread_mutex_lock(&lock);
    struct gw_map_entry *entry = gw_map_find(&allocations, key);
    if (entry && (!only_managed || entry->values[KIND] == GW_MEMORY_MANAGED)) {
        allocation = *entry;
        gw_map_remove(&allocations, entry);
    }
    pthread_mutex_unlock(&lock);
    if (allocation.key)
        write_record(&allocation, -1);
}

/* ---- Pools and regions ---- */

static void allocated_in(uint64_t pool, uint64_t key, uint64_t bytes)
{
    uint32_t device = gw_device_id_of_pool(pool);
    allocated(key, bytes, device, device ? GW_MEMORY_DEVICE : GW_MEMORY_HOST);
}

static hsa_status_t pool_allocate(hsa_amd_memory_pool_t pool, size_t bytes, uint32_t flags,
                                  void **address)
{
    hsa_status_t status = GW_HSA(hsa_amd_memory_pool_allocate)(pool, bytes, flags, address);
    /* Without the driver's shared virtual memory, managed memory comes from the host's pool. It is
     * recorded when HIP's call returns. */
    const struct gw_gpu_call *issuer = gw_gpu_current ? gw_gpu_current->issuer : NULL;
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
        allocated_in(pool.handle, *handle | NO_ADDRESS, bytes);
    return status;
}

static hsa_status_t pool_free(void *address)
{
    freeing((uintptr_t)address, false);
    return GW_HSA(hsa_amd_memory_pool_free)(address);
}

static hsa_status_t region_free(void *address)
{
    freeing((uintptr_t)address, false);
    return GW_HSA(hsa_memory_free)(address);
}

static hsa_status_t handle_release(uint64_t handle)
{
    freeing(handle | NO_ADDRESS, false);
    return GW_HSA_LIKE(handle_release, hsa_amd_vmem_handle_release)(handle);
}

void gw_memory_install(void)
{
    gw_map_clear(&allocations);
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
        allocated(address, bytes, 0, GW_MEMORY_MANAGED);
}

void gw_memory_managed_freeing(uint64_t address)
{
    freeing(address, true);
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
    return NO_ADDRESS | (uintptr_t)queue | 1 | (flags & ALTERNATE);
}

static hsa_status_t pass_on(enum gw_slot slot, const struct scratch_event *event)
{
    hsa_status_t (*next)(const struct scratch_event *) = gw_hsa_next[slot];
    return next ? next(event) : HSA_STATUS_SUCCESS;
}

static hsa_status_t scratch_allocated(const struct scratch_event *event)
{
    const struct gw_device *device = gw_queue_device(event->queue);
    uint64_t key = scratch_key(event->queue, event->flags);
    freeing(key, false); /* a larger area replaces the old one */
    if (device)
        allocated(key, event->bytes, device->id, GW_MEMORY_SCRATCH);
    return pass_on(GW_SLOT_hsa_amd_tool_scratch_event_alloc_end, event);
}

static hsa_status_t scratch_freed(const struct scratch_event *event)
{
    freeing(scratch_key(event->queue, event->flags), false);
    return pass_on(GW_SLOT_hsa_amd_tool_scratch_event_free_end, event);
}

static hsa_status_t scratch_reclaimed(const struct scratch_event *event)
{
    freeing(scratch_key(event->queue, event->flags), false);
    return pass_on(GW_SLOT_hsa_amd_tool_scratch_event_async_reclaim_end, event);
}

void gw_scratch_release(const hsa_queue_t *queue)
{
    freeing(scratch_key(queue, 0), false);
    freeing(scratch_key(queue, ALTERNATE), false);
}

void gw_scratch_install(void)
{
    GW_HOOK(hsa_amd_tool_scratch_event_alloc_end, scratch_allocated);
    GW_HOOK(hsa_amd_tool_scratch_event_free_end, scratch_freed);
    GW_HOOK(hsa_amd_tool_scratch_event_async_reclaim_end, scratch_reclaimed);
}
