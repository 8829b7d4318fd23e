/* messages.c - messages and collectives, as operations that are posted and later end
 *
 * Only its end says whom a receive or a collective is with, but the replay must hear of it when it
 * is posted. So its step is held back until then. */
#include "analysis/scan/scanner.h"
#include "util/hash.h"

enum { STORM_MESSAGES = 64 };

/* ---- Storms: runs of small messages with no work in between ---- */

bool gw_scan_in_storm(const struct gw_scanner *s)
{
    return s->storm.messages > STORM_MESSAGES;
}

void gw_scan_end_storm(struct gw_scanner *s)
{
    int64_t length = gw_clipped(&s->window, s->storm.from, s->storm.until);
    if (gw_scan_in_storm(s) && length) {
        s->tally.storms.ns += length;
        s->tally.storms.count += s->storm.sent;
        gw_loss_note(&s->tally.storms, length, (struct gw_span){s->storm.from, s->storm.until});
    }
    s->storm.messages = s->storm.sent = 0;
}

static void note_size(struct gw_scanner *s, const struct gw_scan_track *t, uint64_t bytes,
                      bool sends)
{
    if (!t->leads || t->call.batch)
        return;
    if (bytes > GW_SMALL_MESSAGE_BYTES) {
        gw_scan_end_storm(s);
        return;
    }
    if (!s->storm.messages++)
        s->storm.from = s->storm.until = s->now;
    s->storm.sent += sends && gw_scan_sees(s, s->now, s->now);
    if (sends && s->storm.messages > s->storm.longest) {
        s->storm.longest = s->storm.messages;
        s->tally.storm_entry = t->call.entry;
    }
}

/* ---- Slots ---- */

static uint32_t take_slot(struct gw_scanner *s)
{
    return GW_POOL_ADD(s->slots, (struct gw_scan_request){0});
}

void gw_scan_begin_mpi(struct gw_scanner *s, struct gw_scan_track *t, struct gw_step *step)
{
    step->flags |= GW_HELD;
    t->call.step = s->first_step + (step - s->steps.at);
    t->call.slot = take_slot(s);
    if (t->call.is.kind == GW_REGION_CCL)
        t->call.batch = ++s->batches;
}

/* A call's first operation takes over the step of its start. */
static uint32_t open_slot(struct gw_scanner *s, struct gw_scan_track *t)
{
    struct gw_scan_call *call = &t->call;
    if (!call->depth)
        *call = (struct gw_scan_call){.start = s->now, .slot = GW_NONE};
    uint32_t slot = call->slot;
    if (slot == GW_NONE) {
        slot = take_slot(s);
        gw_scan_step(s, GW_STEP_WORK)->flags = GW_HELD;
        call->step = s->first_step + s->steps.count - 1;
    }
    call->slot = GW_NONE;
    call->posted = s->has_posted = true;
    s->slots.at[slot] =
        (struct gw_scan_request){call->step, call->start, call->entry, call->batch, false};
    return slot;
}

static void post(struct gw_scanner *s, uint32_t slot, enum gw_step_kind kind, uint64_t key,
                 uint32_t peer)
{
    struct gw_scan_request *request = &s->slots.at[slot];
    struct gw_step *step = gw_scan_held(s, request->step);
    if (peer == GW_NONE) {
        if (step)
            step->flags &= ~GW_HELD;
        return;
    }
    if (!step)
        step = gw_scan_step(s, kind);
    step->kind = kind;
    step->flags &= ~GW_HELD;
    step->since = request->posted;
    step->key = key;
    step->entry = request->entry;
    step->slot = slot;
    step->peer = peer;
    step->batch = request->batch;
    request->is_posted = true;
}

static void release(struct gw_scanner *s, uint32_t slot)
{
    if (s->slots.at[slot].is_posted)
        gw_scan_step(s, GW_STEP_RELEASE)->slot = slot;
    else
        post(s, slot, GW_STEP_WORK, 0, GW_NONE);
    GW_POOL_DROP(s->slots, slot);
}

/* It is a kernel that waits for RCCL's operations, and no call. */
static void complete(struct gw_scanner *s, struct gw_scan_track *t, uint32_t slot)
{
    const struct gw_scan_request *request = &s->slots.at[slot];
    for (size_t i = 0; request->batch && s->running[GW_SCAN_CCL] && i < s->tracks.count; i++) {
        struct gw_scan_track *stream = &s->tracks.at[i];
        if (stream->doing && stream->operation.batch == request->batch) {
            GW_PUSH(stream->completed, slot);
            return;
        }
    }
    if (t->call.depth && t->call.is.communicates && request->is_posted && !request->batch)
        GW_PUSH(t->completed, slot);
    else
        release(s, slot);
}

void gw_scan_end_batch(struct gw_scanner *s, struct gw_scan_track *stream)
{
    GW_EACH (slot, stream->completed)
        release(s, *slot);
    stream->completed.count = 0;
}

void gw_scan_note_open_batch(struct gw_scanner *s)
{
    struct gw_stuck *stuck = &s->tally.stuck;
    if (stuck->entry && s->all->regions[s->tally.entries.at[stuck->entry].region].communicates)
        return;
    const struct gw_scan_request *oldest = NULL;
    for (size_t i = 0; i < s->requests.capacity; i++) {
        const struct gw_map_slot *open = &s->requests.slots[i];
        const struct gw_scan_request *request = open->used ? &s->slots.at[open->value] : NULL;
        if (request && request->batch && (!oldest || request->posted < oldest->posted))
            oldest = request;
    }
    if (oldest)
        *stuck = (struct gw_stuck){oldest->entry, GW_NONE, GW_NONE, oldest->posted};
}

static void keep_request(struct gw_scanner *s, uint64_t id, uint32_t slot)
{
    uint32_t earlier = gw_map_get(&s->requests, id);
    if (earlier != GW_NONE)
        release(s, earlier);
    gw_map_set(&s->requests, id, slot);
}

static uint32_t take_request(struct gw_scanner *s, uint64_t id)
{
    uint32_t slot = gw_map_get(&s->requests, id);
    gw_map_remove(&s->requests, id);
    return slot;
}

/* The slot of a request that is yet to be posted; a new one if its start is not in the trace. */
static uint32_t resume(struct gw_scanner *s, struct gw_scan_track *t, uint64_t id)
{
    uint32_t slot = take_request(s, id);
    if (slot != GW_NONE && !s->slots.at[slot].is_posted)
        return slot;
    if (slot != GW_NONE)
        release(s, slot);
    return open_slot(s, t);
}

/* ---- Messages ---- */

static void count_send(struct gw_scanner *s, uint32_t location, uint64_t bytes)
{
    struct gw_tally *tally = &s->tally;
    uint32_t class = bytes ? 64 - __builtin_clzll(bytes) : 0;
    GW_REACH(tally->sizes, class);
    tally->sizes.at[class].count++;
    tally->sizes.at[class].bytes += bytes;
    if (location == GW_NONE)
        return;
    int32_t peer = s->trace->locations.at[location].rank;
    uint32_t index = GW_FIND_OR_PUSH(&s->peers, peer, tally->peers, {peer, 0, 0});
    tally->peers.at[index].count++;
    tally->peers.at[index].bytes += bytes;
}

static uint32_t post_message(struct gw_scanner *s, struct gw_scan_track *t, uint32_t slot,
                             const struct gw_event *event, bool sends)
{
    uint32_t location = gw_trace_peer(s->trace, event->subject, t->location, event->peer);
    uint32_t peer = location == GW_NONE ? GW_NONE : s->all->ranks[location];
    uint64_t channel = gw_hash_word(gw_hash_word(0, gw_pair(event->subject, event->tag)),
                                    sends ? gw_pair(s->rank, peer) : gw_pair(peer, s->rank));
    post(s, slot, sends ? GW_STEP_SEND : GW_STEP_RECEIVE, channel,
         peer == s->rank ? GW_NONE : peer);
    note_size(s, t, event->bytes, sends);
    if (sends && gw_scan_sees(s, s->now, s->now))
        count_send(s, location, event->bytes);
    return slot;
}

/* ---- Collectives ---- */

static bool is_root(const struct gw_scanner *s, const struct gw_scan_track *t,
                    const struct gw_event *event)
{
    if (s->trace->comms.at[event->subject].inter)
        return event->peer == OTF2_COLLECTIVE_ROOT_SELF;
    uint32_t root = gw_trace_peer(s->trace, event->subject, t->location, event->peer);
    return root != GW_NONE && s->all->ranks[root] == s->rank;
}

static enum gw_collective_role role_of(const struct gw_scanner *s, const struct gw_scan_track *t,
                                       const struct gw_event *event)
{
    switch (event->operation) {
    case OTF2_COLLECTIVE_OP_BARRIER:
        return GW_AT_BARRIER;
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_SCATTERV:
        return is_root(s, t, event) ? GW_GIVING_ROOT : GW_NEEDS_ROOT;
    case OTF2_COLLECTIVE_OP_REDUCE:
    case OTF2_COLLECTIVE_OP_GATHER:
    case OTF2_COLLECTIVE_OP_GATHERV:
        return is_root(s, t, event) ? GW_TAKING_ROOT : GW_FEEDS_ROOT;
    case OTF2_COLLECTIVE_OP_ALLREDUCE:
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK:
        return GW_NEEDS_ALL;
    case OTF2_COLLECTIVE_OP_ALLGATHER:
    case OTF2_COLLECTIVE_OP_ALLGATHERV:
    case OTF2_COLLECTIVE_OP_ALLTOALL:
        return t->call.depth && t->call.is.among_neighbours ? GW_NEEDS_SOME : GW_NEEDS_ALL;
    default:
        if (t->call.depth && t->call.is.kind == GW_REGION_STARTUP)
            return GW_NEEDS_ALL;
        return event->operation == OTF2_COLLECTIVE_OP_DESTROY_HANDLE ? GW_FREES : GW_NEEDS_SOME;
    }
}

static uint32_t post_collective(struct gw_scanner *s, struct gw_scan_track *t, uint32_t slot,
                                const struct gw_event *event)
{
    const struct gw_trace_comm *comm = &s->trace->comms.at[event->subject];
    bool alone = comm->groups[0].count + comm->groups[1].count < 2;
    post(s, slot, GW_STEP_COLLECTIVE, role_of(s, t, event), alone ? GW_NONE : event->subject);
    if (t->leads)
        gw_scan_end_storm(s);
    return slot;
}

static uint32_t post_fence(struct gw_scanner *s, uint32_t slot, const struct gw_event *event)
{
    uint32_t comm = s->trace->windows.at[event->subject];
    bool alone = comm == GW_NONE || s->trace->comms.at[comm].groups->count < 2;
    post(s, slot, GW_STEP_COLLECTIVE, GW_NEEDS_SOME,
         alone ? GW_NONE : gw_window_comm(s->trace, event->subject));
    return slot;
}

void gw_scan_communication(struct gw_scanner *s, struct gw_scan_track *t,
                           const struct gw_event *event)
{
    uint32_t slot;
    switch (event->kind) {
    case GW_EVENT_SEND:
    case GW_EVENT_RECV:
        complete(s, t, post_message(s, t, open_slot(s, t), event, event->kind == GW_EVENT_SEND));
        break;
    case GW_EVENT_ISEND:
        keep_request(s, event->id, post_message(s, t, open_slot(s, t), event, true));
        break;
    case GW_EVENT_IRECV_REQUEST:
    case GW_EVENT_ICOLLECTIVE_REQUEST:
        keep_request(s, event->id, open_slot(s, t));
        break;
    case GW_EVENT_IRECV:
        complete(s, t, post_message(s, t, resume(s, t, event->id), event, false));
        break;
    case GW_EVENT_ISEND_COMPLETE:
        if ((slot = take_request(s, event->id)) != GW_NONE)
            complete(s, t, slot);
        break;
    case GW_EVENT_REQUEST_CANCELLED:
        if ((slot = take_request(s, event->id)) != GW_NONE)
            release(s, slot);
        break;
    case GW_EVENT_COLLECTIVE_END:
        complete(s, t, post_collective(s, t, open_slot(s, t), event));
        break;
    case GW_EVENT_ICOLLECTIVE_COMPLETE:
        complete(s, t, post_collective(s, t, resume(s, t, event->id), event));
        break;
    case GW_EVENT_RMA_COLLECTIVE_END:
        complete(s, t, post_fence(s, open_slot(s, t), event));
        break;
    default:
        break;
    }
}

uint32_t gw_scan_end_mpi(struct gw_scanner *s, struct gw_scan_track *t, bool returns)
{
    struct gw_scan_call *call = &t->call;
    /* Older writers record no collective in MPI_Init and MPI_Finalize. */
    if (call->is.kind == GW_REGION_STARTUP && !call->posted && returns && !s->trace->ours) {
        uint32_t slot = open_slot(s, t);
        post(s, slot, GW_STEP_COLLECTIVE, GW_NEEDS_ALL, gw_everyone_comm(s->trace));
        complete(s, t, slot);
    }
    if (call->batch && call->posted && !call->launched && call->correlation)
        gw_map_set(&s->batch_of, call->correlation, call->batch);
    if (call->slot != GW_NONE) {
        s->slots.at[call->slot] = (struct gw_scan_request){.step = call->step};
        release(s, call->slot);
    }
    uint32_t last = t->completed.count ? GW_LAST(t->completed) : GW_NONE;
    GW_EACH (slot, t->completed) {
        if (*slot != last)
            gw_scan_step(s, GW_STEP_COMPLETE)->slot = *slot;
        GW_POOL_DROP(s->slots, *slot);
    }
    t->completed.count = 0;
    return last;
}
