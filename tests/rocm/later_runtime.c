/* later_runtime.c - adds two functions of ROCm releases after 7.2 to the runtime that is there
 *
 * It is preloaded, and is the only tool that the runtime loads. It loads gpuwrap's plugin itself,
 * with a longer table. The program finds the functions under names of their own. */
#include <dlfcn.h>
#include <hsa/hsa_ext_amd.h>
#include <stdlib.h>
#include <string.h>

#include "require.h"
#include "rocm/later.h"
#include "rocm/table.h"

enum { SLOTS = GW_SLOT_hsa_amd_queue_create - GW_SLOT_hsa_amd_coherency_get_type + 1 };

static struct {
    struct gw_hsa_version version;
    void *slots[SLOTS];
} amd;
static struct {
    struct gw_hsa_version version;
    void *parts[8];
} root;
#define SLOT(name) (*gw_hsa_slot((struct gw_hsa_root *)&root, GW_SLOT_##name))

static __typeof__(hsa_queue_create) *real_create;
static __typeof__(hsa_amd_memory_async_copy) *real_copy;
static __typeof__(hsa_amd_queue_set_priority) *real_set_priority;
static __typeof__(hsa_amd_queue_cu_set_mask) *real_set_mask;
static void *plugin;

static hsa_status_t set_priority(hsa_queue_t *queue, hsa_amd_queue_priority_t priority)
{
    printf("priority %d\n", priority);
    return real_set_priority(queue, priority);
}

static hsa_status_t set_mask(const hsa_queue_t *queue, uint32_t bits, const uint32_t *mask)
{
    printf("mask %u %x\n", bits, *mask);
    return real_set_mask(queue, bits, mask);
}

static hsa_status_t create(hsa_agent_t agent, struct gw_queue_request *requests, uint32_t count)
{
    static hsa_queue_t for_copies = {.id = 12345};
    hsa_status_t status = HSA_STATUS_SUCCESS;
    for (struct gw_queue_request *r = requests; r < requests + count; r++) {
        r->queue = NULL;
        if (r->engine != GW_ENGINE_COMPUTE)
            r->queue = &for_copies;
        else if (real_create(agent, r->ring_bytes / 64, r->type, r->on_error, r->data,
                             r->scratch_bytes, UINT32_MAX, &r->queue))
            status = HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
    return status;
}

/* An operation's signal falls once, with its last transfer. */
static void copy_one(const struct gw_batch_copy *o)
{
    bool swaps = o->type == GW_BATCH_SWAP, spread = o->entries && o->type != GW_BATCH_BROADCAST;
    size_t entries = o->entries ? o->entries : 1;
    hsa_signal_add_screlease(o->done, entries + swaps - 1);
    for (size_t i = 0; i < entries; i++) {
        void *to = o->entries || o->type == GW_BATCH_INDIRECT_DESTINATION ? o->to_list[i] : o->to;
        OK(real_copy(to, o->entries ? o->to_agent_list[i] : o->to_agent,
                     spread ? o->from_list[i] : o->from, o->from_agent,
                     spread ? o->bytes_list[i] : o->bytes, 0, NULL, o->done));
    }
    if (swaps)
        OK(real_copy(o->from, o->from_agent, o->to, o->to_agent, o->bytes_back, 0, NULL, o->done));
}

static hsa_status_t copy(const struct gw_batch_copy *operations, uint32_t count,
                         uint32_t wait_count, const hsa_signal_t *waits)
{
    REQUIRE(!wait_count && !waits);
    for (uint32_t i = 0; i < count; i++)
        if (operations[i].version != GW_BATCH_COPY_VERSION)
            return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    for (uint32_t i = 0; i < count; i++)
        copy_one(&operations[i]);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t later_queue_create(hsa_agent_t agent, struct gw_queue_request *requests,
                                uint32_t count)
{
    return ((gw_amd_queue_create *)SLOT(hsa_amd_queue_create))(agent, requests, count);
}

hsa_status_t later_batch_copy(const struct gw_batch_copy *operations, uint32_t count,
                              uint32_t wait_count, const hsa_signal_t *waits)
{
    return ((gw_amd_batch_copy *)SLOT(hsa_amd_memory_async_batch_copy))(operations, count,
                                                                        wait_count, waits);
}

static char *plugin_path;

__attribute__((constructor)) static void become_the_tool(void)
{
    Dl_info own;
    const char *plugin = getenv("HSA_TOOLS_LIB");
    REQUIRE(dladdr(&root, &own) && plugin);
    plugin_path = strdup(plugin);
    setenv("HSA_TOOLS_LIB", own.dli_fname, 1);
}

bool OnLoad(struct gw_hsa_root *real)
{
    struct gw_hsa_table *shorter = real->parts[GW_HSA_AMD];
    size_t slot_bytes = shorter->version.bytes - sizeof shorter->version;
    REQUIRE(real->version.bytes <= sizeof root && shorter->version.bytes < sizeof amd);
    memcpy(&root, real, real->version.bytes);
    memcpy(&amd, shorter, shorter->version.bytes);
    amd.version.bytes = sizeof amd;
    root.parts[GW_HSA_AMD] = &amd;
    real_create = SLOT(hsa_queue_create);
    real_copy = SLOT(hsa_amd_memory_async_copy);
    real_set_priority = SLOT(hsa_amd_queue_set_priority);
    SLOT(hsa_amd_queue_set_priority) = set_priority;
    real_set_mask = SLOT(hsa_amd_queue_cu_set_mask);
    SLOT(hsa_amd_queue_cu_set_mask) = set_mask;
    SLOT(hsa_amd_queue_create) = create;
    SLOT(hsa_amd_memory_async_batch_copy) = copy;

    plugin = dlopen(plugin_path, RTLD_LAZY);
    bool (*load)(void *, uint64_t, uint64_t, void *) = plugin ? dlsym(plugin, "OnLoad") : NULL;
    REQUIRE(load && load(&root, 0, 0, NULL));
    memcpy(shorter->slots, amd.slots, slot_bytes);
    return true;
}

void OnUnload(void)
{
    ((void (*)(void))dlsym(plugin, "OnUnload"))();
}
