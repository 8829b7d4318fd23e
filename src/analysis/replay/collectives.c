/* collectives.c - matching the members of each collective, by counting on its communicator */
#include "analysis/replay/replay.h"

struct instance {
    struct gw_arrival latest, root;
    uint32_t expected, arrived, open;
    uint64_t serial;
};

struct member {
    uint64_t next; /* the number of its next collective */
    struct gw_alignment aligned;
};

struct comm {
    bool known;
    bool partial;   /* some members were not recorded */
    uint32_t size;  /* the others */
    uint64_t first; /* the number of instances.at[head] */
    size_t head;
    struct gw_arrival before; /* the latest at the collective before that one */
    GW_VEC(struct instance) instances;
    GW_VEC(struct member) members;
    GW_VEC(uint32_t) ranks; /* by member */
    struct gw_map member_of;
};

struct gw_collectives {
    struct comm *comms;
    size_t count;
};

struct gw_collectives *gw_collectives_create(const struct gw_trace *trace)
{
    struct gw_collectives *c = gw_zalloc(1, sizeof *c);
    c->count = gw_everyone_comm(trace) + 1;
    c->comms = gw_zalloc(c->count, sizeof *c->comms);
    return c;
}

static void forget(struct comm *comm)
{
    free(comm->instances.at);
    free(comm->members.at);
    free(comm->ranks.at);
    gw_map_free(&comm->member_of);
    *comm = (struct comm){0};
}

void gw_collectives_free(struct gw_collectives *c)
{
    for (size_t i = 0; i < c->count; i++)
        forget(&c->comms[i]);
    free(c->comms);
    free(c);
}

void gw_collectives_keep_routes(struct gw_replay *r)
{
    for (struct comm *comm = r->collectives->comms;
         comm < r->collectives->comms + r->collectives->count; comm++) {
        if (comm->known)
            gw_route_keep(&r->routes, &comm->before.route);
        for (size_t i = comm->head; i < comm->instances.count; i++) {
            gw_route_keep(&r->routes, &comm->instances.at[i].latest.route);
            gw_route_keep(&r->routes, &comm->instances.at[i].root.route);
        }
    }
}

static void add_member(struct comm *comm, const struct gw_trace *trace, uint32_t rank)
{
    comm->partial |= !trace->ranks.at[rank].recorded;
    if (!trace->ranks.at[rank].recorded || gw_map_get(&comm->member_of, rank) != GW_NONE)
        return;
    gw_map_set(&comm->member_of, rank, GW_PUSH(comm->members, {0}));
    GW_PUSH(comm->ranks, rank);
}

static void find_members(const struct gw_trace *trace, struct comm *comm, uint32_t index)
{
    comm->known = true;
    if (index == gw_everyone_comm(trace))
        for (uint32_t rank = 0; rank < trace->ranks.count; rank++)
            add_member(comm, trace, rank);
    else if (index >= trace->comms.count)
        index = trace->windows.at[index - trace->comms.count];
    for (int side = 0; index < trace->comms.count && side < 2; side++) {
        const struct gw_trace_members *members = &trace->comms.at[index].groups[side];
        for (const uint32_t *at = members->at; at && at < members->at + members->count; at++)
            if (*at != GW_NONE)
                add_member(comm, trace, gw_trace_rank_index(trace, trace->locations.at[*at].rank));
    }
    comm->size = comm->members.count;
}

static struct instance *instance_of(const struct comm *comm, uint64_t number)
{
    return &comm->instances.at[comm->head + (number - comm->first)];
}

static void arrive(struct gw_replay *r, struct instance *instance, const struct gw_slot *slot,
                   struct gw_arrival arrival)
{
    arrival.recent = slot->recent;
    gw_arrival_merge(r, &instance->latest, arrival);
    if (slot->is_root)
        instance->root = arrival;
}

void gw_collective_post(struct gw_replay *r, const struct gw_step *step,
                        const struct gw_arrival *arrival)
{
    struct gw_actor *actor = &r->actors[arrival->rank];
    struct gw_slot *slot = &actor->slots.at[step->slot];
    struct comm *comm = &r->collectives->comms[step->peer];
    if (!comm->known)
        find_members(r->trace, comm, step->peer);
    slot->comm = step->peer;
    slot->flow = step->key;
    slot->is_root = step->flags & GW_IS_ROOT;
    slot->member = gw_map_get(&comm->member_of, arrival->rank);
    if (slot->member == GW_NONE) {
        slot->kind = GW_STEP_WORK;
        return;
    }
    struct member *member = &comm->members.at[slot->member];
    const struct gw_alignment *aligned =
        member->aligned.serial > actor->with_all.serial ? &member->aligned : &actor->with_all;
    slot->recent = actor->waited - aligned->waited;
    slot->instance = member->next++;
    if (slot->instance - comm->first == comm->instances.count - comm->head)
        GW_PUSH(comm->instances,
                {{.time = -1}, {.time = -1}, .expected = comm->size, .serial = ++r->serial});
    struct instance *instance = instance_of(comm, slot->instance);
    instance->arrived++;
    instance->open++;
    arrive(r, instance, slot, *arrival);
    if (instance->open > 1 && (instance->arrived == instance->expected || slot->is_root))
        GW_EACH (rank, comm->ranks)
            if (*rank != arrival->rank)
                gw_wake(r, *rank);
}

void gw_collective_postpone(struct gw_replay *r, uint32_t index, const struct gw_arrival *arrival)
{
    const struct gw_slot *slot = &r->actors[arrival->rank].slots.at[index];
    arrive(r, instance_of(&r->collectives->comms[slot->comm], slot->instance), slot, *arrival);
}

static bool needs_root(const struct gw_slot *slot)
{
    return !slot->is_root && (slot->flow == GW_FLOW_FROM_ROOT || slot->flow == GW_FLOW_TO_ROOT);
}

bool gw_collective_is_settled(const struct gw_replay *r, const struct gw_slot *slot)
{
    const struct instance *instance =
        instance_of(&r->collectives->comms[slot->comm], slot->instance);
    return needs_root(slot) ? instance->root.time >= 0 : instance->arrived == instance->expected;
}

/* A member that has ended will not come, nor will one whose ends can no longer be counted. */
static void excuse_absent(struct gw_replay *r, struct comm *comm, const struct gw_slot *slot)
{
    GW_EACH (member, comm->members) {
        const struct gw_actor *actor = &r->actors[comm->ranks.at[member - comm->members.at]];
        if (actor->ended || actor->had_gap)
            for (; member->next <= slot->instance; member->next++)
                instance_of(comm, member->next)->expected--;
    }
}

static void drop_finished(struct comm *comm)
{
    for (const struct instance *first; comm->head < comm->instances.count; comm->first++) {
        first = &comm->instances.at[comm->head];
        if (first->open || first->arrived < first->expected)
            break;
        comm->before = first->latest;
        comm->head++;
    }
    if (2 * comm->head < comm->instances.count)
        return;
    comm->instances.count -= comm->head;
    memmove(comm->instances.at, comm->instances.at + comm->head,
            comm->instances.count * sizeof *comm->instances.at);
    comm->head = 0;
}

/* Data passes through other members, and buffers are finite. So even where a member needs only the
 * root, or nobody, it may be held until another comes to this collective or to the one before. */
static void find_late_member(const struct comm *comm, const struct gw_slot *slot, int64_t time,
                             struct gw_delay *delay)
{
    enum { PROMPT_NS = 1000000 };
    const struct instance *own = instance_of(comm, slot->instance);
    const struct gw_arrival *arrivals[] = {
        &own->latest, slot->instance > comm->first ? &own[-1].latest : &comm->before};
    int64_t known = delay->certain || delay->cause.time <= time ? delay->cause.time : -1;
    for (size_t i = 0; i < GW_LENGTH(arrivals); i++)
        if (arrivals[i]->time <= time &&
            arrivals[i]->time > GW_MAX(known, slot->posted) + PROMPT_NS) {
            delay->cause = *arrivals[i];
            known = delay->cause.time;
        }
}

struct gw_delay gw_collective_close(struct gw_replay *r, const struct gw_slot *slot, int64_t time)
{
    struct comm *comm = &r->collectives->comms[slot->comm];
    struct instance *instance = instance_of(comm, slot->instance);
    bool all_meet = gw_all_meet(slot);
    struct gw_delay delay = {
        needs_root(slot) ? instance->root : instance->latest,
        slot->flow == GW_FLOW_BARRIER ? GW_WAIT_BARRIER : GW_WAIT_COLLECTIVE,
        all_meet || slot->flow == (slot->is_root ? GW_FLOW_TO_ROOT : GW_FLOW_FROM_ROOT),
        true,
        slot->recent,
        slot->comm,
        slot->member,
        all_meet ? instance->serial : 0,
        comm->size == r->trace->programs.at[r->trace->ranks.at[*comm->ranks.at].program].recorded,
        .unseen = false};
    delay.unseen = needs_root(slot)
                       ? instance->root.time < 0 && delay.certain
                       : comm->partial || (delay.certain && instance->arrived < comm->size);
    if (!all_meet && !slot->batch)
        find_late_member(comm, slot, time, &delay);
    if (!--instance->open && instance->arrived < instance->expected && r->any_ended)
        excuse_absent(r, comm, slot);
    drop_finished(comm);
    if (slot->flow == GW_FLOW_FREES && !comm->instances.count)
        forget(comm);
    return delay;
}

void gw_collective_align(struct gw_replay *r, uint32_t rank, const struct gw_delay *delay)
{
    struct gw_actor *actor = &r->actors[rank];
    struct gw_alignment aligned = {delay->aligns, actor->waited};
    struct comm *comm = &r->collectives->comms[delay->comm];
    if (comm->known)
        comm->members.at[delay->member].aligned = aligned;
    if (delay->with_all)
        actor->with_all = aligned;
}
