/* dispatch.c - timing the kernels of an intercepted queue
 *
 * A GPU stamps a kernel's times into its completion signal, so each kernel gets a signal of ours.
 * If it had one of the program's, that moves to a barrier right behind it. Nothing waits for our
 * signals: they are read at the queue's next dispatch, when the program has synchronised, and by
 * the collector. Other packets pass untouched.
 *
 * Beside rocprofv3, kernels keep their signals: they are recorded as they pass, and conversion
 * takes their times from its files. */
#include "rocm/queue.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "gpu/filter.h"
#include "rocm/blit.h"
#include "util/hash.h"

enum { BARRIER_BIT = 1 << HSA_PACKET_HEADER_BARRIER };

/* A packet in flight that has a signal of ours. It keeps the signal while it is spare. */
struct gw_dispatch {
    struct gw_dispatch *next;
    hsa_signal_t signal, theirs;
    struct gw_waiter *waiter;
    uint64_t position;
    bool recorded;
    bool in_order; /* starts only when all before it have ended */
    struct gw_rec_gpu record;
};

static _Atomic uint64_t dispatches; /* of the process, recorded or not */

/* ---- With the queue's lock held ---- */

static void finish(struct gw_queue *queue, struct gw_dispatch *dispatch, bool ended)
{
    hsa_amd_profiling_dispatch_time_t time = {0};
    /* The runtime would translate a missing stamp into a time that looks real. */
    const amd_signal_t *stamps = (const amd_signal_t *)dispatch->signal.handle;
    if (ended && stamps->start_ts && stamps->end_ts)
        GW_HSA(hsa_amd_profiling_get_dispatch_time)(queue->device->agent, dispatch->signal, &time);
    struct gw_hsa_span span = {time.start, time.end};
    if (dispatch->theirs.handle)
        gw_signal_set_times(dispatch->theirs, dispatch, span);
    if (dispatch->recorded)
        gw_operation_end(&dispatch->record, ended ? &span : NULL);
    gw_waiter_release(dispatch->waiter, ended);
    if (ended) {
        if (dispatch->position > queue->retired)
            queue->retired = dispatch->position;
        dispatch->next = queue->spare;
        queue->spare = dispatch;
    } else {
        free(dispatch); /* but not its signal, which the GPU may yet write */
    }
}

static void collect(struct gw_queue *queue, enum gw_collect how)
{
    struct gw_dispatch *kept = NULL, *next;
    for (struct gw_dispatch *dispatch = queue->oldest; dispatch; dispatch = next) {
        next = dispatch->next;
        bool ended = gw_signal_value(dispatch->signal) == 0;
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

/* Starts to watch the packet that is written next. NULL if memory has run out. */
static struct gw_dispatch *watch(struct gw_queue *queue)
{
    struct gw_dispatch *dispatch = queue->spare;
    if (GW_LIKELY(dispatch)) {
        queue->spare = dispatch->next;
        amd_signal_t *signal = (amd_signal_t *)dispatch->signal.handle;
        signal->start_ts = signal->end_ts = 0;
        signal->value = 1;
    } else {
        /* Such a signal raises no interrupt, and uses none of the process's 4096 events. */
        dispatch = malloc(sizeof *dispatch);
        if (!dispatch || GW_HSA(hsa_amd_signal_create)(1, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY,
                                                       &dispatch->signal)) {
            free(dispatch);
            return NULL;
        }
    }
    dispatch->next = NULL;
    dispatch->theirs.handle = 0;
    dispatch->waiter = NULL;
    dispatch->recorded = dispatch->in_order = false;
    dispatch->position = queue->last_watched = queue->written + 1;
    if (queue->newest)
        queue->newest->next = dispatch;
    else
        atomic_store_explicit(&queue->oldest, dispatch, memory_order_relaxed);
    return queue->newest = dispatch;
}

static struct gw_kernel kernel_at(struct gw_queue *queue, uint64_t object)
{
    uint32_t epoch = gw_kernel_epoch;
    if (GW_UNLIKELY(queue->kernel_epoch != epoch)) {
        memset(queue->kernels, 0, sizeof queue->kernels);
        queue->kernel_epoch = epoch;
    }
    __auto_type slot = &queue->kernels[gw_hash_word(0, object) >> (64 - GW_KERNEL_CACHE_BITS)];
    if (GW_UNLIKELY(slot->object != object)) {
        slot->kernel = gw_kernel_at(queue->device, object);
        slot->object = object;
    }
    return slot->kernel;
}

static void describe_blit(struct gw_rec_gpu *record, struct gw_kernel kernel, const void *arguments)
{
    struct gw_transfer transfer;
    bool fills = kernel.blit >= GW_BLIT_FILL;
    if (arguments &&
        gw_blit_read(kernel.blit, arguments, kernel.argument_bytes, record->grid, &transfer)) {
        record->bytes = transfer.bytes;
        gw_operation_set_ends(record, fills ? 0 : gw_device_id_at(transfer.from, 0),
                              gw_device_id_at(transfer.to, 0), fills);
    } else {
        GW_NOTE_ONCE(true, "some copies or fills appear only as __amd_rocclr kernels, without "
                           "direction and size: the arguments of those kernels are unknown");
    }
}

static void describe(struct gw_rec_gpu *record, const struct gw_queue *queue,
                     const hsa_kernel_dispatch_packet_t *packet, struct gw_kernel kernel)
{
    record->flags |= GW_GPU_KERNEL;
    record->device = queue->device->id;
    record->queue = queue->number;
    record->kernel = kernel.id;
    record->grid[0] = packet->grid_size_x;
    record->grid[1] = packet->grid_size_y;
    record->grid[2] = packet->grid_size_z;
    record->workgroup[0] = packet->workgroup_size_x;
    record->workgroup[1] = packet->workgroup_size_y;
    record->workgroup[2] = packet->workgroup_size_z;
    record->lds_bytes = packet->group_segment_size;
    record->scratch_bytes = packet->private_segment_size;
    if (kernel.blit && gw_domains() & GW_DOMAIN_COPY)
        describe_blit(record, kernel, packet->kernarg_address);
}

/* Returns NULL if the kernel is to run as it is. */
static struct gw_dispatch *watch_kernel(struct gw_queue *queue,
                                        const hsa_kernel_dispatch_packet_t *packet,
                                        const struct gw_origin *origin)
{
    if (GW_UNLIKELY(!gw_gpu.dispatched))
        gw_gpu.dispatched = true;
    uint64_t number = atomic_fetch_add_explicit(&dispatches, 1, memory_order_relaxed) + 1;
    struct gw_kernel kernel = kernel_at(queue, packet->kernel_object);
    bool recorded =
        !origin->muted &&
        (kernel.blit || (gw_domains() & GW_DOMAIN_KERNEL && gw_filter_traces(kernel.id)));
    if (gw_beside_rocprofv3 && recorded) {
        struct gw_rec_gpu record = gw_operation(origin);
        record.dispatch = number;
        record.flags |= GW_GPU_UNTIMED;
        describe(&record, queue, packet, kernel);
        gw_operation_write(&record);
        recorded = false;
    }
    if (!recorded && !origin->waiter)
        return NULL;
    struct gw_dispatch *dispatch = watch(queue);
    if (!dispatch) {
        GW_NOTE_ONCE(true, "some kernels are missing: there was no memory to time them");
        gw_waiter_release(origin->waiter, false);
        return NULL;
    }
    if (!gw_beside_rocprofv3)
        dispatch->theirs = packet->completion_signal;
    dispatch->waiter = origin->waiter;
    dispatch->recorded = recorded;
    dispatch->in_order = packet->header & BARRIER_BIT;
    dispatch->record = gw_operation(origin);
    dispatch->record.dispatch = number;
    describe(&dispatch->record, queue, packet, kernel);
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
    struct gw_origin origin;
    if (!gw_queue_take_claim(queue, index, &origin))
        origin = (struct gw_origin){
            .launch = gw_now(), .stream = GW_STREAM_UNKNOWN, .muted = gw_is_off()};
    hsa_signal_t theirs = packet->kernel.completion_signal;
    struct gw_dispatch *dispatch = NULL;
    if ((packet->kernel.header & 0xff) == HSA_PACKET_TYPE_KERNEL_DISPATCH)
        dispatch = watch_kernel(queue, &packet->kernel, &origin);
    else
        gw_waiter_release(origin.waiter, true);

    *out = *packet;
    if (dispatch && !gw_beside_rocprofv3)
        out->kernel.completion_signal = dispatch->signal;
    out++;
    queue->written++;
    if (dispatch && gw_beside_rocprofv3) {
        out = put_barrier(queue, out, BARRIER_BIT, dispatch->signal);
    } else if (dispatch && theirs.handle) {
        gw_signal_expect(theirs, dispatch);
        out = put_barrier(queue, out, BARRIER_BIT, theirs);
    }

    /* The hardware's progress shows only in our signals, so no long stretch may lack one. This
     * barrier waits for nothing. */
    if (!queue->may_overflow && queue->written - queue->last_watched >= queue->size / 4 &&
        (dispatch = watch(queue)))
        out = put_barrier(queue, out, 0, dispatch->signal);
    return out;
}

/* Before ROCm 6, the runtime aborts or reorders packets when the hardware's ring is full. The
 * producer therefore waits here, as it would have waited for room in the queue itself. */
static void wait_for_room(struct gw_queue *queue)
{
    enum { MOST_WRITTEN = 3, RUNTIME_RESERVE = 2 };
    while (queue->oldest &&
           queue->written - queue->retired + MOST_WRITTEN + RUNTIME_RESERVE > queue->size) {
        pthread_mutex_unlock(&queue->lock);
        sched_yield();
        pthread_mutex_lock(&queue->lock);
        collect(queue, GW_COLLECT_ENDED);
    }
}

/* ---- Taking the lock ---- */

void gw_dispatch_packets(const void *packets, uint64_t count, uint64_t index, void *data,
                         gw_packet_writer *write)
{
    const union gw_aql_packet *in = packets;
    struct gw_queue *queue = data;
    union gw_aql_packet *out = queue->out;
    int saved = errno;
    for (uint64_t i = 0; i < count; i++)
        if (in[i].kernel.completion_signal.handle)
            gw_signal_reuse(in[i].kernel.completion_signal);

    /* rocprofv3 numbers the kernels inside `write`, and its numbers must be ours. */
    static pthread_mutex_t numbering = PTHREAD_MUTEX_INITIALIZER;
    if (GW_UNLIKELY(gw_beside_rocprofv3))
        pthread_mutex_lock(&numbering);
    pthread_mutex_lock(&queue->lock);
    collect(queue, GW_COLLECT_OLDEST);
    if (!queue->may_overflow)
        wait_for_room(queue);
    for (uint64_t i = 0; i < count; i++)
        out = rewrite(queue, &in[i], index + i, out);
    pthread_mutex_unlock(&queue->lock);

    errno = saved;
    write(queue->out, out - queue->out); /* the runtime allows one call */
    if (GW_UNLIKELY(gw_beside_rocprofv3))
        pthread_mutex_unlock(&numbering);
}

bool gw_dispatch_collect(struct gw_queue *queue, enum gw_collect how)
{
    if (!queue->oldest)
        return false;
    if (how == GW_COLLECT_OLDEST ? pthread_mutex_trylock(&queue->lock)
                                 : pthread_mutex_lock(&queue->lock))
        return true;
    collect(queue, how);
    pthread_mutex_unlock(&queue->lock);
    return queue->oldest;
}

void gw_dispatch_free_spares(struct gw_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    for (struct gw_dispatch *dispatch; (dispatch = queue->spare); free(dispatch)) {
        queue->spare = dispatch->next;
        GW_HSA(hsa_signal_destroy)(dispatch->signal);
    }
    pthread_mutex_unlock(&queue->lock);
}
