/* channels.c - matching the two ends of each message, in the order of their posting */
#include "analysis/replay/replay.h"

/* An end whose partner has not come. A channel's are all sends or all receives, and form a ring. */
struct end {
    struct gw_arrival arrival;
    uint32_t slot; /* GW_NONE once it is closed */
    uint32_t next;
    uint8_t kind; /* WORK if it is free */
};

struct gw_messages {
    GW_POOL(struct end) ends;
};

struct gw_messages *gw_messages_create(void)
{
    return gw_zalloc(1, sizeof(struct gw_messages));
}

void gw_messages_free(struct gw_messages *c)
{
    GW_POOL_FREE(c->ends);
    free(c);
}

void gw_messages_keep_routes(struct gw_replay *r)
{
    GW_EACH (end, r->channels->ends)
        if (end->kind)
            gw_route_keep(&r->routes, &end->arrival.route);
}

/* Takes the oldest end from a ring. Sets `newest` to GW_NONE if none is left. The result lasts
 * until the next end is added. */
static const struct end *take_oldest(struct gw_messages *c, struct gw_map *rings, uint64_t channel,
                                     uint32_t *newest)
{
    uint32_t index = c->ends.at[*newest].next;
    struct end *oldest = &c->ends.at[index];
    c->ends.at[*newest].next = oldest->next;
    if (index == *newest) {
        gw_map_remove(rings, channel);
        *newest = GW_NONE;
    }
    oldest->kind = GW_STEP_WORK;
    GW_POOL_DROP(c->ends, index);
    return oldest;
}

/* Whether an end's partner may have fallen into a pause, so that counting on would pair the wrong
 * ones. If it did not, that partner is the next orphan, and then the count is right again. */
static bool is_orphan(const struct gw_replay *r, const struct end *end, uint32_t partner)
{
    const struct gw_actor *actor = &r->actors[partner];
    return end->slot == GW_NONE && actor->had_pause &&
           (end->kind == GW_STEP_RECEIVE || (actor->omits && end->arrival.time < actor->resumed));
}

static void match(struct gw_replay *r, const struct gw_step *step, const struct gw_arrival *arrival,
                  const struct end *oldest)
{
    struct gw_slot *own = &r->actors[arrival->rank].slots.at[step->slot];
    own->partner = oldest->arrival;
    own->other = oldest->slot;
    if (oldest->slot != GW_NONE) {
        struct gw_slot *other = &r->actors[oldest->arrival.rank].slots.at[oldest->slot];
        other->partner = *arrival;
        other->other = step->slot;
        if (r->actors[oldest->arrival.rank].awaited == oldest->slot)
            gw_wake(r, oldest->arrival.rank);
    } else if (step->kind == GW_STEP_SEND) {
        r->study->unmatched--;
    }
}

void gw_message_post(struct gw_replay *r, const struct gw_step *step,
                     const struct gw_arrival *arrival)
{
    struct gw_messages *c = r->channels;
    struct gw_map *rings =
        &r->actors[step->kind == GW_STEP_SEND ? step->peer : arrival->rank].rings;
    uint32_t newest = gw_map_get(rings, step->key);
    while (newest != GW_NONE && c->ends.at[newest].kind != step->kind) {
        bool orphan = is_orphan(r, &c->ends.at[c->ends.at[newest].next], arrival->rank);
        const struct end *oldest = take_oldest(c, rings, step->key, &newest);
        if (!orphan) {
            match(r, step, arrival, oldest);
            return;
        }
    }
    /* The other end will never be in the trace. */
    const struct gw_actor *peer = &r->actors[step->peer];
    if (peer->ended || (peer->paused && peer->omits && step->kind == GW_STEP_SEND))
        return;
    struct end end = {*arrival, step->slot, 0, step->kind};
    uint32_t index = GW_POOL_ADD(c->ends, end);
    c->ends.at[index].next = index;
    if (newest != GW_NONE) {
        c->ends.at[index].next = c->ends.at[newest].next;
        c->ends.at[newest].next = index;
    }
    gw_map_set(rings, step->key, index);
    r->actors[arrival->rank].slots.at[step->slot].other = index;
}

void gw_message_postpone(struct gw_replay *r, uint32_t slot, const struct gw_arrival *arrival)
{
    const struct gw_slot *own = &r->actors[arrival->rank].slots.at[slot];
    if (own->other != GW_NONE && own->partner.time < 0)
        r->channels->ends.at[own->other].arrival = *arrival;
    else if (own->other != GW_NONE)
        r->actors[own->partner.rank].slots.at[own->other].partner = *arrival;
}

void gw_message_close(struct gw_replay *r, uint32_t rank, uint32_t slot)
{
    const struct gw_slot *own = &r->actors[rank].slots.at[slot];
    if (own->other != GW_NONE && own->partner.time < 0)
        r->channels->ends.at[own->other].slot = GW_NONE;
    else if (own->other != GW_NONE)
        r->actors[own->partner.rank].slots.at[own->other].other = GW_NONE;
    r->study->unmatched += own->kind == GW_STEP_RECEIVE && own->partner.time < 0;
}
