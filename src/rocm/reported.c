/* reported.c - the kernels that rocprofiler-sdk reports
 *
 * A report comes while the kernel's packet is still in the program's ring. Finding it there gives
 * the kernel's name and arguments, and by its index the call that issued it. */
#include "rocm/queue.h"

#include <stdlib.h>

#include "gpu/board.h"
#include "probe/wordmap.h"
#include "rocm/bridge.h"

struct reported {
    struct gw_board_slot *slot;
    struct gw_waiter *waiter;
    hsa_signal_t theirs; /* the SDK moves it to a barrier, whose times it then has */
    uint64_t position;
    bool recorded;
};

GW_TLS bool gw_reports_kernels;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gw_wordmap in_flight; /* by the SDK's number */

static struct gw_queue *queue_with_id(uint64_t id)
{
    struct gw_queue *queue = gw_queues;
    while (queue && !(queue->hsa && queue->id == id))
        queue = queue->next;
    return queue;
}

/* ---- With the queue's lock held ---- */

static void pass_over(struct gw_queue *queue, uint64_t end)
{
    gw_queue_pass_over(queue, end);
    queue->written = queue->handled;
}

/* Later SDKs erase a packet's header before they report it, so each kind is tried. */
static bool is_reported(union gw_aql_packet *packet, const struct gw_reported_kernel *kernel)
{
    const uint16_t *workgroup = packet->extended.workgroup;
    for (int i = 0; i < 3; i++)
        if (workgroup[i] != kernel->workgroup[i])
            return false;
    for (int extended = 0; extended < 2; extended++) {
        uint32_t grid[3];
        packet->kernel.header =
            extended ? HSA_PACKET_TYPE_VENDOR_SPECIFIC : HSA_PACKET_TYPE_KERNEL_DISPATCH;
        gw_packet_grid(packet, grid);
        if (!memcmp(grid, kernel->grid, sizeof grid))
            return true;
    }
    return false;
}

/* Moves on to the kernel's packet, and copies it. */
static bool find_packet(struct gw_queue *queue, const struct gw_reported_kernel *kernel,
                        union gw_aql_packet *packet)
{
    const union gw_aql_packet *ring = queue->hsa->base_address;
    if (!ring) /* it is being destroyed */
        return false;
    uint64_t next = GW_HSA(hsa_queue_load_read_index_scacquire)(queue->hsa);
    uint64_t end = GW_HSA(hsa_queue_load_write_index_scacquire)(queue->hsa);
    pass_over(queue, next);
    for (uint64_t i = queue->handled; i < end && i < next + queue->size; i++) {
        *packet = ring[i % queue->size];
        if (is_reported(packet, kernel)) {
            pass_over(queue, i);
            return true;
        }
    }
    return false;
}

/* ---- Taking it ---- */

void gw_reported_catch_up(struct gw_queue *queue)
{
    if (queue->owner != GW_SDK)
        return;
    pthread_mutex_lock(&queue->lock);
    const hsa_queue_t *hsa = queue->hsa;
    if (queue->owner == GW_SDK && hsa && hsa->base_address)
        pass_over(queue, GW_HSA(hsa_queue_load_read_index_scacquire)(hsa));
    pthread_mutex_unlock(&queue->lock);
}

/* `span` is NULL if the kernel was not seen to end. */
static void conclude(struct reported *reported, const struct gw_hsa_span *span)
{
    if (reported->theirs.handle)
        gw_signal_set_times(reported->theirs, reported, span ? *span : (struct gw_hsa_span){0});
    if (reported->recorded)
        gw_operation_end(&reported->slot->operation, span);
    gw_board_give_back(reported->slot);
    gw_waiter_release(reported->waiter, span);
    free(reported);
}

static void remember(uint64_t dispatch, struct reported *reported)
{
    pthread_mutex_lock(&lock);
    struct gw_wordmap_entry *entry = gw_wordmap_add(&in_flight, dispatch);
    if (entry)
        entry->values[0] = (uintptr_t)reported;
    pthread_mutex_unlock(&lock);
    if (!entry)
        conclude(reported, NULL);
}

/* Returns false if the kernel's packet is not in the queue. */
static bool describe(struct gw_queue *queue, const struct gw_reported_kernel *kernel,
                     struct reported *reported)
{
    union gw_aql_packet packet;
    pthread_mutex_lock(&queue->lock);
    bool found = queue->hsa && find_packet(queue, kernel, &packet);
    if (found) {
        struct gw_origin origin = gw_queue_take_claim(queue, queue->handled);
        reported->recorded =
            gw_launch_describe(queue, &packet, &origin, &reported->slot->operation);
        reported->waiter = origin.waiter;
        reported->theirs = packet.kernel.completion_signal;
        reported->position = queue->written = queue->handled;
    }
    pthread_mutex_unlock(&queue->lock);
    return found;
}

void gw_reported_enqueued(const struct gw_reported_kernel *kernel)
{
    struct gw_queue *queue = queue_with_id(kernel->queue);
    if (queue && queue->owner != GW_SDK) /* our handler has recorded it */
        return;
    struct reported *reported = calloc(1, sizeof *reported);
    if (!reported || !(reported->slot = gw_board_take())) {
        GW_NOTE_ONCE(KERNELS_NO_MEMORY);
        free(reported);
        return;
    }
    if (!queue || !describe(queue, kernel, reported)) {
        GW_NOTE_ONCE(SDK_KERNELS_NOT_FOUND);
        conclude(reported, NULL);
        return;
    }
    if (reported->recorded)
        gw_board_post(reported->slot);
    if (reported->theirs.handle) {
        gw_signal_reuse(reported->theirs);
        gw_signal_expect(reported->theirs, reported);
    }
    remember(kernel->dispatch, reported);
}

void gw_reported_ended(const struct gw_reported_kernel *kernel, uint64_t start_ns, uint64_t end_ns)
{
    uint64_t position = 0;
    gw_reports_kernels = true;
    pthread_mutex_lock(&lock);
    struct gw_wordmap_entry *entry = gw_wordmap_find(&in_flight, kernel->dispatch);
    if (entry) {
        struct reported *reported = (struct reported *)entry->values[0];
        position = reported->position;
        /* Before it is removed: whoever waits for all kernels must find the record written. */
        conclude(reported, &(struct gw_hsa_span){gw_hsa_time(start_ns), gw_hsa_time(end_ns)});
        gw_wordmap_remove(&in_flight, entry);
    }
    pthread_mutex_unlock(&lock);

    struct gw_queue *queue = position ? queue_with_id(kernel->queue) : NULL;
    if (!queue)
        return;
    pthread_mutex_lock(&queue->lock);
    if (position > queue->retired)
        queue->retired = position;
    pthread_mutex_unlock(&queue->lock);
    gw_reported_catch_up(queue);
}

bool gw_reported_collect(enum gw_collect how)
{
    if (how != GW_COLLECT_ALL || !in_flight.count)
        return in_flight.count;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < in_flight.capacity; i++)
        if (in_flight.slots[i].key)
            conclude((struct reported *)in_flight.slots[i].values[0], NULL);
    gw_wordmap_clear(&in_flight);
    pthread_mutex_unlock(&lock);
    return false;
}
