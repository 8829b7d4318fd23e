/* queue.c - replacing queues with intercepted ones, and keeping the list of them */
#include "rocm/queue.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "journal/rocprofv3.h"
#include "util/hash.h"

/* The runtime exports neither of these: they exist only in its table. */
typedef __typeof__(hsa_queue_create) intercept_create;
typedef hsa_status_t intercept_register(hsa_queue_t *queue,
                                        __typeof__(gw_dispatch_packets) *handler, void *data);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for adding */
static struct gw_queue *_Atomic queues, *_Atomic recent[64];
static bool may_overflow;
bool gw_beside_rocprofv3;

struct gw_queue *gw_queue_find(const hsa_queue_t *hsa)
{
    struct gw_queue *_Atomic *hint = &recent[gw_hash_word(0, (uintptr_t)hsa) % 64];
    struct gw_queue *queue = *hint;
    if (GW_LIKELY(queue && queue->hsa == hsa))
        return queue;
    for (queue = queues; queue && queue->hsa != hsa;)
        queue = queue->next;
    if (queue)
        *hint = queue;
    return queue;
}

const struct gw_hsa_device *gw_queue_device(const hsa_queue_t *queue)
{
    const struct gw_queue *found = queue ? gw_queue_find(queue) : NULL;
    return found ? found->device : NULL;
}

/* ---- Creation and destruction ---- */

/* A packet may become three: itself, a barrier with its signal, and one that shows progress. */
static size_t table_bytes(const struct gw_queue *queue)
{
    return gw_far_claims(queue) * sizeof *queue->far + 3 * (size_t)queue->size * sizeof *queue->out;
}

/* With the lock held. */
static struct gw_queue *unused_queue(void)
{
    struct gw_queue *queue = queues;
    while (queue && queue->hsa)
        queue = queue->next;
    if (!queue && (queue = calloc(1, sizeof *queue))) {
        pthread_mutex_init(&queue->lock, NULL);
        queue->next = queues;
        queues = queue;
    }
    return queue;
}

/* With the lock held. */
static bool set_up(struct gw_queue *queue, hsa_queue_t *hsa, const struct gw_hsa_device *device)
{
    static int32_t next_number;
    queue->size = hsa->size;
    void *tables = mmap(NULL, table_bytes(queue), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (tables == MAP_FAILED)
        return false;
    madvise(tables, table_bytes(queue), MADV_NOHUGEPAGE);
    queue->far = tables;
    queue->out = (union gw_aql_packet *)(queue->far + gw_far_claims(queue));
    queue->device = device;
    queue->number = next_number++;
    queue->may_overflow = may_overflow;
    queue->handled = queue->written = queue->last_watched = queue->retired = 0;
    queue->kernel_epoch = gw_kernel_epoch - 1;
    memset(queue->near, 0, sizeof queue->near);
    if (GW_HSA(hsa_amd_profiling_set_profiler_enabled)(hsa, true) ||
        GW_HSA_LIKE(intercept_register, hsa_amd_queue_intercept_register)(hsa, gw_dispatch_packets,
                                                                          queue)) {
        munmap(tables, table_bytes(queue));
        return false;
    }
    queue->hsa = hsa;
    return true;
}

static void watch(hsa_queue_t *hsa, const struct gw_hsa_device *device)
{
    int saved = errno;
    pthread_mutex_lock(&lock);
    struct gw_queue *queue = unused_queue();
    bool watched = queue && set_up(queue, hsa, device);
    pthread_mutex_unlock(&lock);
    if (watched)
        gw_collector_start();
    else if (gw_beside_rocprofv3)
        gw_note(true, 1, "GPU queues whose kernels are missing: rocprofv3 does not share them");
    else
        gw_note(true, 1, "GPU queues whose kernels are missing, for want of memory");
    errno = saved;
}

static void retire(struct gw_queue *queue)
{
    gw_dispatch_collect(queue, GW_COLLECT_ALL);
    gw_dispatch_free_spares(queue);
    queue->hsa = NULL;
}

static hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                 void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                                 uint32_t scratch_bytes, uint32_t lds_bytes, hsa_queue_t **queue)
{
    /* A device has one cooperative queue, which the runtime shares and an intercepted queue would
     * take as its own. Whatever fails is tried again, so that the error is the runtime's. */
    const struct gw_hsa_device *device = gw_hsa_device_of(agent);
    if (!device || !queue || type == HSA_QUEUE_TYPE_COOPERATIVE ||
        GW_HSA_LIKE(intercept_create, hsa_amd_queue_intercept_create)(
            agent, size, type, on_error, data, scratch_bytes, lds_bytes, queue))
        return GW_HSA(hsa_queue_create)(agent, size, type, on_error, data, scratch_bytes, lds_bytes,
                                        queue);
    watch(*queue, device);
    return HSA_STATUS_SUCCESS;
}

/* rocprofv3 makes an intercepted queue, to which our handler is added. */
static hsa_status_t share_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                                uint32_t scratch_bytes, uint32_t lds_bytes, hsa_queue_t **queue)
{
    hsa_status_t status = GW_HSA(hsa_queue_create)(agent, size, type, on_error, data, scratch_bytes,
                                                   lds_bytes, queue);
    if (status == HSA_STATUS_SUCCESS && gw_hsa_device_of(agent) && !gw_queue_find(*queue))
        watch(*queue, gw_hsa_device_of(agent));
    return status;
}

static hsa_status_t destroy_queue(hsa_queue_t *hsa)
{
    static const hsa_queue_t dying;
    struct gw_queue *queue = hsa ? gw_queue_find(hsa) : NULL;
    gw_scratch_release(hsa);
    if (queue) /* a new queue may get the address before this one's entry is free */
        queue->hsa = &dying;
    hsa_status_t status = GW_HSA(hsa_queue_destroy)(hsa);
    if (queue) {
        munmap(queue->far, table_bytes(queue));
        retire(queue);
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
    return dladdr(root, &runtime) && dladdr(gw_hsa_next[GW_SLOT_hsa_queue_create], &creator) &&
                   runtime.dli_fbase != creator.dli_fbase
               ? creator.dli_fname
               : NULL;
}

void gw_queues_install(const struct gw_hsa_root *root)
{
    /* Taking its queues would blind the other tool, and sharing them would time its barriers. */
    const char *tool = other_tool(root);
    bool chosen = getenv(GW_ROCPROFV3_VARIABLE);
    gw_beside_rocprofv3 = chosen && tool;
    if (chosen && !tool)
        gw_note(true, 0,
                "rocprofv3 sees no kernel: this HSA runtime was built without "
                "rocprofiler-register; use that of rocprofv3's ROCm, with --rocm-root");
    if (tool && !chosen) {
        gw_note(true, 0, "kernels are not traced, since %s intercepts them; run one tool at a time",
                tool);
        gw_gpu.sees_work = false;
        return;
    }
    may_overflow = root->parts[GW_HSA_AMD]->version.major > 1;
    GW_HOOK(hsa_queue_create, tool ? share_queue : create_queue);
    GW_HOOK(hsa_queue_destroy, destroy_queue);
    GW_HOOK(hsa_amd_profiling_set_profiler_enabled, set_profiling);
    gw_claims_install();
}

/* Queues that the program never destroyed end with the runtime. */
void gw_queues_unload(void)
{
    for (struct gw_queue *queue = queues; queue; queue = queue->next)
        if (queue->hsa)
            retire(queue);
}

bool gw_queues_collect(enum gw_collect how)
{
    bool remaining = false;
    for (struct gw_queue *queue = queues; queue; queue = queue->next)
        remaining |= gw_dispatch_collect(queue, how);
    return remaining;
}
