/* create.c - giving the program queues whose kernels can be traced */
#include "rocm/queue.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "record/rocprofv3.h"
#include "rocm/later.h"

static enum gw_queue_owner tool; /* that has replaced the runtime's functions; GW_OURS for none */

/* Sharing a cooperative queue takes the runtime's own functions, which a tool has replaced. */
static enum gw_queue_owner owner_on(const struct gw_hsa_device *device, hsa_queue_type32_t type)
{
    return tool == GW_ROCPROFV3 && !gw_rocprofv3_gets(device) && type != HSA_QUEUE_TYPE_COOPERATIVE
               ? GW_OURS
               : tool;
}

/* The arguments of hsa_queue_create. */
struct wish {
    uint32_t size;
    hsa_queue_type32_t type;
    void (*on_error)(hsa_status_t, hsa_queue_t *, void *);
    void *data;
    uint32_t scratch_bytes, lds_bytes;
};

/* NULL on failure. The runtime has the function only in its table. */
static hsa_queue_t *new_intercepted(const struct gw_hsa_device *device, const struct wish *wish)
{
    hsa_queue_t *queue;
    if (GW_HSA_LIKE(hsa_queue_create, hsa_amd_queue_intercept_create)(
            device->agent, wish->size, wish->type, wish->on_error, wish->data, wish->scratch_bytes,
            wish->lds_bytes, &queue))
        return NULL;
    gw_queue_add(queue, device, GW_OURS);
    return queue;
}

/* ---- Cooperative queues ----
 *
 * A device has one, which the runtime gives to all who ask, and deletes when all have destroyed it.
 * They share one intercepted queue likewise. That would delete the runtime's as if it were its own,
 * so it is never destroyed, but abandoned with the last user. */

static pthread_mutex_t cooperative_lock = PTHREAD_MUTEX_INITIALIZER;

static hsa_queue_t *join_cooperative(const struct gw_hsa_device *device, const struct wish *wish)
{
    hsa_queue_t *shared, *ours = NULL;
    pthread_mutex_lock(&cooperative_lock);
    struct gw_queue *queue = gw_queues;
    while (queue && !(queue->hsa && queue->cooperative.users && queue->device == device))
        queue = queue->next;
    if (GW_HSA(hsa_queue_create)(device->agent, wish->size, wish->type, wish->on_error, wish->data,
                                 wish->scratch_bytes, wish->lds_bytes, &shared)) {
        /* The device has none. */
    } else if (queue) {
        queue->cooperative.users++;
        ours = (hsa_queue_t *)queue->hsa;
    } else {
        ours = new_intercepted(device, wish); /* which asks for it too */
        GW_HSA(hsa_queue_destroy)(shared);
        if (ours && (queue = gw_queue_find(ours))) {
            queue->cooperative.shared = shared;
            queue->cooperative.users = 1;
        } else if (ours) {
            GW_HSA(hsa_queue_destroy)(shared);
            ours = NULL;
        }
    }
    pthread_mutex_unlock(&cooperative_lock);
    return ours;
}

static hsa_status_t leave_cooperative(struct gw_queue *queue)
{
    pthread_mutex_lock(&cooperative_lock);
    hsa_queue_t *shared = queue->cooperative.shared;
    hsa_status_t status = --queue->cooperative.users ? GW_HSA(hsa_queue_destroy)(shared)
                                                     : gw_queue_destroy(queue, shared);
    pthread_mutex_unlock(&cooperative_lock);
    return status;
}

/* ---- The program's calls ---- */

static hsa_queue_t *intercepted(const struct gw_hsa_device *device, const struct wish *wish)
{
    return wish->type == HSA_QUEUE_TYPE_COOPERATIVE ? join_cooperative(device, wish)
                                                    : new_intercepted(device, wish);
}

static void adopt(hsa_queue_t *queue, const struct gw_hsa_device *device, enum gw_queue_owner owner)
{
    if (!gw_queue_find(queue))
        gw_queue_add(queue, device, owner);
}

static hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                 void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                                 uint32_t scratch_bytes, uint32_t lds_bytes, hsa_queue_t **queue)
{
    const struct gw_hsa_device *device = queue ? gw_hsa_device_of(agent) : NULL;
    enum gw_queue_owner owner = device ? owner_on(device, type) : GW_OURS;
    struct wish wish = {size, type, on_error, data, scratch_bytes, lds_bytes};
    hsa_queue_t *ours = device && owner == GW_OURS ? intercepted(device, &wish) : NULL;
    if (ours) {
        *queue = ours;
        return HSA_STATUS_SUCCESS;
    }
    /* What has failed above is tried again, so that the error is the runtime's. */
    hsa_status_t status = GW_HSA(hsa_queue_create)(agent, size, type, on_error, data, scratch_bytes,
                                                   lds_bytes, queue);
    if (status == HSA_STATUS_SUCCESS && owner != GW_OURS)
        adopt(*queue, device, owner);
    return status;
}

static hsa_status_t destroy_queue(hsa_queue_t *hsa)
{
    struct gw_queue *queue = hsa ? gw_queue_find(hsa) : NULL;
    if (queue && queue->cooperative.users)
        return leave_cooperative(queue);
    gw_scratch_release(hsa);
    return queue ? gw_queue_destroy(queue, hsa) : GW_HSA(hsa_queue_destroy)(hsa);
}

/* Swaps the queue that the runtime has made for an intercepted one like it, if that can be had. */
static void replace(const struct gw_hsa_device *device, struct gw_queue_request *request)
{
    struct wish wish = {request->ring_bytes / sizeof(union gw_aql_packet),
                        request->type,
                        request->on_error,
                        request->data,
                        request->scratch_bytes,
                        UINT32_MAX};
    hsa_queue_t *ours = intercepted(device, &wish);
    if (!ours)
        return;
    bool like_it = (request->priority == HSA_AMD_QUEUE_PRIORITY_NORMAL ||
                    !GW_HSA(hsa_amd_queue_set_priority)(ours, request->priority));
    if (like_it && request->cu_mask_bits) {
        int status =
            GW_HSA(hsa_amd_queue_cu_set_mask)(ours, request->cu_mask_bits, request->cu_mask);
        like_it = status == HSA_STATUS_SUCCESS || status == HSA_STATUS_CU_MASK_REDUCED;
    }
    if (like_it) {
        GW_HSA(hsa_queue_destroy)(request->queue);
        request->queue = ours;
    } else {
        destroy_queue(ours);
    }
}

/* The runtime makes the queues first, so all checks and errors are its own. A failure may leave
 * some of them made; but one in the checks leaves the results as the program had them. */
static hsa_status_t create_queues(hsa_agent_t agent, struct gw_queue_request *requests,
                                  uint32_t count)
{
    const struct gw_hsa_device *device = requests ? gw_hsa_device_of(agent) : NULL;
    /* In another version, not even the size of a request is known. */
    uint32_t known = 0;
    for (; device && known < count && requests[known].version == GW_QUEUE_REQUEST_VERSION; known++)
        requests[known].queue = NULL;
    hsa_status_t status =
        GW_HSA_LIKE(gw_amd_queue_create, hsa_amd_queue_create)(agent, requests, count);
    for (struct gw_queue_request *request = requests; known--; request++) {
        if (!request->queue || request->engine != GW_ENGINE_COMPUTE)
            continue;
        enum gw_queue_owner owner = owner_on(device, request->type);
        if (owner == GW_OURS)
            replace(device, request);
        else
            adopt(request->queue, device, owner);
    }
    return status;
}

static hsa_status_t set_profiling(hsa_queue_t *queue, int enable)
{
    return GW_HSA(hsa_amd_profiling_set_profiler_enabled)(queue, enable || gw_queue_device(queue));
}

/* Names the library that has replaced hsa_queue_create, if one has. Any function may have been
 * replaced, so the runtime is known by its tables. */
static const char *other_tool(const struct gw_hsa_root *root)
{
    Dl_info runtime, creator;
    return dladdr(root->parts[GW_HSA_CORE], &runtime) &&
                   dladdr(gw_hsa_next[GW_SLOT_hsa_queue_create], &creator) &&
                   runtime.dli_fbase != creator.dli_fbase
               ? creator.dli_fname
               : NULL;
}

void gw_queues_install(const struct gw_hsa_root *root)
{
    const char *other = other_tool(root);
    bool chosen = getenv(GW_ROCPROFV3_VARIABLE);
    tool = gw_sdk ? GW_SDK : chosen && other ? GW_ROCPROFV3 : GW_OURS;
    if (chosen && !other)
        GW_NOTE(ROCPROFV3_SEES_NO_KERNEL);
    /* Taking its queues would blind the other tool, and sharing them would time its barriers. */
    if (other && tool == GW_OURS) {
        GW_NOTE(KERNELS_TAKEN, .subject = other);
        gw_gpu.sees_work = false;
        return;
    }
    GW_HOOK(hsa_queue_create, create_queue);
    GW_HOOK(hsa_amd_queue_create, create_queues);
    GW_HOOK(hsa_queue_destroy, destroy_queue);
    GW_HOOK(hsa_amd_profiling_set_profiler_enabled, set_profiling);
    gw_claims_install();
}
