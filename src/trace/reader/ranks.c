/* ranks.c - which rank each location belongs to, and whom communicators name */
#include "trace/reader/loader.h"

static void find_processes(struct gw_loader *loader)
{
    struct gw_trace *trace = loader->trace;
    GW_EACH (group, trace->groups) {
        uint32_t self = group - trace->groups.at;
        uint32_t creator = gw_trace_index(trace, GW_IDS_LOCATION_GROUP, loader->creators.at[self]);
        group->process = creator == GW_NONE ? self : creator;
        if (group->node != GW_NONE && trace->places.at[group->node].is_device) {
            group->device = group->node;
            group->node = trace->places.at[group->device].parent;
        }
    }
}

static void find_rank_lists(struct gw_loader *loader)
{
    GW_EACH (group, loader->groups)
        if (group->type == OTF2_GROUP_TYPE_COMM_LOCATIONS && !loader->rank_lists[group->paradigm])
            loader->rank_lists[group->paradigm] = group;
}

static struct gw_trace_group *process_of(const struct gw_trace *trace, uint32_t location)
{
    return &trace->groups.at[trace->groups.at[trace->locations.at[location].group].process];
}

/* Our location ids end in the rank. Elsewhere MPI's list gives it, or the order of processes. */
static void number_processes(struct gw_loader *loader)
{
    struct gw_trace *trace = loader->trace;
    const struct gw_loader_group *all = trace->ours ? NULL : loader->rank_lists[OTF2_PARADIGM_MPI];
    int32_t next = all ? all->count : 0;
    for (uint32_t rank = 0; all && rank < all->count; rank++) {
        uint32_t location = gw_trace_index(trace, GW_IDS_LOCATION, all->members[rank]);
        if (location != GW_NONE && process_of(trace, location)->rank < 0)
            process_of(trace, location)->rank = rank;
    }
    GW_EACH (location, trace->locations) {
        struct gw_trace_group *process = process_of(trace, location - trace->locations.at);
        if (process->rank < 0)
            process->rank = trace->ours ? (int32_t)(location->id & INT32_MAX) : next++;
        location->rank = trace->groups.at[location->group].rank = process->rank;
    }
}

static int compare_locations(const void *first, const void *second)
{
    const struct gw_trace_location *a = first, *b = second;
    if (a->rank != b->rank || a->kind != b->kind)
        return GW_COMPARE(gw_pair(a->rank, a->kind), gw_pair(b->rank, b->kind));
    return GW_COMPARE(a->id, b->id);
}

static void list_ranks(struct gw_trace *trace)
{
    struct gw_trace_ids *ids = &trace->internals->ids[GW_IDS_LOCATION];
    GW_SORT(trace->locations, compare_locations);
    gw_map_free(&ids->others);
    ids->dense = 0;
    GW_EACH (location, trace->locations) {
        uint32_t index = location - trace->locations.at;
        gw_map_set(&ids->others, location->id, index);
        if (!index || location[-1].rank != location->rank)
            GW_PUSH(trace->ranks, {location->rank, index, .recorded = false});
        GW_LAST(trace->ranks).location_count++;
        /* Not every writer counts its events. */
        GW_LAST(trace->ranks).recorded |= location->events || !trace->ours;
    }
}

static struct gw_trace_members members_of(struct gw_trace *trace,
                                          const struct gw_loader_group *group,
                                          const struct gw_loader_group *all)
{
    struct gw_trace_members members = {.self = group->type == OTF2_GROUP_TYPE_COMM_SELF};
    if (group->type == OTF2_GROUP_TYPE_REGIONS || group->type == OTF2_GROUP_TYPE_METRIC)
        return members;
    /* With this flag, events name the ranks of the paradigm's whole list. */
    if (all && group->flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS)
        group = all;
    members.count = group->count;
    members.at = gw_zalloc(group->count, sizeof *members.at);
    GW_PUSH(trace->internals->owned, members.at);
    for (uint32_t i = 0; i < group->count; i++) {
        uint64_t id = group->members[i];
        if (group->type == OTF2_GROUP_TYPE_COMM_GROUP)
            id = all && id < all->count ? all->members[id] : OTF2_UNDEFINED_UINT64;
        members.at[i] = gw_trace_index(trace, GW_IDS_LOCATION, id);
    }
    return members;
}

static void list_members(struct gw_loader *loader)
{
    struct gw_trace *trace = loader->trace;
    GW_EACH (group, loader->groups)
        GW_PUSH(trace->rank_groups, members_of(trace, group, loader->rank_lists[group->paradigm]));
    for (size_t comm = 0; comm < trace->comms.count; comm++)
        for (int side = 0; side < 2; side++) {
            uint32_t index =
                gw_trace_index(trace, GW_IDS_GROUP, loader->comms.at[comm].groups[side]);
            if (index < trace->rank_groups.count)
                trace->comms.at[comm].groups[side] = trace->rank_groups.at[index];
        }
    GW_EACH (comm, trace->comms)
        for (uint32_t i = 0; comm->inter && i < comm->groups->count; i++)
            if (comm->groups->at[i] != GW_NONE)
                gw_map_set(
                    &trace->internals->first_sides,
                    gw_pair(comm - trace->comms.at, trace->locations.at[comm->groups->at[i]].rank),
                    0);
}

static const char *program_of(const struct gw_trace *trace, uint32_t location)
{
    const char *number = gw_trace_property(&process_of(trace, location)->properties, "MPI program");
    return number ? number : "";
}

/* RCCL or NCCL may join ranks that MPI takes for programs of their own. */
static bool joins_programs(const struct gw_trace *trace, const struct gw_trace_comm *comm)
{
    const char *first = NULL;
    for (const struct gw_trace_members *side = comm->groups; side < comm->groups + 2; side++)
        for (uint32_t i = 0; i < side->count; i++) {
            const char *own = side->at[i] == GW_NONE ? "" : program_of(trace, side->at[i]);
            if (*own && first && strcmp(own, first))
                return true;
            first = *own ? own : first;
        }
    return false;
}

static void list_programs(struct gw_trace *trace)
{
    bool apart = trace->ours && trace->ranks.count && *program_of(trace, 0);
    GW_EACH (comm, trace->comms)
        apart = apart && !joins_programs(trace, comm);
    const char *latest = NULL;
    GW_EACH (rank, trace->ranks) {
        const char *own = apart ? program_of(trace, rank->first_location) : "";
        if (!latest || (*own && strcmp(own, latest))) {
            GW_PUSH(trace->programs, {.first = rank - trace->ranks.at});
            latest = own;
        }
        rank->program = trace->programs.count - 1;
        GW_LAST(trace->programs).end = rank - trace->ranks.at + 1;
        GW_LAST(trace->programs).recorded += rank->recorded;
    }
}

static int compare_threads(const void *first, const void *second)
{
    const struct gw_trace_thread *a = first, *b = second;
    return a->rank != b->rank           ? GW_COMPARE(a->rank, b->rank)
           : a->begin_ns != b->begin_ns ? GW_COMPARE(a->begin_ns, b->begin_ns)
                                        : GW_COMPARE(a->tid, b->tid);
}

static void place_threads(struct gw_loader *loader)
{
    struct gw_trace *trace = loader->trace;
    size_t kept = 0;
    GW_EACH (thread, trace->threads) {
        thread->location = gw_trace_index(trace, GW_IDS_LOCATION,
                                          loader->thread_locations.at[thread - trace->threads.at]);
        if (gw_trace_rank_index(trace, thread->rank) != GW_NONE)
            trace->threads.at[kept++] = *thread;
    }
    trace->threads.count = kept;
    GW_SORT(trace->threads, compare_threads);
}

void gw_loader_place(struct gw_loader *loader)
{
    find_processes(loader);
    find_rank_lists(loader);
    number_processes(loader);
    list_ranks(loader->trace);
    place_threads(loader);
    list_members(loader);
    list_programs(loader->trace);
}

static int compare_ranks(const void *key, const void *rank)
{
    return GW_COMPARE(*(const int32_t *)key, ((const struct gw_trace_rank *)rank)->rank);
}

uint32_t gw_trace_rank_index(const struct gw_trace *trace, int32_t rank)
{
    if ((size_t)rank < trace->ranks.count && trace->ranks.at[rank].rank == rank)
        return rank;
    const struct gw_trace_rank *found =
        bsearch(&rank, trace->ranks.at, trace->ranks.count, sizeof *found, compare_ranks);
    return found ? found - trace->ranks.at : GW_NONE;
}

uint32_t gw_trace_peer(const struct gw_trace *trace, uint32_t comm, uint32_t own, uint32_t peer)
{
    const struct gw_trace_members *members = trace->comms.at[comm].groups;
    if (members->self)
        return own;
    if (trace->comms.at[comm].inter &&
        gw_map_get(&trace->internals->first_sides, gw_pair(comm, trace->locations.at[own].rank)) !=
            GW_NONE)
        members++;
    return peer < members->count ? members->at[peer] : GW_NONE;
}
