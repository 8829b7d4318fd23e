/* queue.c - replacing queues with intercepted ones, and noting who puts each packet in them
 *
 * Streams share queues, and a packet's handler runs on whichever thread rings the doorbell next.
 * Only the reservation of its index is sure to happen on the thread that issued it. */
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

static struct gw_queue *find(const hsa_queue_t *hsa)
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
    const struct gw_queue *found = queue ? find(queue) : NULL;
    return found ? found->device : NULL;
}

/* ---- Claims ---- */

/* Producers reserve indices before there is room for them, hence twice the queue's size. */
static size_t far_claims(const struct gw_queue *queue)
{
    return 2 * (size_t)queue->size;
}

static void claim(struct gw_queue *queue, uint64_t index, const struct gw_origin *origin)
{
    uint64_t ahead = index - atomic_load_explicit(&queue->handled, memory_order_acquire);
    if (ahead >= far_claims(queue)) {
        if (origin->waiter)
            origin->waiter->abandoned = true;
        return;
    }
    gw_waiter_hold(origin->waiter);
    struct gw_packet_claim *slot = ahead < GW_NEAR_CLAIMS ? &queue->near[index % GW_NEAR_CLAIMS]
                                                          : &queue->far[index % far_claims(queue)];
    *slot = (struct gw_packet_claim){index + 1, *origin};
}

bool gw_queue_take_claim(struct gw_queue *queue, uint64_t index, struct gw_origin *origin)
{
    const struct gw_packet_claim *slot = &queue->near[index % GW_NEAR_CLAIMS];
    if (slot->number != index + 1)
        slot = &queue->far[index % far_claims(queue)];
    bool found = slot->number == index + 1;
    if (found)
        *origin = slot->origin;
    atomic_store_explicit(&queue->handled, index + 1, memory_order_release);
    return found;
}

/* The handler may not have seen the issuer's packets yet, or have erased their headers. The rest of
 * a packet stays until the ring comes round, and only a dispatch has a workgroup size. */
void gw_queues_count(struct gw_gpu_call *issuer)
{
    const struct gw_queue *queue = issuer->reserved.queue;
    const hsa_queue_t *hsa = queue ? queue->hsa : NULL;
    issuer->reserved.queue = NULL;
    if (!hsa || !hsa->base_address) {
        issuer->unsure |= queue != NULL;
        return;
    }
    const volatile union gw_aql_packet *ring = hsa->base_address;
    uint64_t first = issuer->reserved.index;
    for (uint64_t i = first; i < first + issuer->reserved.count; i++)
        issuer->issued += ring[i % queue->size].kernel.workgroup_size_x != 0;
    issuer->unsure |= GW_HSA(hsa_queue_load_write_index_scacquire)(hsa) - first > queue->size;
}

static void on_reserved(const hsa_queue_t *hsa, uint64_t index, uint64_t count)
{
    struct gw_gpu_call *issuer = gw_gpu_issuer();
    struct gw_queue *queue = find(hsa);
    if (GW_UNLIKELY(!queue)) {
        if (issuer)
            issuer->unsure = true;
        if (issuer && issuer->function->region.role == GW_ROLE_LAUNCH)
            GW_NOTE_ONCE(true, "some kernels are missing: they ran on a queue that can't be "
                               "intercepted, such as that for cooperative launches");
        return;
    }
    struct gw_origin origin = issuer ? issuer->origin : gw_origin_now();
    for (uint64_t i = 0; i < count && i < far_claims(queue); i++)
        claim(queue, index + i, &origin);
    if (issuer && issuer->counting) {
        gw_queues_count(issuer);
        issuer->reserved.queue = queue;
        issuer->reserved.index = index;
        issuer->reserved.count = count;
    }
}

#define ORDERS(X) X(scacq_screl) X(scacquire) X(relaxed) X(screlease)
#define X(order)                                                                                   \
    static uint64_t add_##order(const hsa_queue_t *queue, uint64_t count)                          \
    {                                                                                              \
        uint64_t index = GW_HSA(hsa_queue_add_write_index_##order)(queue, count);                  \
        on_reserved(queue, index, count);                                                          \
        return index;                                                                              \
    }                                                                                              \
    static uint64_t cas_##order(const hsa_queue_t *queue, uint64_t expected, uint64_t value)       \
    {                                                                                              \
        uint64_t index = GW_HSA(hsa_queue_cas_write_index_##order)(queue, expected, value);        \
        if (index == expected && value > index)                                                    \
            on_reserved(queue, index, value - index);                                              \
        return index;                                                                              \
    }
ORDERS(X)
#undef X

/* ---- Creation and destruction ---- */

/* A packet may become three: itself, a barrier with its signal, and one that shows progress. */
static size_t table_bytes(const struct gw_queue *queue)
{
    return far_claims(queue) * sizeof *queue->far + 3 * (size_t)queue->size * sizeof *queue->out;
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
    queue->out = (union gw_aql_packet *)(queue->far + far_claims(queue));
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
    if (status == HSA_STATUS_SUCCESS && gw_hsa_device_of(agent) && !find(*queue))
        watch(*queue, gw_hsa_device_of(agent));
    return status;
}

static hsa_status_t destroy_queue(hsa_queue_t *hsa)
{
    static const hsa_queue_t dying;
    struct gw_queue *queue = hsa ? find(hsa) : NULL;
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
#define X(order)                                                                                   \
    GW_HOOK(hsa_queue_add_write_index_##order, add_##order);                                       \
    GW_HOOK(hsa_queue_cas_write_index_##order, cas_##order);
    ORDERS(X)
#undef X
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
