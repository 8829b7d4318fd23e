/* dispatch.c - timing the kernels of an intercepted queue
 *
 * A GPU stamps a kernel's times into its completion signal, so each kernel gets a signal of ours.
 * If it had one of the program's, that moves to a barrier right behind it. Nothing waits for our
 * signals: they are read at the queue's next dispatch, when the program has synchronised, and by
 * the collector. Other packets pass untouched.
 *
 * On rocprofv3's queues, kernels keep their signals: they are recorded as they pass, and conversion
 * takes their times from its files. */
#include "rocm/queue.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "rocm/timer.h"

enum { BARRIER_BIT = 1 << HSA_PACKET_HEADER_BARRIER };

/* A packet in flight that has a signal of ours. It keeps its timer while it is spare. */
struct gw_dispatch {
    struct gw_dispatch *next;
    struct gw_timer timer;
    hsa_signal_t theirs;
    struct gw_waiter *waiter;
    uint64_t position;
    bool recorded;
    bool distrusted; /* its signal has been moved to another packet */
    bool in_order;   /* starts only when all before it have ended */
};

/* ---- With the queue's lock held ---- */

static void finish(struct gw_queue *queue, struct gw_dispatch *dispatch, bool ended)
{
    struct gw_hsa_span span = {0};
    if (ended && !dispatch->distrusted && (dispatch->recorded || dispatch->theirs.handle))
        span = gw_timer_read(&dispatch->timer, queue->device);
    if (dispatch->theirs.handle)
        gw_signal_set_times(dispatch->theirs, dispatch, span);
    if (dispatch->recorded) {
        gw_operation_end(&dispatch->timer.slot->operation, ended ? &span : NULL);
        gw_board_clear(dispatch->timer.slot);
    }
    gw_waiter_release(dispatch->waiter, ended);
    if (ended) {
        if (dispatch->position > queue->retired)
            queue->retired = dispatch->position;
        dispatch->next = queue->spare;
        queue->spare = dispatch;
    } else {
        free(dispatch); /* but not its timer, which the GPU may yet write */
    }
}

static void collect(struct gw_queue *queue, enum gw_collect how)
{
    struct gw_dispatch *kept = NULL, *next;
    for (struct gw_dispatch *dispatch = queue->oldest; dispatch; dispatch = next) {
        next = dispatch->next;
        bool ended = gw_timer_has_ended(&dispatch->timer);
        if (ended && next && next->next) {
            gw_timer_prefetch(&next->next->timer);
            __builtin_prefetch(next->next->next);
        }
        if (!ended && how != GW_COLLECT_ALL) {
            if (how == GW_COLLECT_OLDEST || (kept && dispatch->in_order))
                return;
            kept = dispatch;
            continue;
        }
        if (kept)
            kept->next = next;
        else
            atomic_store_explicit(&queue->oldest, next, memory_order_relaxed);
        if (!next)
            queue->newest = kept;
        finish(queue, dispatch, ended);
    }
}

/* Makes sure that the queue has a spare dispatch. NULL if memory has run out. */
static struct gw_dispatch *next_spare(struct gw_queue *queue)
{
    if (GW_LIKELY(queue->spare))
        return queue->spare;
    struct gw_dispatch *dispatch = calloc(1, sizeof *dispatch);
    if (dispatch && gw_timer_take(&dispatch->timer, queue->device, queue->owner == GW_ROCPROFV3))
        return queue->spare = dispatch;
    free(dispatch);
    return NULL;
}

/* Starts to watch the packet that is written next, with the first spare dispatch. */
static struct gw_dispatch *watch(struct gw_queue *queue)
{
    struct gw_dispatch *dispatch = queue->spare;
    queue->spare = dispatch->next;
    if (queue->spare) {
        gw_timer_prefetch(&queue->spare->timer);
        __builtin_prefetch(queue->spare->next);
    }
    queue->last_watched = queue->written + 1;
    *dispatch = (struct gw_dispatch){.timer = dispatch->timer, .position = queue->last_watched};
    gw_timer_arm(&dispatch->timer);
    if (queue->newest)
        queue->newest->next = dispatch;
    else
        atomic_store_explicit(&queue->oldest, dispatch, memory_order_relaxed);
    return queue->newest = dispatch;
}

/* Returns NULL if the kernel is to run as it is. */
static struct gw_dispatch *watch_kernel(struct gw_queue *queue, const union gw_aql_packet *packet,
                                        const struct gw_origin *origin)
{
    struct gw_dispatch *dispatch = next_spare(queue);
    struct gw_rec_gpu unkept, *record = dispatch ? &dispatch->timer.slot->operation : &unkept;
    bool recorded = gw_launch_describe(queue, packet, origin, record);
    if (recorded && queue->owner == GW_ROCPROFV3) {
        record->flags |= GW_GPU_UNTIMED;
        gw_operation_write(record);
        recorded = false;
    }
    if (!recorded && !origin->waiter)
        return NULL;
    if (!dispatch) {
        GW_NOTE_ONCE(KERNELS_NO_MEMORY);
        gw_waiter_release(origin->waiter, false);
        return NULL;
    }
    watch(queue);
    if (queue->owner != GW_ROCPROFV3)
        dispatch->theirs = packet->kernel.completion_signal;
    dispatch->waiter = origin->waiter;
    dispatch->in_order = packet->kernel.header & BARRIER_BIT;
    dispatch->recorded = recorded;
    if (recorded)
        gw_board_post(dispatch->timer.slot);
    return dispatch;
}

static union gw_aql_packet *put_barrier(struct gw_queue *queue, union gw_aql_packet *out,
                                        uint16_t bits, hsa_signal_t signal)
{
    out->barrier = (hsa_barrier_and_packet_t){.header = HSA_PACKET_TYPE_BARRIER_AND | bits,
                                              .completion_signal = signal};
    queue->written++;
    return out + 1;
}

/* Writes what one packet becomes, and returns the end of that. */
static union gw_aql_packet *rewrite(struct gw_queue *queue, const union gw_aql_packet *packet,
                                    uint64_t index, union gw_aql_packet *out)
{
    struct gw_origin origin = gw_queue_take_claim(queue, index);
    struct gw_dispatch *dispatch = NULL;
    if (gw_packet_is_kernel(packet))
        dispatch = watch_kernel(queue, packet, &origin);
    else
        gw_waiter_release(origin.waiter, true);

    *out = *packet;
    if (dispatch && queue->owner != GW_ROCPROFV3)
        out->kernel.completion_signal = dispatch->timer.signal;
    out++;
    queue->written++;
    if (dispatch && queue->owner == GW_ROCPROFV3) {
        out = put_barrier(queue, out, BARRIER_BIT, dispatch->timer.signal);
    } else if (dispatch && dispatch->theirs.handle) {
        gw_signal_expect(dispatch->theirs, dispatch);
        out = put_barrier(queue, out, BARRIER_BIT, dispatch->theirs);
    }

    /* The hardware's progress shows only in our signals, so no long stretch may lack one. This
     * barrier waits for nothing. */
    if (queue->written - queue->last_watched >= queue->size / 4 && next_spare(queue))
        out = put_barrier(queue, out, 0, watch(queue)->timer.signal);
    return out;
}

/* When the hardware's ring is full, runtimes before ROCm 6 abort or reorder packets. Later ones
 * keep them back until the GPU has run dry. The producer therefore waits here, as it would have
 * waited for room in the queue itself. Returns false if it gave up, and the runtime has to cope. */
static bool wait_for_room(struct gw_queue *queue, uint64_t packets)
{
    enum { MOST_FOR_EACH = 3, RUNTIME_RESERVE = 2 };
    uint64_t needed = MOST_FOR_EACH * packets + RUNTIME_RESERVE, seen = UINT64_MAX;
    for (int64_t moved = 0; queue->oldest && queue->written - queue->retired + needed > queue->size;
         collect(queue, GW_COLLECT_ENDED)) {
        int64_t now = gw_clock_ns(CLOCK_MONOTONIC);
        if (queue->retired != seen)
            moved = now;
        seen = queue->retired;
        if (gw_hsa_habits.keeps_back && now - moved > GW_PATIENCE_NS)
            queue->full_at = seen + 1;
        if (queue->full_at == seen + 1)
            return false;
        pthread_mutex_unlock(&queue->lock);
        sched_yield();
        pthread_mutex_lock(&queue->lock);
    }
    return true;
}

/* ---- Taking the lock ---- */

/* The packets that a handler is given. */
struct batch {
    const union gw_aql_packet *packets;
    uint64_t offset, mask;
};

/* ROCm 7.1 points into the ring even if the batch wraps around its end. */
static struct batch batch_at(const struct gw_queue *queue, const union gw_aql_packet *packets)
{
    const hsa_queue_t *hsa = queue->hsa;
    const union gw_aql_packet *ring = hsa ? hsa->base_address : NULL;
    uint64_t offset = ((uintptr_t)packets - (uintptr_t)ring) / sizeof *ring;
    return ring && offset < queue->size ? (struct batch){ring, offset, queue->size - 1}
                                        : (struct batch){packets, 0, UINT64_MAX};
}

static const union gw_aql_packet *packet_in(const struct batch *batch, uint64_t i)
{
    return &batch->packets[(batch->offset + i) & batch->mask];
}

void gw_dispatch_packets(const void *packets, uint64_t count, uint64_t index, void *data,
                         gw_packet_writer *write)
{
    struct gw_queue *queue = data;
    struct batch batch = batch_at(queue, packets);
    int saved = errno;
    for (uint64_t i = 0; i < count; i++)
        if (packet_in(&batch, i)->kernel.completion_signal.handle)
            gw_signal_reuse(packet_in(&batch, i)->kernel.completion_signal);

    /* rocprofv3 numbers the kernels inside `write`, and its numbers must be ours. */
    static pthread_mutex_t numbering = PTHREAD_MUTEX_INITIALIZER;
    if (GW_UNLIKELY(queue->owner == GW_ROCPROFV3))
        pthread_mutex_lock(&numbering);
    /* A batch goes out in pieces that fit. Once packets may be kept back, the rest must go at once,
     * or it could overtake them; and how much room another tool needs is unknown. */
    for (uint64_t done = 0; done < count;) {
        uint64_t end = count - done > queue->size / 8 ? done + queue->size / 8 : count;
        union gw_aql_packet *out = queue->out;
        pthread_mutex_lock(&queue->lock);
        collect(queue, GW_COLLECT_OLDEST);
        bool has_room = queue->owner != GW_ROCPROFV3 && wait_for_room(queue, end - done);
        if (!has_room || queue->owner != GW_OURS)
            end = count;
        for (; done < end; done++)
            out = rewrite(queue, packet_in(&batch, done), index + done, out);
        pthread_mutex_unlock(&queue->lock);
        errno = saved;
        write(queue->out, out - queue->out);
    }
    if (GW_UNLIKELY(queue->owner == GW_ROCPROFV3))
        pthread_mutex_unlock(&numbering);
}

/* The program may end as soon as it has seen its kernels do so, and must not overtake a thread that
 * is recording them. Any other holder of the lock may keep it for long. */
static void await_collection(const struct gw_queue *queue)
{
    enum { LONGEST_NS = 50000000 };
    int64_t start = gw_clock_ns(CLOCK_MONOTONIC);
    while (queue->is_collected && gw_clock_ns(CLOCK_MONOTONIC) - start < LONGEST_NS)
        sched_yield();
}

bool gw_dispatch_collect(struct gw_queue *queue, enum gw_collect how)
{
    if (how == GW_COLLECT_OLDEST && queue->is_collected)
        await_collection(queue);
    if (!queue->oldest)
        return false;
    if (how == GW_COLLECT_OLDEST ? pthread_mutex_trylock(&queue->lock)
                                 : pthread_mutex_lock(&queue->lock))
        return true;
    if (how != GW_COLLECT_OLDEST)
        queue->is_collected = true;
    collect(queue, how);
    if (how != GW_COLLECT_OLDEST)
        queue->is_collected = false;
    pthread_mutex_unlock(&queue->lock);
    return queue->oldest;
}

void gw_dispatch_distrust(struct gw_queue *queue, uint64_t position)
{
    pthread_mutex_lock(&queue->lock);
    for (struct gw_dispatch *dispatch = queue->oldest; dispatch; dispatch = dispatch->next)
        dispatch->distrusted |= dispatch->position > position;
    pthread_mutex_unlock(&queue->lock);
}

void gw_dispatch_free_spares(struct gw_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    for (struct gw_dispatch *dispatch; (dispatch = queue->spare); free(dispatch)) {
        queue->spare = dispatch->next;
        gw_timer_give_back(&dispatch->timer);
    }
    pthread_mutex_unlock(&queue->lock);
}
