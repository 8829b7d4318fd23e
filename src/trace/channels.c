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
    struct gw_sorter_room room;
    struct gw_sorter *ends;
    uint64_t count; /* once they are sorted */
    bool sorted;
};

static int by_posting(const void *first, const void *second)
{
    const struct gw_matched_end *a = first, *b = second;
    return a->channel != b->channel ? GW_COMPARE(a->channel, b->channel)
           : a->side != b->side     ? GW_COMPARE(a->side, b->side)
           : a->posted != b->posted ? GW_COMPARE(a->posted, b->posted)
                                    : GW_COMPARE(a->order, b->order);
}

struct gw_matcher *gw_matcher_create(struct gw_sorter_room room)
{
    return GW_NEW(struct gw_matcher, room,
                  .ends = gw_sorter_create(sizeof(struct gw_matched_end), by_posting, room));
}

void gw_matcher_destroy(struct gw_matcher *m)
{
    gw_sorter_destroy(m->ends);
    free(m);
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
    if (!(end->flags & GW_END_AFTER_GAP))
        gw_sorter_add(m->ends, &kept);
}

/* The ends of one side of a channel that have yet to meet. */
struct side {
    struct gw_sorter *ends;
    uint64_t next, limit;
    struct gw_matched_end end; /* the latest that was read */
};

struct channel {
    GW_VEC(struct side) sides;
    GW_VEC(const struct gw_matched_end *) meeting;
    bool threaded, unordered;
};

/* Reads the channel whose ends start at `next`. Returns where the next one's do. */
static uint64_t read_channel(const struct gw_matcher *m, uint64_t next, struct channel *c)
{
    c->sides.count = 0;
    c->threaded = c->unordered = false;
    for (; next < m->count; next++) {
        const struct gw_matched_end *end = gw_sorter_at(m->ends, next);
        if (c->sides.count && end->channel != c->sides.at->end.channel)
            break;
        if (!c->sides.count || end->side != GW_LAST(c->sides).end.side)
            GW_PUSH(c->sides, {m->ends, next, next, *end});
        GW_LAST(c->sides).limit++;
        c->threaded |= end->location != GW_LAST(c->sides).end.location;
        c->unordered |= end->flags & GW_END_UNORDERED;
    }
    return next;
}

static void meet_in_turn(struct channel *c, gw_meeting *meet, void *self)
{
    while (c->sides.count > 1) {
        c->meeting.count = 0;
        GW_EACH (side, c->sides) {
            side->end = *(const struct gw_matched_end *)gw_sorter_at(side->ends, side->next++);
            GW_PUSH(c->meeting, &side->end);
        }
        meet(self, c->meeting.at, c->meeting.count);
        c->sides.count = 0;
        for (const struct side *side = c->sides.at; side < c->sides.at + c->meeting.count; side++)
            if (side->next < side->limit)
                c->sides.at[c->sides.count++] = *side;
    }
}

static int by_completion(const void *first, const void *second)
{
    const struct gw_matched_end *a = first, *b = second;
    return GW_COMPARE(a->done, b->done);
}

/* MPI does not order threads, but the nth receive to end can't precede the nth send. That fails
 * only if a killed thread's send had been received before its call returned. */
static void meet_threads(const struct gw_matcher *m, struct channel *c, gw_meeting *meet,
                         void *self)
{
    if (c->sides.count != 2 || c->sides.at->end.cut_off)
        return;
    struct side *receives = &c->sides.at[1];
    struct gw_sorter *ended =
        gw_sorter_create(sizeof(struct gw_matched_end), by_completion, m->room);
    while (receives->next < receives->limit)
        gw_sorter_add(ended, gw_sorter_at(m->ends, receives->next++));
    *receives = (struct side){ended, .limit = gw_sorter_finish(ended)};
    if (receives->limit)
        meet_in_turn(c, meet, self);
    gw_sorter_destroy(ended);
}

void gw_matcher_meet(struct gw_matcher *m, gw_meeting *meet, void *self)
{
    m->count = m->sorted ? m->count : gw_sorter_finish(m->ends);
    m->sorted = true;
    struct channel c = {0};
    for (uint64_t next = 0; next < m->count && !gw_failed(m->room.error);) {
        next = read_channel(m, next, &c);
        bool collective = c.sides.at->end.kind == GW_END_COLLECTIVE;
        if (!collective && (c.threaded || c.unordered))
            meet_threads(m, &c, meet, self);
        else if (!c.unordered)
            meet_in_turn(&c, meet, self);
    }
    GW_FREE_ALL(c.sides.at, c.meeting.at);
}
