/* comms.c - communicators, and the groups, windows and files on them, under common ids */
#include "archive/merge/job.h"
#include "archive/otf2.h"

/* What makes two parts' objects the same one. */
struct key {
    uint64_t key;
    uint32_t kind, scope;
};

struct rccl_seat {
    uint32_t comm, rank, size, process;
};

struct unifier {
    struct gw_job *job;
    struct gw_intern comms, windows, files;
    GW_VEC(uint64_t) words; /* the group being made */
    GW_VEC(struct rccl_seat) rccl;
};

static void begin_group(struct unifier *u, OTF2_GroupType type, OTF2_Paradigm paradigm)
{
    u->words.count = 0;
    GW_PUSH(u->words, 0);
    memcpy(u->words.at, &(struct gw_group_head){type, paradigm}, sizeof(struct gw_group_head));
}

static uint32_t end_group(struct unifier *u)
{
    return gw_intern(&u->job->groups, u->words.at, u->words.count * sizeof *u->words.at);
}

static uint32_t group_of_runs(struct unifier *u, const struct gw_process *process, uint32_t string)
{
    struct gw_bytes blob = process->input->part.strings.items.at[string];
    const struct gw_rank_run *run = (const void *)blob.data, *end = run + blob.size / sizeof *run;
    struct gw_world world =
        process->world == GW_NONE ? (struct gw_world){0} : u->job->worlds.at[process->world];
    begin_group(u, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI);
    for (; run < end; run++)
        for (int64_t i = 0, rank = run->first;
             i < run->count && rank >= 0 && rank < world.size && u->words.count <= world.size;
             i++, rank += run->stride)
            GW_PUSH(u->words, world.first + rank);
    return end_group(u);
}

/* The process's threads, and then its streams if they are wanted. */
static uint32_t group_of_locations(struct unifier *u, const struct gw_process *process,
                                   bool with_streams)
{
    struct gw_job *job = u->job;
    begin_group(u, OTF2_GROUP_TYPE_COMM_GROUP,
                with_streams ? gw_api_paradigm(job->gpu_api) : OTF2_PARADIGM_PTHREAD);
    for (uint32_t i = process->first_location;
         i < process->first_location + process->location_count; i++) {
        struct gw_location *location = &job->locations.at[i];
        if (location->is->kind == GW_LOCATION_THREAD && !with_streams)
            GW_PUSH(u->words, GW_PUSH(job->thread_seats, i));
        else if (with_streams && (location->is->kind == GW_LOCATION_THREAD ||
                                  location->is->kind == GW_LOCATION_STREAM))
            GW_PUSH(u->words, GW_PUSH(job->gpu_seats, i));
    }
    return end_group(u);
}

static struct gw_comm_def define_comm(struct unifier *u, const struct gw_input *input,
                                      const struct gw_part_comm *comm)
{
    const struct gw_process *process = gw_job_process(u->job, input, comm->process);
    struct gw_comm_def def = {comm->kind, 0, GW_NONE, {GW_NONE, GW_NONE}};
    if (comm->kind == GW_COMM_INTRA && comm->parent != GW_NONE)
        def.parent = input->map.comms[comm->parent];
    if (comm->kind == GW_COMM_INTRA || comm->kind == GW_COMM_INTER)
        def.groups[0] = group_of_runs(u, process, comm->members);
    if (comm->kind == GW_COMM_INTER)
        def.groups[1] = group_of_runs(u, process, comm->remote);
    if (comm->kind == GW_PART_COMM_THREADS || comm->kind == GW_PART_COMM_GPU)
        def.groups[0] = group_of_locations(u, process, comm->kind == GW_PART_COMM_GPU);
    if (comm->kind == GW_COMM_SELF) {
        begin_group(u, OTF2_GROUP_TYPE_COMM_SELF, OTF2_PARADIGM_MPI);
        def.groups[0] = end_group(u);
    }
    if (comm->kind == GW_PART_COMM_RCCL)
        def.name = gw_job_name(u->job, u->job->gpu_api == GW_API_CUDA ? "NCCL" : "RCCL");
    return def;
}

static uint32_t unify_comm(struct unifier *u, const struct gw_input *input,
                           const struct gw_part_comm *comm)
{
    struct gw_job *job = u->job;
    uint32_t process = input->first_process + comm->process;
    struct key key = {comm->key, comm->kind, job->processes.at[process].world};
    if (comm->kind == GW_PART_COMM_LEFT_OUT)
        return GW_NONE;
    if (comm->kind == GW_COMM_SELF)
        key = (struct key){0, comm->kind, 0};
    if (comm->kind >= GW_PART_COMM_RCCL)
        key.scope = comm->kind == GW_PART_COMM_RCCL ? 0 : process;
    uint32_t id = gw_intern(&u->comms, &key, sizeof key);
    if (id == job->comms.count) {
        struct gw_comm_def def = define_comm(u, input, comm);
        GW_PUSH(job->comms, def);
    }
    if (!job->comms.at[id].name)
        job->comms.at[id].name = gw_job_string(job, input, comm->name);
    if (comm->kind == GW_PART_COMM_RCCL)
        GW_PUSH(u->rccl, {id, comm->rank, comm->size, process});
    return id;
}

static int compare_seats(const void *first, const void *second)
{
    const struct rccl_seat *a = first, *b = second;
    return GW_COMPARE(gw_pair(a->comm, a->rank), gw_pair(b->comm, b->rank));
}

/* No RCCL rank knows the others, so the members are those that named the same communicator. */
static void define_rccl_groups(struct unifier *u)
{
    GW_SORT(u->rccl, compare_seats);
    for (size_t next = 0; next < u->rccl.count;) {
        struct rccl_seat first = u->rccl.at[next];
        begin_group(u, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI);
        for (uint32_t rank = 0; rank < first.size; rank++) {
            const struct rccl_seat *seat = &u->rccl.at[next];
            bool present = next < u->rccl.count && seat->comm == first.comm && seat->rank == rank;
            GW_PUSH(u->words,
                    gw_job_seat(u->job, present ? &u->job->processes.at[seat->process] : NULL));
            next += present;
        }
        u->job->comms.at[first.comm].groups[0] = end_group(u);
        while (next < u->rccl.count && u->rccl.at[next].comm == first.comm)
            next++;
    }
}

static uint32_t unify_path(struct gw_job *job, const struct gw_input *input, uint32_t string)
{
    return GW_INTERN(&job->paths, uint32_t, gw_job_string(job, input, string));
}

static void unify_input(struct unifier *u, struct gw_input *input)
{
    struct gw_job *job = u->job;
    const struct gw_part *part = &input->part;
    GW_EACH (comm, part->comms)
        input->map.comms[comm - part->comms.at] = unify_comm(u, input, comm);
    GW_EACH (group, part->groups)
        input->map.groups[group - part->groups.at] =
            group_of_runs(u, gw_job_process(job, input, group->process), group->members);
    GW_EACH (path, part->paths)
        input->map.paths[path - part->paths.at] = unify_path(job, input, *path);

    /* All ranks share one MPI_COMM_SELF, but not what they open on it. */
    for (int files = 0; files < 2; files++) {
        const struct gw_part_handle *handles = files ? part->files.at : part->windows.at;
        __typeof__(job->files) *defs = files ? &job->files : &job->windows;
        for (size_t i = 0; i < (files ? part->files.count : part->windows.count); i++) {
            const struct gw_part_comm *on = &part->comms.at[handles[i].comm];
            uint32_t comm = input->map.comms[handles[i].comm];
            uint32_t id =
                GW_INTERN(files ? &u->files : &u->windows, struct key, handles[i].key, comm,
                          on->kind == GW_COMM_SELF ? input->first_process + on->process : 0);
            if (id == defs->count)
                GW_PUSH(*defs, {comm, files ? unify_path(job, input, handles[i].name) : 0});
            if (!files && !defs->at[id].name)
                defs->at[id].name = gw_job_string(job, input, handles[i].name);
            (files ? input->map.files : input->map.windows)[i] = id;
        }
    }
}

void gw_job_unify_comms(struct gw_job *job)
{
    struct unifier u = {.job = job};
    /* Groups must be defined after the lists that they index, so those take the first ids. Their
     * members are filled in when they are written. */
    const OTF2_Paradigm paradigms[] = {OTF2_PARADIGM_MPI, gw_api_paradigm(job->gpu_api),
                                       OTF2_PARADIGM_PTHREAD};
    for (size_t i = 0; i < GW_LENGTH(paradigms); i++) {
        begin_group(&u, OTF2_GROUP_TYPE_COMM_LOCATIONS, paradigms[i]);
        end_group(&u);
    }
    GW_EACH (input, job->inputs)
        unify_input(&u, input);
    define_rccl_groups(&u);
    gw_intern_free(&u.comms);
    gw_intern_free(&u.windows);
    gw_intern_free(&u.files);
    free(u.words.at);
    free(u.rccl.at);
}

static const uint64_t *members_of(const struct gw_job *job, uint32_t group, size_t *count)
{
    *count = job->groups.items.at[group].size / sizeof(uint64_t) - 1;
    return (const uint64_t *)gw_interned(&job->groups, group) + 1;
}

bool gw_job_in_second_group(const struct gw_job *job, const struct gw_process *process,
                            uint32_t comm)
{
    size_t count = 0;
    const struct gw_comm_def *def = &job->comms.at[comm];
    const uint64_t *members =
        def->kind == GW_COMM_INTER ? members_of(job, def->groups[1], &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (members[i] == process->seat)
            return true;
    return false;
}

uint32_t gw_job_peer(const struct gw_job *job, const struct gw_process *process, uint32_t comm,
                     uint32_t rank)
{
    const struct gw_comm_def *def = comm == GW_NONE ? NULL : &job->comms.at[comm];
    if (!def || def->kind == GW_COMM_SELF)
        return def ? process->seat : GW_NONE;
    size_t count;
    bool second = def->kind == GW_COMM_INTER && !gw_job_in_second_group(job, process, comm);
    const uint64_t *members = members_of(job, def->groups[second], &count);
    return rank < count ? members[rank] : GW_NONE;
}
