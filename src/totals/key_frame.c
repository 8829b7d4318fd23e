/* key_frame.c - a follower's state, as the few blocks that would bring another follower to it */
#include "totals/records.h"
#include "totals/state.h"

static void add_count(void *counts, uint32_t process, const struct gw_end_count *count)
{
    if (count->count)
        gw_blocks_add(counts, GW_BLOCK_END_COUNTS, process, count, sizeof *count);
}

/* What belongs to no one thread. */
static void add_process_state(struct gw_record_writer *w, const struct gw_followed_process *p,
                              uint64_t time)
{
    GW_EACH (memory, p->memory)
        if (memory->bytes > 0)
            gw_record_put(w, GW_REC_MEMORY, 0, time, memory);
    GW_EACH (file, p->files)
        if (file->is_open)
            gw_record_put(w, GW_REC_IO_OPEN, file->id, time, &file->mode);
    GW_EACH (range, p->ranges)
        gw_record_put(w, range->site ? GW_REC_RANGE_START : GW_REC_RANGE_STOP, range->site,
                      range->time, &range->id);
    GW_EACH (half, p->receives)
        if (half->comm)
            gw_record_put(w, GW_REC_IRECV_POSTED, half->comm, time, &half->is);
        else
            gw_record_put(w, GW_REC_REQUEST_CANCELLED, 0, time, &half->is.request);
}

static void add_open_regions(struct gw_record_writer *w, const struct gw_followed_ring *ring,
                             uint64_t time)
{
    if (ring->seat.team)
        gw_record_put(w, GW_REC_TEAM_BEGIN, 0, time, &ring->seat);
    GW_EACH (region, ring->open) {
        size_t depth = region - ring->open.at + 1;
        gw_record_put(w, region->is_marker ? GW_REC_PUSH : GW_REC_ENTER, region->site,
                      region->start, &region->value);
        if (!region->is_marker && region->value)
            gw_record_put(w, GW_REC_CORRELATION, 0, region->start, &region->value);
        if (depth == ring->call_depth && ring->await.comm)
            gw_record_put(w, GW_REC_AWAIT, ring->await.comm, region->start, &ring->await.is);
        if (depth == ring->wait_depth)
            gw_record_put(w, GW_REC_TEAM_WAIT, region->site, region->start, NULL);
    }
    const struct gw_poll_run *run = &ring->run;
    if (run->count) {
        gw_record_put(w, GW_REC_ENTER, run->sites->id, run->start, NULL);
        gw_record_put(w, GW_REC_MISS, run->sites->id, run->missed, NULL);
    }
    for (size_t i = 0; i < run->count; i++)
        if (run->sites[i].fold.calls)
            gw_record_put(w, GW_REC_FOLD, run->sites[i].id, run->missed, &run->sites[i].fold);
    if (ring->is_paused)
        gw_record_put(w, GW_REC_RECORDING, GW_KEEPS_ENDS, ring->now, NULL);
}

void gw_follower_key_frame(const struct gw_follower *f, struct gw_block_writer *to)
{
    for (size_t i = f->exchange_count - GW_MIN(f->exchange_count, GW_KEPT_EXCHANGES);
         i < f->exchange_count; i++)
        gw_blocks_add(to, GW_BLOCK_EXCHANGE, 0, &f->exchanges[i % GW_KEPT_EXCHANGES],
                      sizeof *f->exchanges);
    gw_follower_each_count(f, add_count, to);
    struct gw_record_writer w = {0};
    GW_EACH (p, f->processes) {
        bool is_first = true;
        if ((*p)->in_flight.count)
            gw_blocks_add(to, GW_BLOCK_IN_FLIGHT, (*p)->id, (*p)->in_flight.at,
                          (*p)->in_flight.count * sizeof *(*p)->in_flight.at);
        GW_EACH (each, (*p)->rings) {
            const struct gw_followed_ring *ring = *each;
            if (ring->use == GW_RING_DEFINITIONS || !ring->now)
                continue;
            uint64_t time = ring->open.count  ? ring->open.at->start
                            : ring->run.count ? ring->run.start
                                              : ring->now;
            gw_record_writer_restart(&w);
            if (ring->tid || ring->is_lane)
                gw_record_put(&w, GW_REC_THREAD_BEGIN, ring->is_lane ? GW_THREAD_IS_LANE : 0, time,
                              &(uint64_t){ring->tid});
            if (is_first)
                add_process_state(&w, *p, time);
            is_first = false;
            add_open_regions(&w, ring, time);
            gw_record_put_epoch(&w, ring->epoch);
            gw_blocks_add(to, GW_BLOCK_RECORDS, ring->id, w.words.at, 8 * w.words.count);
        }
    }
    free(w.words.at);
    gw_blocks_add(to, GW_BLOCK_MOMENT, 0, &f->latest, sizeof f->latest);
}
