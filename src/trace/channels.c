/* channels.c - the nth send meets the nth receive */
#include "trace/channels.h"

uint32_t gw_channel_meet(gw_tickets *tickets, struct gw_map *queues, uint64_t channel, bool sends)
{
    uint32_t newest = gw_map_get(queues, channel);
    if (newest == GW_NONE || tickets->at[newest].sends == sends)
        return GW_NONE;
    uint32_t oldest = tickets->at[newest].next;
    tickets->at[newest].next = tickets->at[oldest].next;
    if (oldest == newest)
        gw_map_remove(queues, channel);
    GW_POOL_DROP(*tickets, oldest);
    return oldest;
}

uint32_t gw_channel_wait(gw_tickets *tickets, struct gw_map *queues, uint64_t channel, bool sends)
{
    uint32_t ticket = GW_POOL_ADD(*tickets, (struct gw_ticket){.sends = sends});
    uint32_t newest = gw_map_get(queues, channel);
    tickets->at[ticket].next = newest == GW_NONE ? ticket : tickets->at[newest].next;
    if (newest != GW_NONE)
        tickets->at[newest].next = ticket;
    gw_map_set(queues, channel, ticket);
    return ticket;
}

struct gw_matcher {
    GW_VEC(struct gw_matched_end) ends;
    struct gw_map uncountable; /* channels */
    uint64_t stride;
    uint32_t process;      /* whose ends are being added */
    struct gw_map counted; /* its `counts`, by channel and side */
    GW_VEC(struct count {
        uint64_t ends;
        int64_t last;
    }) counts;
};

struct gw_matcher *gw_matcher_create(uint64_t stride)
{
    struct gw_matcher *m = gw_zalloc(1, sizeof *m);
    m->stride = stride;
    return m;
}

/* All sides choose the same ends, as long as each side's come in the order in which they pair. */
static bool is_sampled(struct gw_matcher *m, const struct gw_matched_end *end)
{
    if (end->process != m->process) {
        gw_map_free(&m->counted);
        m->counts.count = 0;
        m->process = end->process;
    }
    uint32_t index = GW_FIND_OR_PUSH(&m->counted, gw_hash_word(end->channel, end->side), m->counts,
                                     {gw_hash_word(0, end->channel) % m->stride, INT64_MIN});
    struct count *count = &m->counts.at[index];
    int64_t time = end->kind == GW_END_RECEIVE ? end->done : end->posted;
    if (time < count->last)
        gw_map_set(&m->uncountable, end->channel, 0);
    count->last = time;
    return count->ends++ % m->stride == 0;
}

void gw_matcher_add(struct gw_matcher *m, const struct gw_end *end, uint32_t process, uint32_t peer,
                    bool cut_off)
{
    bool collective = end->kind == GW_END_COLLECTIVE;
    struct gw_matched_end kept = {collective ? end->comm : gw_channel_of(end, process, peer),
                                  end->posted,
                                  end->done,
                                  collective ? process : end->kind == GW_END_RECEIVE,
                                  end->order,
                                  end->location,
                                  process,
                                  end->kind,
                                  end->flags,
                                  cut_off};
    if (end->flags & GW_END_AFTER_GAP)
        return;
    if (collective && end->flags & GW_END_UNORDERED)
        gw_map_set(&m->uncountable, kept.channel, 0);
    if (m->stride <= 1 || is_sampled(m, &kept))
        GW_PUSH(m->ends, kept);
}

static int by_posting(const void *first, const void *second)
{
    const struct gw_matched_end *a = first, *b = second;
    return a->channel != b->channel ? GW_COMPARE(a->channel, b->channel)
           : a->side != b->side     ? GW_COMPARE(a->side, b->side)
           : a->posted != b->posted ? GW_COMPARE(a->posted, b->posted)
                                    : GW_COMPARE(a->order, b->order);
}

static int by_completion(const void *first, const void *second)
{
    const struct gw_matched_end *a = first, *b = second;
    return GW_COMPARE(a->done, b->done);
}

/* MPI does not order threads, but the nth receive to end can't precede the nth send. That fails
 * only if a killed thread's send had been received before its call returned: then this is false. */
static bool order_receives(const struct gw_matcher *m, struct gw_matched_end *sends,
                           struct gw_matched_end *receives, const struct gw_matched_end *limit)
{
    bool threaded = false;
    for (const struct gw_matched_end *end = sends; end < limit; end++)
        threaded |= end->flags & GW_END_UNORDERED ||
                    end->location != (end < receives ? sends : receives)->location;
    if (threaded || m->stride > 1)
        qsort(receives, limit - receives, sizeof *receives, by_completion);
    return !threaded || !sends->cut_off;
}

void gw_matcher_finish(struct gw_matcher *m, gw_meeting *meet, void *self)
{
    GW_VEC(const struct gw_matched_end *) sides = {0}; /* the next end of each */
    GW_SORT(m->ends, by_posting);
    for (size_t done = 0; done < m->ends.count;) {
        struct gw_matched_end *first = &m->ends.at[done], *limit = first, *last_side = first;
        for (sides.count = 0; done < m->ends.count && limit->channel == first->channel;
             done++, limit++)
            if (limit == first || limit->side != limit[-1].side)
                GW_PUSH(sides, last_side = limit);
        if (gw_map_get(&m->uncountable, first->channel) != GW_NONE ||
            (first->kind != GW_END_COLLECTIVE && !order_receives(m, first, last_side, limit)))
            continue;
        while (sides.count > 1) {
            meet(self, sides.at, sides.count);
            size_t kept = 0;
            GW_EACH (end, sides)
                if (*end + 1 < limit && (*end)[1].side == (*end)->side)
                    sides.at[kept++] = *end + 1;
            sides.count = kept;
        }
    }
    free(sides.at);
    free(m->ends.at);
    free(m->counts.at);
    gw_map_free(&m->counted);
    gw_map_free(&m->uncountable);
    free(m);
}
