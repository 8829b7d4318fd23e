/* lane.c - timelines for calls that do not nest on their thread
 *
 * User-level threads may yield inside a call. Two calls then overlap without one containing the
 * other, or a call ends on another thread than it began on. Such a call is written again, whole, to
 * a lane: a ring that no thread owns. A CALL_MOVED record has conversion leave its start out of the
 * thread. There are only as many lanes as such calls overlap. */
#include "probe/internal.h"

enum { MOST_LANES = 1024 };

/* Guarded by the process lock. A lane is in use for as long as its writer has an open call. */
static struct lane {
    struct gw_thread *writer;
    uint64_t free_since; /* no earlier than the end of its last call */
} lanes[MOST_LANES];
static size_t lane_count;

void gw_lanes_reset(void)
{
    lane_count = 0;
}

static struct lane *lane_free_at(uint64_t start)
{
    for (struct lane *lane = lanes; lane < lanes + lane_count; lane++)
        if (lane->free_since <= start && !__atomic_load_n(&lane->writer->open, __ATOMIC_ACQUIRE))
            return lane;
    /* A ring that a thread has left is no use: its times are later than `start`. */
    struct gw_thread *writer = lane_count < MOST_LANES ? gw_process_new_writer(false) : NULL;
    if (!writer)
        return NULL;
    writer->next_reading = UINT64_MAX;
    GW_EMIT(writer, THREAD_BEGIN, GW_THREAD_IS_LANE, start, 0);
    lanes[lane_count] = (struct lane){writer, 0};
    return &lanes[lane_count++];
}

struct gw_thread *gw_lane_take(struct gw_thread *origin, uint64_t start, uint32_t site)
{
    static struct gw_thread nowhere = {.next_reading = UINT64_MAX}; /* it has no ring */
    /* After a fork, the call is the parent's. */
    struct gw_thread *definitions = origin->ring ? gw_process_lock_or_count() : NULL;
    if (!definitions)
        return &nowhere;
    GW_EMIT(definitions, CALL_MOVED, site, gw_now(), start);
    struct lane *lane = lane_free_at(start);
    if (lane) {
        lane->writer->open = start;
        lane->free_since = gw_now();
    }
    gw_process_unlock();
    if (!lane) {
        GW_NOTE(LANES_NO_ROOM, .number = MOST_LANES, .count = 1);
        struct gw_thread *self = gw_thread_always();
        if (self)
            gw_thread_refuse(self, GW_REC_SEND, start); /* its messages are lost too */
        return &nowhere;
    }
    GW_EMIT(lane->writer, ENTER, site, start, 0);
    return lane->writer;
}
