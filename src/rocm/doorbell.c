/* doorbell.c - keeping an intercepted queue clear of the runtime's own faults
 *
 * The program writes packets to a ring of the runtime's, which passes them to the tools' handlers
 * and then to the hardware's ring.
 *
 * ROCm 7.1 and 7.2 pass on all pending packets as one batch, and mishandle one that wraps around
 * the ring's end: 7.1 reads past the ring, and 7.2 copies it to a buffer that holds 256. So no
 * batch may hold packets of two laps. A producer is held until the runtime has finished the lap
 * before. If its own packets span two laps, the first of the new lap is hidden while the doorbell
 * is rung.
 *
 * Packets for which the hardware has no room are kept back, and the runtime can miss the moment to
 * go on with them. The collector rings the doorbell of a crowded queue that does not move. */
#include "rocm/queue.h"

#include <errno.h>
#include <sched.h>

/* An invalid header that the runtime itself never writes. */
enum { HIDDEN = 0xa500 | HSA_PACKET_TYPE_INVALID };

_Atomic bool gw_doorbells_guarded;

void gw_doorbell_set_up(struct gw_queue *queue, const hsa_queue_t *hsa)
{
    /* Later SDKs work on the hardware's own ring, whose doorbell is of another kind. */
    const amd_signal_t *doorbell = (const amd_signal_t *)hsa->doorbell_signal.handle;
    bool intercepted = doorbell->kind == AMD_SIGNAL_KIND_USER;
    pthread_mutex_lock(&queue->ringing);
    queue->doorbell.handle = intercepted && gw_hsa_habits.keeps_back ? (uintptr_t)doorbell : 0;
    queue->free_below = intercepted && gw_hsa_habits.mishandles_wraps ? queue->size : UINT64_MAX;
    queue->stuck_at = queue->guarded_to = queue->hidden_at = queue->retired_at_last_look = 0;
    pthread_mutex_unlock(&queue->ringing);
}

static uint64_t read_index(const struct gw_queue *queue)
{
    return GW_HSA(hsa_queue_load_read_index_scacquire)(queue->hsa);
}

static uint64_t end_of_lap(const struct gw_queue *queue, uint64_t index)
{
    return (index / queue->size + 1) * queue->size;
}

/* ---- With `ringing` held ---- */

static _Atomic uint16_t *first_header(const struct gw_queue *queue)
{
    return queue->hsa->base_address;
}

static void hide_next_lap(struct gw_queue *queue)
{
    uint64_t next = read_index(queue);
    uint16_t header = *first_header(queue);
    /* At the start of a lap the first packet is that lap's, and a batch is at most a lap long. */
    if (!queue->hidden_at && next % queue->size && end_of_lap(queue, next) <= queue->guarded_to &&
        gw_packet_type(header) != HSA_PACKET_TYPE_INVALID &&
        atomic_compare_exchange_strong(first_header(queue), &header, HIDDEN)) {
        queue->hidden_at = end_of_lap(queue, next);
        queue->hidden_header = header;
    }
}

/* Returns true if the hidden packet's turn had come. */
static bool reveal(struct gw_queue *queue)
{
    if (!queue->hidden_at || read_index(queue) < queue->hidden_at)
        return false;
    atomic_compare_exchange_strong(first_header(queue), &(uint16_t){HIDDEN}, queue->hidden_header);
    queue->hidden_at = 0;
    return true;
}

/* An intercepted queue ignores the value that its doorbell is rung with. */
static void ring(struct gw_queue *queue)
{
    reveal(queue);
    do {
        hide_next_lap(queue);
        GW_HSA(hsa_signal_store_screlease)(queue->doorbell, read_index(queue));
    } while (reveal(queue));
    if (!queue->hidden_at && end_of_lap(queue, read_index(queue)) > queue->guarded_to)
        queue->guarded_to = 0;
}

/* ---- Taking it ---- */

static void guard(struct gw_queue *queue, uint64_t last)
{
    gw_doorbells_guarded = true;
    pthread_mutex_lock(&queue->ringing);
    if (last > queue->guarded_to)
        queue->guarded_to = last;
    pthread_mutex_unlock(&queue->ringing);
}

void gw_doorbell_await_lap(struct gw_queue *queue, uint64_t first, uint64_t last)
{
    int saved = errno;
    uint64_t next = read_index(queue);
    for (int64_t moved = gw_clock_ns(CLOCK_MONOTONIC); last >= end_of_lap(queue, next);) {
        if (next >= first || queue->stuck_at == next + 1) {
            guard(queue, last);
            break;
        }
        /* The packets before ours may not have been rung for, or may have been kept back. */
        if (!pthread_mutex_trylock(&queue->ringing)) {
            ring(queue);
            pthread_mutex_unlock(&queue->ringing);
        }
        uint64_t before = next;
        int64_t now = gw_clock_ns(CLOCK_MONOTONIC);
        if ((next = read_index(queue)) != before)
            moved = now;
        else if (now - moved > GW_PATIENCE_NS)
            queue->stuck_at = next + 1;
        else
            sched_yield();
    }
    queue->free_below = end_of_lap(queue, next);
    errno = saved;
}

bool gw_doorbell_ring_guarded(hsa_signal_t signal)
{
    struct gw_queue *queue = gw_queues;
    while (queue &&
           !(queue->guarded_to && signal.handle && queue->doorbell.handle == signal.handle))
        queue = queue->next;
    if (!queue)
        return false;
    pthread_mutex_lock(&queue->ringing);
    ring(queue);
    pthread_mutex_unlock(&queue->ringing);
    return true;
}

void gw_doorbell_remind(struct gw_queue *queue)
{
    if (pthread_mutex_trylock(&queue->ringing))
        return;
    if (queue->hsa && queue->doorbell.handle) {
        pthread_mutex_lock(&queue->lock);
        bool stands = queue->retired == queue->retired_at_last_look &&
                      queue->written - queue->retired > queue->size / 4;
        queue->retired_at_last_look = queue->retired;
        pthread_mutex_unlock(&queue->lock);
        if (stands || queue->hidden_at)
            ring(queue);
    }
    pthread_mutex_unlock(&queue->ringing);
}
