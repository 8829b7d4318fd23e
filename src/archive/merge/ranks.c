/* ranks.c - worlds, processes, ranks and locations
 *
 * A process that initialised MPI has MPI's rank. Any other has the rank that a launcher inside
 * gpuwrap gave it, or that of the MPI process beside it, or else the outer launcher's.
 *
 * A launch may hold several worlds: programs run in turn, spawned ones,
 * or an MPI that did not understand its launcher. Their ranks are numbered through. */
#include "archive/merge/job.h"
#include "util/file.h"

static int compare_locations(const void *first, const void *second)
{
    const struct gw_location *a = first, *b = second;
    return a->process != b->process ? GW_COMPARE(a->process, b->process) : GW_COMPARE(a->is, b->is);
}

static void list_processes(struct gw_job *job)
{
    GW_EACH (input, job->inputs) {
        input->first_process = job->processes.count;
        GW_EACH (is, input->part.processes)
            GW_PUSH(job->processes, {input, is, -1, GW_NONE, GW_NONE, .seat = GW_NONE});
        GW_EACH (is, input->part.locations)
            GW_PUSH(job->locations, {.process = input->first_process + is->process,
                                     .name = gw_job_string(job, input, is->name),
                                     .is = is});
    }
    GW_SORT(job->locations, compare_locations);
    GW_EACH (location, job->locations) {
        struct gw_process *process = &job->processes.at[location->process];
        uint32_t index = location - job->locations.at;
        if (!process->location_count++)
            process->first_location = index;
        process->input->map.locations[location->is - process->input->part.locations.at] = index;
    }
}

static void take_seat(struct gw_job *job, struct gw_process *process, uint32_t world, uint32_t rank)
{
    process->world = world;
    process->rank = process->seat = job->worlds.at[world].first + rank;
    job->seats.at[process->seat] = process - job->processes.at;
}

/* The nth process to call itself rank r of a kind of world belongs to the nth such world. */
static void seat_worlds(struct gw_job *job, bool spawned)
{
    struct key {
        uint64_t key;
        uint32_t size, number;
    };
    struct gw_intern places = {0}, worlds = {0};
    struct gw_map visits = {0};
    size_t earlier = job->worlds.count;
    GW_EACH (process, job->processes) {
        const struct gw_rec_world *is = &process->is->world;
        if (!process->is->has_world || !!is->spawned != spawned)
            continue;
        uint32_t place = GW_INTERN(&places, struct key, is->key, is->size, is->rank);
        uint32_t visit = gw_map_visit(&visits, place);
        uint32_t world = earlier + GW_INTERN(&worlds, struct key, is->key, is->size, visit);
        if (world == job->worlds.count) {
            GW_PUSH(job->worlds,
                    {job->seats.count, is->size, gw_job_string(job, process->input, is->library)});
            for (uint32_t i = 0; i < is->size; i++)
                GW_PUSH(job->seats, GW_NONE);
        }
        take_seat(job, process, world, is->rank);
    }
    gw_intern_free(&places);
    gw_intern_free(&worlds);
    gw_map_free(&visits);
}

static void rank_the_others(struct gw_job *job, struct gw_input *input)
{
    struct gw_process *first = gw_job_process(job, input, 0),
                      *end = first + input->part.processes.count;
    const struct gw_identity *identity = &input->part.head.identity;
    struct gw_process *leader = first;
    while (leader < end && leader->world == GW_NONE)
        leader++;
    int32_t rank = leader < end ? leader->rank : identity->rank;
    /* A rank that ended before MPI_Init returned still has its place in the world. */
    if (leader == end && job->worlds.count && job->worlds.at->size == (uint32_t)identity->size &&
        rank < identity->size && job->seats.at[rank] == GW_NONE)
        take_seat(job, first, 0, rank);
    for (struct gw_process *process = first; process < end; process++)
        if (process->world == GW_NONE)
            process->rank = process->is->own_rank >= 0 ? process->is->own_rank : rank;
}

static int compare_ranks(const void *a, const void *b)
{
    return GW_COMPARE(((const struct gw_rank *)a)->rank, ((const struct gw_rank *)b)->rank);
}

/* A process's end is when its recorder next looked, so its successor may seem to overlap it. */
static bool succeeds(const struct gw_part_process *later, const struct gw_part_process *earlier)
{
    return later->begin + GW_NS_PER_S / 2 >= earlier->end && later->end > earlier->end;
}

/* torchrun does not count a restart that another node has caused, so a command that runs again is
 * one too. */
static bool restarts(const struct gw_process *later, const struct gw_process *earlier)
{
    return later->input == earlier->input && later->is->own_rank >= 0 &&
           later->is->own_rank == earlier->is->own_rank && later->is->pid != earlier->is->pid &&
           (later->is->attempt > earlier->is->attempt ||
            (succeeds(later->is, earlier->is) && later->is->command_id == earlier->is->command_id));
}

/* Of a rank that was started several times, the last attempt stands for it. */
static void follow_restarts(struct gw_job *job)
{
    GW_EACH (process, job->processes) {
        struct gw_rank *rank = &job->ranks.at[process->row];
        if (process->seat == GW_NONE && restarts(process, &job->processes.at[rank->process]))
            rank->process = process - job->processes.at;
    }
    GW_EACH (process, job->processes) {
        const struct gw_process *leader = &job->processes.at[job->ranks.at[process->row].process];
        process->replaced =
            process < leader && process->is->own_rank >= 0 && leader->seat == GW_NONE;
        if (process->replaced)
            GW_JOB_NOTE(job, process->rank, RANK_RESTARTED);
    }
}

static void list_ranks(struct gw_job *job)
{
    struct gw_map rows = {0};
    for (int standing = 2; standing >= 0; standing--)
        GW_EACH (process, job->processes)
            if ((process->seat != GW_NONE ? 2 : process->is->own_rank >= 0) == standing &&
                gw_map_get(&rows, process->rank) == GW_NONE)
                gw_map_set(&rows, process->rank,
                           GW_PUSH(job->ranks, {process->rank, process - job->processes.at}));
    GW_SORT(job->ranks, compare_ranks);
    GW_EACH (rank, job->ranks)
        gw_map_set(&rows, rank->rank, rank - job->ranks.at);
    GW_EACH (process, job->processes)
        process->row = gw_map_get(&rows, process->rank);

    const struct gw_identity *identity = job->identity;
    int64_t size = identity->size ? identity->size : GW_LAST(job->inputs).part.head.identity.rank;
    size_t total = GW_MAX(job->seats.count, (size_t)GW_MIN(size, GW_MOST_RANKS));
    for (size_t rank = 0; rank < total; rank++)
        if (gw_map_get(&rows, rank) == GW_NONE)
            GW_PUSH(job->missing, rank);
    job->size_unknown = !identity->size && !job->worlds.count;
    job->chosen_ranks =
        identity->expected < identity->size && job->inputs.count == (size_t)identity->expected;
    gw_map_free(&rows);
}

static uint32_t name_of(struct gw_job *job, const struct gw_process *process, bool leading)
{
    int32_t rank = process->rank;
    if (!leading)
        return gw_job_name(job, GW_PATH("Rank %d (pid %d)", rank, process->is->pid));
    if (process->world == GW_NONE)
        return gw_job_name(job, GW_PATH("Rank %d", rank));
    if (process->world == 0)
        return gw_job_name(job, GW_PATH("MPI Rank %d", rank));
    return gw_job_name(job,
                       GW_PATH("MPI Rank %d (rank %u of world %u)", rank,
                               rank - job->worlds.at[process->world].first, process->world + 1));
}

/* Location ids are the index within the rank, then the rank, as Score-P's are. */
static void name_and_number(struct gw_job *job)
{
    uint32_t *used = gw_zalloc(job->ranks.count, sizeof *used);
    for (int leading = 1; leading >= 0; leading--)
        GW_EACH (process, job->processes) {
            if ((job->ranks.at[process->row].process == process - job->processes.at) != leading)
                continue;
            process->name = name_of(job, process, leading);
            for (uint32_t i = 0; i < process->location_count; i++)
                job->locations.at[process->first_location + i].id =
                    gw_pair(used[process->row]++, process->rank);
        }
    free(used);
}

/* Communicators name every member, so one that was not recorded gets an empty location. */
static uint32_t add_stand_in(struct gw_job *job, uint32_t seat, const char *name)
{
    struct gw_rank wanted = {seat, 0};
    bool taken = bsearch(&wanted, job->ranks.at, job->ranks.count, sizeof wanted, compare_ranks);
    uint32_t process =
        GW_PUSH(job->processes, {NULL, NULL, seat, GW_NONE, GW_NONE, seat, gw_job_name(job, name),
                                 job->locations.count, 1, false});
    GW_PUSH(job->locations, {gw_pair(taken ? INT32_MAX : 0, seat), process, process,
                             gw_job_name(job, "Master thread"), NULL});
    return process;
}

uint32_t gw_job_seat(struct gw_job *job, struct gw_process *process)
{
    if (!process) {
        uint32_t stand_in = add_stand_in(job, job->seats.count, "RCCL rank (not recorded)");
        return GW_PUSH(job->seats, stand_in);
    }
    if (process->seat == GW_NONE)
        process->seat = GW_PUSH(job->seats, process - job->processes.at);
    return process->seat;
}

void gw_job_place_processes(struct gw_job *job)
{
    list_processes(job);
    seat_worlds(job, false);
    seat_worlds(job, true);
    GW_EACH (input, job->inputs)
        rank_the_others(job, input);
    list_ranks(job);
    follow_restarts(job);
    name_and_number(job);
    GW_EACH (seat, job->seats)
        if (*seat == GW_NONE) {
            uint32_t number = seat - job->seats.at;
            *seat = add_stand_in(job, number, GW_PATH("MPI Rank %u (not recorded)", number));
        }
}
