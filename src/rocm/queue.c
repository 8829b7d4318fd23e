/* queue.c - the list of the queues whose kernels are traced */
#include "rocm/queue.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "util/hash.h"

/* The runtime does not export this: it exists only in its table. */
typedef hsa_status_t intercept_register(hsa_queue_t *queue,
                                        __typeof__(gw_dispatch_packets) *handler, void *data);

struct gw_queue *_Atomic gw_queues;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for adding */
static struct gw_queue *_Atomic recent[64];

struct gw_queue *gw_queue_find(const hsa_queue_t *hsa)
{
    struct gw_queue *_Atomic *hint = &recent[gw_hash_word(0, (uintptr_t)hsa) % 64];
    struct gw_queue *queue = *hint;
    if (GW_LIKELY(queue && queue->hsa == hsa))
        return queue;
    for (queue = gw_queues; queue && queue->hsa != hsa;)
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

/* A packet may become three: itself, a barrier with its signal, and one that shows progress. */
static size_t table_bytes(const struct gw_queue *queue)
{
    return gw_far_claims(queue) * sizeof *queue->far + 3 * (size_t)queue->size * sizeof *queue->out;
}

static void free_tables(struct gw_queue *queue)
{
    if (queue->far)
        munmap(queue->far, table_bytes(queue));
    queue->far = NULL;
}

/* With the lock held. */
static struct gw_queue *unused_queue(void)
{
    struct gw_queue *queue = gw_queues;
    while (queue && queue->hsa)
        queue = queue->next;
    if (!queue && (queue = calloc(1, sizeof *queue))) {
        pthread_mutex_init(&queue->lock, NULL);
        pthread_mutex_init(&queue->ringing, NULL);
        queue->next = gw_queues;
        gw_queues = queue;
    }
    return queue;
}

/* With the lock held. */
static bool set_up(struct gw_queue *queue, hsa_queue_t *hsa)
{
    static int32_t next_number;
    if (GW_HSA(hsa_amd_profiling_set_profiler_enabled)(hsa, true))
        return false;
    free_tables(queue);
    queue->size = hsa->size;
    void *tables = mmap(NULL, table_bytes(queue), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (tables == MAP_FAILED)
        return false;
    madvise(tables, table_bytes(queue), MADV_NOHUGEPAGE);
    queue->far = tables;
    queue->out = (union gw_aql_packet *)(queue->far + gw_far_claims(queue));
    queue->id = hsa->id;
    queue->number = next_number++;
    queue->handled = queue->written = queue->last_watched = queue->retired = queue->full_at = 0;
    queue->kernel_epoch = gw_kernel_epoch - 1;
    memset(queue->near, 0, sizeof queue->near);
    gw_doorbell_set_up(queue, hsa);
    queue->hardware = NULL;
    bool of_sdk = queue->owner == GW_SDK;
    bool has_handler = !GW_HSA_LIKE(intercept_register, hsa_amd_queue_intercept_register)(
        hsa, of_sdk ? gw_idle_sdk_packets : gw_dispatch_packets, queue);
    if (of_sdk && !has_handler) /* later SDKs do without the runtime's interception */
        gw_sdk->insist(GW_KERNELS);
    else if (!has_handler)
        return false;
    queue->hsa = hsa;
    return true;
}

void gw_queue_add(hsa_queue_t *hsa, const struct gw_hsa_device *device, enum gw_queue_owner owner)
{
    int saved = errno;
    pthread_mutex_lock(&lock);
    struct gw_queue *queue = unused_queue();
    if (queue) {
        queue->device = device;
        queue->owner = owner;
        queue->cooperative.users = 0;
    }
    bool added = queue && set_up(queue, hsa);
    pthread_mutex_unlock(&lock);
    if (added)
        gw_collector_start();
    else if (owner == GW_ROCPROFV3)
        GW_NOTE(QUEUES_NOT_SHARED, .count = 1);
    else
        GW_NOTE(QUEUES_NO_MEMORY, .count = 1);
    errno = saved;
}

static void finish_work(struct gw_queue *queue)
{
    gw_dispatch_collect(queue, GW_COLLECT_ALL);
    gw_dispatch_free_spares(queue);
}

hsa_status_t gw_queue_destroy(struct gw_queue *queue, hsa_queue_t *destroyed)
{
    /* A new queue may get the address before this one's entry is free. */
    static const hsa_queue_t dying;
    gw_reported_catch_up(queue);
    pthread_mutex_lock(&queue->ringing);
    pthread_mutex_lock(&queue->lock);
    queue->hsa = &dying;
    queue->doorbell.handle = 0;
    pthread_mutex_unlock(&queue->lock);
    pthread_mutex_unlock(&queue->ringing);

    hsa_status_t status = GW_HSA(hsa_queue_destroy)(destroyed);
    free_tables(queue);
    finish_work(queue);
    queue->hsa = NULL;
    return status;
}

/* Queues that the program never destroyed end with the runtime. Until then their handlers may run,
 * so their tables stay for the next user of their entries to free. */
void gw_queues_unload(void)
{
    for (struct gw_queue *queue = gw_queues; queue; queue = queue->next)
        if (queue->hsa) {
            finish_work(queue);
            queue->doorbell.handle = 0;
            queue->hsa = NULL;
        }
}

bool gw_queues_collect(enum gw_collect how)
{
    bool remaining = false;
    for (struct gw_queue *queue = gw_queues; queue; queue = queue->next)
        remaining |= gw_dispatch_collect(queue, how);
    return remaining;
}

void gw_queues_tend(void)
{
    gw_idle_sdk_tend();
    for (struct gw_queue *queue = gw_queues; queue; queue = queue->next) {
        gw_reported_catch_up(queue);
        gw_doorbell_remind(queue);
    }
}
