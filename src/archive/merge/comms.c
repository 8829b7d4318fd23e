/* comms.c - communicators, and the groups, windows and files on them, under the job's ids */
#include "archive/merge/comms.h"

#include "archive/merge/names.h"
#include "trace/classify.h"
#include "util/file.h"

/* What makes two parts' objects the same one. */
struct key {
    uint64_t key;
    uint32_t kind, scope;
};

/* One rank of a communicator between GPUs. */
struct ccl_rank {
    uint32_t comm, rank, size, process;
};

struct unifier {
    struct gw_comms comms;
    struct gw_ranks *ranks;
    struct gw_intern *names;
    struct gw_intern comm_keys, window_keys, file_keys;
    struct gw_map groups; /* by a hash of their contents */
    GW_VEC(struct ccl_rank) ccl_ranks;
    struct gw_map first_threads; /* by process: its place in OpenMP's list of locations */
};

/* Takes the group's members, and returns the id that all equal groups have. */
static uint32_t unify_group(struct unifier *u, struct gw_group_def group)
{
    size_t bytes = group.members.count * sizeof *group.members.at;
    uint64_t hash =
        gw_hash(gw_pair(group.type, group.paradigm), bytes ? (void *)group.members.at : "", bytes);
    for (uint32_t id; (id = gw_map_get(&u->groups, hash)) != GW_NONE; hash++) {
        const struct gw_group_def *known = &u->comms.groups.at[id];
        if (known->type == group.type && known->paradigm == group.paradigm &&
            known->members.count == group.members.count &&
            (!bytes || !memcmp(known->members.at, group.members.at, bytes))) {
            free(group.members.at);
            return id;
        }
    }
    gw_map_set(&u->groups, hash, u->comms.groups.count);
    return GW_PUSH(u->comms.groups, group);
}

/* The paradigm's group of the type COMM_LOCATIONS. Those come first, so it is soon found. */
static struct gw_group_def *locations_of(struct unifier *u, OTF2_Paradigm paradigm)
{
    GW_EACH (group, u->comms.groups)
        if (group->paradigm == paradigm)
            return group;
    GW_PUSH(u->comms.groups, {OTF2_GROUP_TYPE_COMM_LOCATIONS, .paradigm = paradigm});
    return &GW_LAST(u->comms.groups);
}

static uint32_t group_of_runs(struct unifier *u, const struct gw_process *process, uint32_t string)
{
    struct gw_bytes blob = process->input->part.strings.items.at[string];
    const struct gw_rank_run *run = (const void *)blob.data, *end = run + blob.size / sizeof *run;
    struct gw_world world =
        process->world == GW_NONE ? (struct gw_world){0} : u->ranks->worlds.at[process->world];
    struct gw_group_def group = {OTF2_GROUP_TYPE_COMM_GROUP, .paradigm = OTF2_PARADIGM_MPI};
    for (; run < end; run++)
        for (int64_t i = 0, rank = run->first;
             i < run->count && rank >= 0 && rank < world.size && group.members.count < world.size;
             i++, rank += run->stride)
            GW_PUSH(group.members, world.first + rank);
    return unify_group(u, group);
}

/* The process's threads, and then its streams if they are wanted. */
static uint32_t group_of_locations(struct unifier *u, const struct gw_process *process,
                                   OTF2_Paradigm paradigm, bool with_streams)
{
    struct gw_group_def group = {OTF2_GROUP_TYPE_COMM_GROUP, .paradigm = paradigm};
    struct gw_group_def *all = locations_of(u, paradigm);
    for (uint32_t i = 0; i < process->location_count; i++) {
        const struct gw_location *location = &u->ranks->locations.at[process->first_location + i];
        if (location->is->kind == GW_LOCATION_THREAD ||
            (with_streams && location->is->kind == GW_LOCATION_STREAM))
            GW_PUSH(group.members, GW_PUSH(all->members, location->id));
    }
    return unify_group(u, group);
}

static uint32_t group_of_team(struct unifier *u, const struct gw_process *process, uint32_t string)
{
    struct gw_group_def group = {OTF2_GROUP_TYPE_COMM_GROUP, .paradigm = OTF2_PARADIGM_OPENMP};
    struct gw_group_def *all = locations_of(u, OTF2_PARADIGM_OPENMP);
    const struct gw_location *threads = &u->ranks->locations.at[process->first_location];
    uint32_t first = gw_map_get(&u->first_threads, process->first_location);
    if (first == GW_NONE) {
        gw_map_set(&u->first_threads, process->first_location, first = all->members.count);
        for (uint32_t i = 0; i < process->location_count; i++)
            if (threads[i].is->kind == GW_LOCATION_THREAD)
                GW_PUSH(all->members, threads[i].id);
    }
    struct gw_bytes numbers = process->input->part.strings.items.at[string];
    for (size_t i = 0; i < numbers.size / sizeof(uint32_t); i++)
        GW_PUSH(group.members, first + ((const uint32_t *)numbers.data)[i]);
    return unify_group(u, group);
}

static struct gw_comm_def define_comm(struct unifier *u, const struct gw_process *process,
                                      const struct gw_part_comm *comm)
{
    struct gw_comm_def def = {comm->kind, 0, GW_NONE, {GW_NONE, GW_NONE}, comm->made_up};
    if (comm->kind == GW_COMM_INTRA && comm->parent != GW_NONE)
        def.parent = gw_comm_id(&u->comms, process->input, comm->parent);
    if (comm->kind == GW_COMM_INTRA || comm->kind == GW_COMM_INTER)
        def.groups[0] = group_of_runs(u, process, comm->members);
    if (comm->kind == GW_COMM_INTER)
        def.groups[1] = group_of_runs(u, process, comm->remote);
    if (comm->kind == GW_PART_COMM_THREADS)
        def.groups[0] = group_of_locations(u, process, OTF2_PARADIGM_PTHREAD, false);
    if (comm->kind == GW_PART_COMM_GPU)
        def.groups[0] = group_of_locations(u, process, gw_api_paradigm(comm->api), true);
    if (comm->kind == GW_PART_COMM_TEAM)
        def.groups[0] = group_of_team(u, process, comm->members);
    if (comm->kind == GW_COMM_SELF)
        def.groups[0] = unify_group(
            u, (struct gw_group_def){OTF2_GROUP_TYPE_COMM_SELF, .paradigm = OTF2_PARADIGM_MPI});
    if (comm->kind == GW_PART_COMM_RCCL)
        def.name =
            gw_name(u->names, comm->api < GW_API_COUNT ? gw_api_info(comm->api)->label : "CCL");
    return def;
}

static struct key key_of(const struct gw_part_comm *comm, uint32_t process, uint32_t world)
{
    switch (comm->kind) {
    case GW_COMM_SELF:
        return (struct key){0, comm->kind, 0};
    case GW_PART_COMM_RCCL:
        return (struct key){comm->key, comm->kind, 0};
    case GW_PART_COMM_THREADS:
    case GW_PART_COMM_GPU:
        return (struct key){comm->api, comm->kind, process};
    case GW_PART_COMM_TEAM:
        return (struct key){comm->key, comm->kind, process};
    default:
        return (struct key){comm->key, comm->kind, world};
    }
}

static uint32_t unify_comm(struct unifier *u, const struct gw_input *input,
                           const struct gw_part_comm *comm)
{
    if (comm->kind == GW_PART_COMM_LEFT_OUT)
        return GW_NONE;
    uint32_t number = input->first.processes + comm->process;
    const struct gw_process *process = &u->ranks->processes.at[number];
    struct key key = key_of(comm, number, process->world);
    uint32_t id = gw_intern(&u->comm_keys, &key, sizeof key);
    if (id == u->comms.all.count)
        GW_PUSH(u->comms.all, define_comm(u, process, comm));
    if (!u->comms.all.at[id].name)
        u->comms.all.at[id].name = gw_name(u->names, gw_part_text(&input->part, comm->name));
    if (comm->kind == GW_PART_COMM_RCCL)
        GW_PUSH(u->ccl_ranks, {id, comm->rank, comm->size, number});
    return id;
}

/* All ranks share one MPI_COMM_SELF, but not what they open on it. */
static void unify_handle(struct unifier *u, struct gw_handles *handles, struct gw_intern *keys,
                         const struct gw_input *input, const struct gw_part_handle *handle)
{
    const struct gw_part_comm *on = &input->part.comms.at[handle->comm];
    uint32_t comm = gw_comm_id(&u->comms, input, handle->comm);
    uint32_t id = GW_INTERN(keys, struct key, handle->key, comm,
                            on->kind == GW_COMM_SELF ? input->first.processes + on->process : 0);
    bool is_file = handles == &u->comms.files;
    if (id == handles->all.count)
        GW_PUSH(handles->all, {comm, is_file ? handle->name : 0});
    if (!is_file && !handles->all.at[id].name)
        handles->all.at[id].name = gw_name(u->names, gw_part_text(&input->part, handle->name));
    GW_PUSH(handles->ids, id);
}

static int compare_ccl_ranks(const void *first, const void *second)
{
    const struct ccl_rank *a = first, *b = second;
    return GW_COMPARE(gw_pair(a->comm, a->rank), gw_pair(b->comm, b->rank));
}

/* No rank of these knows the others, so the members are those that named the same communicator. */
static void define_ccl_groups(struct unifier *u)
{
    GW_SORT(u->ccl_ranks, compare_ccl_ranks);
    const struct ccl_rank *all = u->ccl_ranks.at;
    for (size_t next = 0, end = 0; next < u->ccl_ranks.count; next = end) {
        while (end < u->ccl_ranks.count && all[end].comm == all[next].comm)
            end++;
        struct gw_comm_def *def = &u->comms.all.at[all[next].comm];
        const char *absent =
            GW_PATH("%s rank (not recorded)", (char *)gw_interned(u->names, def->name));
        struct gw_group_def group = {OTF2_GROUP_TYPE_COMM_GROUP, .paradigm = OTF2_PARADIGM_MPI};
        for (uint32_t rank = 0, size = all[next].size; rank < size; rank++)
            GW_PUSH(group.members, next < end && all[next].rank == rank
                                       ? gw_ranks_enrol(u->ranks, all[next++].process)
                                       : gw_ranks_add_stand_in(u->ranks, u->names, absent));
        def->groups[0] = unify_group(u, group);
    }
}

struct gw_comms gw_comms_unify(const struct gw_inputs *inputs, struct gw_ranks *ranks,
                               struct gw_intern *names)
{
    struct unifier u = {.ranks = ranks, .names = names};
    /* Groups must be defined after the lists of locations that they index. */
    locations_of(&u, OTF2_PARADIGM_MPI);
    for (enum gw_api api = 0; api < GW_API_COUNT; api++)
        if (inputs->has_vendor[api])
            locations_of(&u, gw_api_paradigm(api));
    locations_of(&u, OTF2_PARADIGM_PTHREAD);
    if (inputs->has_teams)
        locations_of(&u, OTF2_PARADIGM_OPENMP);
    GW_EACH (input, inputs->all) {
        GW_EACH (comm, input->part.comms) {
            uint32_t id = unify_comm(&u, input, comm);
            GW_PUSH(u.comms.ids, id);
        }
        GW_EACH (group, input->part.groups)
            GW_PUSH(u.comms.group_ids,
                    group_of_runs(&u, gw_process_of(ranks, input, group->process), group->members));
        GW_EACH (window, input->part.windows)
            unify_handle(&u, &u.comms.windows, &u.window_keys, input, window);
        GW_EACH (file, input->part.files)
            unify_handle(&u, &u.comms.files, &u.file_keys, input, file);
    }
    define_ccl_groups(&u);
    struct gw_group_def *all = locations_of(&u, OTF2_PARADIGM_MPI);
    GW_EACH (process, ranks->members)
        GW_PUSH(all->members, ranks->locations.at[ranks->processes.at[*process].first_location].id);
    gw_info("merge: %zu communicators, %zu windows and %zu open files", u.comms.all.count,
            u.comms.windows.all.count, u.comms.files.all.count);
    gw_intern_free(&u.comm_keys);
    gw_intern_free(&u.window_keys);
    gw_intern_free(&u.file_keys);
    gw_map_free(&u.groups);
    gw_map_free(&u.first_threads);
    free(u.ccl_ranks.at);
    return u.comms;
}

void gw_comms_free(struct gw_comms *comms)
{
    GW_EACH (group, comms->groups)
        free(group->members.at);
    GW_FREE_ALL(comms->all.at, comms->groups.at, comms->ids.at, comms->group_ids.at,
                comms->windows.all.at, comms->windows.ids.at, comms->files.all.at,
                comms->files.ids.at);
}

bool gw_comms_in_second_group(const struct gw_comms *comms, const struct gw_process *process,
                              uint32_t comm)
{
    if (comms->all.at[comm].kind == GW_COMM_INTER)
        GW_EACH (member, comms->groups.at[comms->all.at[comm].groups[1]].members)
            if (*member == process->member)
                return true;
    return false;
}

uint32_t gw_comms_peer(const struct gw_comms *comms, const struct gw_process *process,
                       uint32_t comm, uint32_t rank)
{
    const struct gw_comm_def *def = comm == GW_NONE ? NULL : &comms->all.at[comm];
    if (!def || def->kind == GW_COMM_SELF)
        return def ? process->member : GW_NONE;
    bool second = def->kind == GW_COMM_INTER && !gw_comms_in_second_group(comms, process, comm);
    const struct gw_group_def *group = &comms->groups.at[def->groups[second]];
    return rank < group->members.count ? group->members.at[rank] : GW_NONE;
}
