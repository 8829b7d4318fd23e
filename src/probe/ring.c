/* ring.c - the writer's slow path: wrapping around, calling for a drain, waiting for room */
#include "probe/internal.h"

#include <errno.h>

/* How long a thread waits for a recorder that takes nothing, before it drops records instead. */
#define STALL_LIMIT_NS (2 * GW_NS_PER_S)
#define NAP_NS (50 * GW_NS_PER_MS)

/* Room for what this file may write ahead of a record. */
enum { PREFIX_BYTES = 3 * 8 + GW_SIZE_EPOCH + GW_SIZE_GAP + GW_SIZE_STALL };

static bool recorder_gone(void)
{
    int busy = pthread_mutex_trylock(&gw_hub->alive);
    if (busy != EBUSY)
        atomic_store(&gw_hub->closed, 1);
    if (!busy || busy == EOWNERDEAD)
        pthread_mutex_unlock(&gw_hub->alive);
    return atomic_load(&gw_hub->closed);
}

static uint64_t end_of_room(const struct gw_thread *thread)
{
    return atomic_load(&thread->ring->tail) + thread->mask + 1;
}

static bool wait_for_room(struct gw_thread *thread, uint64_t end)
{
    struct gw_ring *ring = thread->ring;
    int64_t waited = 0;
    atomic_store(&ring->waiting, 1);
    for (;;) {
        uint32_t drains = atomic_load(&ring->drains);
        if (end <= end_of_room(thread) || waited >= STALL_LIMIT_NS || recorder_gone())
            break;
        gw_hub_ring(gw_hub);
        int64_t before = gw_clock_ns(CLOCK_MONOTONIC);
        gw_futex_wait(&ring->drains, drains, NAP_NS);
        /* A longer nap means that the whole job was stopped, which is not the recorder's fault. */
        int64_t nap = gw_clock_ns(CLOCK_MONOTONIC) - before;
        waited += nap < 2 * NAP_NS ? nap : 2 * NAP_NS;
    }
    atomic_store(&ring->waiting, 0);
    return end <= end_of_room(thread);
}

static bool drop(struct gw_thread *thread, uint64_t time)
{
    struct gw_ring *ring = thread->ring;
    if (!atomic_load(&ring->dropped))
        atomic_store(&ring->dropped_since, time);
    atomic_fetch_add(&ring->dropped, 1);
    thread->limit = 0;
    if (atomic_load(&gw_hub->closed))
        gw_process_detach();
    return false;
}

static bool make_room(struct gw_thread *thread, size_t bytes, uint64_t time)
{
    struct gw_ring *ring = thread->ring;
    uint64_t size = thread->mask + 1, dropped = atomic_load(&ring->dropped), stalled_until = 0;
    uint64_t to_edge = size - (thread->head & thread->mask);
    uint64_t padding = bytes + PREFIX_BYTES > to_edge ? to_edge : 0;
    uint64_t end = thread->head + padding + PREFIX_BYTES + bytes;

    if (atomic_load(&gw_hub->closed))
        return drop(thread, time);
    if (end > end_of_room(thread)) {
        /* One timeout is enough: do not wait again until the recorder has moved. */
        if (dropped || !wait_for_room(thread, end))
            return drop(thread, time);
        stalled_until = gw_now();
    }

    memset(ring->data + (thread->head & thread->mask), GW_REC_PAD, padding);
    thread->head += padding;
    if (time >> 32 != thread->epoch || !thread->head) {
        thread->epoch = time >> 32;
        gw_put(thread, gw_record_head(GW_REC_EPOCH, 0, time), &(uint64_t){thread->epoch}, 8);
    }
    if (dropped) {
        struct gw_rec_gap gap = {atomic_load(&ring->dropped_since), 0};
        gap.records = atomic_exchange(&ring->dropped, 0);
        gw_put(thread, gw_record_head(GW_REC_GAP, 0, time), &gap, sizeof gap);
    }
    if (stalled_until)
        gw_put(thread, gw_record_head(GW_REC_STALL, 0, time), &stalled_until, 8);

    /* Come back at the next quarter of the ring, and call for a drain once it is half full. */
    uint64_t room = end_of_room(thread);
    uint64_t next_quarter = ((thread->head + bytes - 1) | (size / 4 - 1)) + 1;
    thread->limit = next_quarter < room ? next_quarter : room;
    if (room - thread->head <= size / 2 + PREFIX_BYTES + bytes)
        gw_hub_ring(gw_hub);
    return true;
}

/* Writes what polls have held back. */
static void end_run(struct gw_thread *thread)
{
    struct gw_run *run = &thread->run;
    bool polling = run->polling;
    run->polling = false;
    run->head = 0;
    for (size_t i = 0; i < run->count; i++) {
        if (run->folds[i].calls && make_room(thread, 8 + GW_SIZE_FOLD, run->missed))
            gw_put(thread, gw_record_head(GW_REC_FOLD, run->sites[i], run->missed), &run->folds[i],
                   GW_SIZE_FOLD);
        run->folds[i] = (struct gw_rec_fold){0};
    }
    if (polling && make_room(thread, 8, run->start))
        gw_put(thread, gw_record_head(GW_REC_ENTER, run->sites[run->current], run->start), run, 0);
}

/* A marker stands alone. Anything else that is missing may have a part in the pairing of messages,
 * which a gap interrupts. */
void gw_thread_refuse(struct gw_thread *thread, enum gw_record_type type, uint64_t time)
{
    if (type == GW_REC_PUSH || type == GW_REC_POP || type == GW_REC_RANGE_START ||
        type == GW_REC_RANGE_STOP || type == GW_REC_MARK)
        atomic_fetch_add(&gw_hub->refused, 1);
    else if (thread->ring)
        drop(thread, time);
}

void gw_thread_abandon_record(struct gw_thread *thread)
{
    if (!thread->busy)
        return;
    thread->epoch = UINT32_MAX;
    thread->limit = 0;
    thread->busy = false;
}

bool gw_thread_make_room(struct gw_thread *thread, size_t bytes, uint64_t time)
{
    if (!thread->ring) /* inherited through fork */
        return false;
    int saved = errno;
    end_run(thread);
    bool room = make_room(thread, bytes, time);
    errno = saved;
    return room;
}
