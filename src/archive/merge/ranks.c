/* ranks.c - a job's processes, the ranks that they belong to, and their locations */
#include "archive/merge/ranks.h"

#include "archive/merge/names.h"
#include "util/file.h"

static int compare_locations(const void *first, const void *second)
{
    const struct gw_location *a = first, *b = second;
    return a->process != b->process ? GW_COMPARE(a->process, b->process) : GW_COMPARE(a->is, b->is);
}

static void list_processes(struct gw_ranks *r, const struct gw_inputs *inputs,
                           struct gw_intern *names)
{
    GW_EACH (input, inputs->all) {
        GW_EACH (is, input->part.processes)
            GW_PUSH(r->processes, {input, is, .world = GW_NONE, .member = GW_NONE});
        GW_EACH (is, input->part.locations)
            GW_PUSH(r->locations, {0, input->first.processes + is->process,
                                   gw_name(names, gw_part_text(&input->part, is->name)), is});
    }
    GW_SORT(r->locations, compare_locations);
    GW_EACH (location, r->locations)
        if (!r->processes.at[location->process].location_count++)
            r->processes.at[location->process].first_location = location - r->locations.at;
}

static void join_world(struct gw_ranks *r, struct gw_process *process, uint32_t world,
                       uint32_t rank)
{
    process->world = world;
    process->rank = process->member = r->worlds.at[world].first + rank;
    r->members.at[process->member] = process - r->processes.at;
}

/* Worlds with one key and size look alike: the nth process to claim a rank is in the nth world. */
static void form_worlds(struct gw_ranks *r, bool spawned)
{
    struct key {
        uint64_t key;
        uint32_t size, number;
    };
    struct gw_intern places = {0}, worlds = {0};
    struct gw_map claims = {0};
    size_t earlier = r->worlds.count;
    GW_EACH (process, r->processes) {
        const struct gw_rec_world *is = &process->is->world;
        if (!process->is->has_world || !!is->spawned != spawned)
            continue;
        uint32_t nth =
            gw_map_visit(&claims, GW_INTERN(&places, struct key, is->key, is->size, is->rank));
        uint32_t world = earlier + GW_INTERN(&worlds, struct key, is->key, is->size, nth);
        if (world == r->worlds.count) {
            gw_debug("merge: a world of %u ranks, on %s", is->size,
                     gw_part_text(&process->input->part, is->library));
            GW_PUSH(r->worlds, {r->members.count, is->size});
            for (uint32_t i = 0; i < is->size; i++)
                GW_PUSH(r->members, GW_NONE);
        }
        join_world(r, process, world, is->rank);
    }
    gw_intern_free(&places);
    gw_intern_free(&worlds);
    gw_map_free(&claims);
}

static void rank_the_others(struct gw_ranks *r, const struct gw_input *input)
{
    struct gw_process *first = &r->processes.at[input->first.processes];
    struct gw_process *end = first + input->part.processes.count, *in_mpi = first;
    const struct gw_identity *identity = &input->part.head.identity;
    while (in_mpi < end && in_mpi->world == GW_NONE)
        in_mpi++;
    int32_t rank = in_mpi < end ? in_mpi->rank : identity->rank;
    /* A rank that ended before MPI_Init returned still has its place in the world. */
    if (in_mpi == end && r->worlds.count && r->worlds.at->size == (uint32_t)identity->size &&
        rank < identity->size && r->members.at[rank] == GW_NONE)
        join_world(r, first, 0, rank);
    for (struct gw_process *process = first; process < end; process++)
        if (process->world == GW_NONE)
            process->rank = process->is->own_rank >= 0 ? process->is->own_rank : rank;
}

/* A rank's leader is in MPI if it can be, and else has its rank from an inner launcher. */
static int standing(const struct gw_process *process)
{
    return process->member != GW_NONE ? 2 : process->is->own_rank >= 0;
}

static struct gw_rank *find_rank(const struct gw_ranks *r, int32_t rank)
{
    return bsearch(&rank, r->recorded.at, r->recorded.count, sizeof *r->recorded.at,
                   gw_compare_int32);
}

static void list_ranks(struct gw_ranks *r)
{
    struct gw_map rows = {0};
    GW_EACH (process, r->processes)
        GW_FIND_OR_PUSH(&rows, process->rank, r->recorded, {process->rank, GW_NONE, GW_NONE});
    gw_map_free(&rows);
    GW_SORT(r->recorded, gw_compare_int32);
    for (uint32_t i = r->processes.count; i--;) {
        struct gw_process *process = &r->processes.at[i];
        struct gw_rank *rank = find_rank(r, process->rank);
        process->row = rank - r->recorded.at;
        process->next = rank->first;
        rank->first = i;
        if (rank->leader == GW_NONE ||
            standing(process) >= standing(&r->processes.at[rank->leader]))
            rank->leader = i;
    }
}

static void list_missing(struct gw_ranks *r, const struct gw_inputs *inputs)
{
    const struct gw_identity *identity = &inputs->all.at->part.head.identity;
    int64_t size = identity->size ? identity->size : GW_LAST(inputs->all).part.head.identity.rank;
    size_t total = GW_MAX(r->members.count, (size_t)GW_MIN(size, GW_MOST_RANKS));
    for (size_t rank = 0; rank < total; rank++)
        if (!find_rank(r, rank))
            GW_PUSH(r->missing, rank);
    r->size_unknown = !identity->size && !r->worlds.count;
    r->chosen =
        identity->expected < identity->size && inputs->all.count == (size_t)identity->expected;
}

/* torchrun does not count a restart that another node has caused, so a command that runs again is
 * one too. A process's end is when its recorder next looked, so the two may seem to overlap. */
static bool restarts(const struct gw_process *process, const struct gw_process *leader)
{
    const struct gw_part_process *later = process->is, *earlier = leader->is;
    bool follows = later->begin + GW_NS_PER_S / 2 >= earlier->end && later->end > earlier->end;
    return process->input == leader->input && later->own_rank >= 0 &&
           later->own_rank == earlier->own_rank && later->pid != earlier->pid &&
           (later->attempt > earlier->attempt ||
            (follows && later->command_id == earlier->command_id));
}

/* Of a rank that was started several times, the last attempt leads. */
static void follow_restarts(struct gw_ranks *r, struct gw_notes *notes)
{
    GW_EACH (process, r->processes) {
        struct gw_rank *rank = &r->recorded.at[process->row];
        if (process->member == GW_NONE && restarts(process, &r->processes.at[rank->leader]))
            rank->leader = process - r->processes.at;
    }
    GW_EACH (process, r->processes) {
        const struct gw_process *leader = &r->processes.at[r->recorded.at[process->row].leader];
        process->replaced =
            process < leader && process->is->own_rank >= 0 && leader->member == GW_NONE;
        if (process->replaced)
            GW_NOTES_ADD(notes, process->rank, RANK_RESTARTED);
    }
}

/* Location ids are the index within the rank, then the rank, as Score-P's are. */
static void name_process(struct gw_ranks *r, struct gw_intern *names, uint32_t index,
                         uint32_t *used)
{
    struct gw_process *process = &r->processes.at[index];
    int32_t rank = process->rank;
    process->name =
        gw_name(names, r->recorded.at[process->row].leader != index
                           ? GW_PATH("Rank %d (pid %d)", rank, process->is->pid)
                       : process->world == GW_NONE ? GW_PATH("Rank %d", rank)
                       : process->world == 0       ? GW_PATH("MPI Rank %d", rank)
                                             : GW_PATH("MPI Rank %d (rank %u of world %u)", rank,
                                                       rank - r->worlds.at[process->world].first,
                                                       process->world + 1));
    for (uint32_t i = 0; i < process->location_count; i++) {
        struct gw_location *location = &r->locations.at[process->first_location + i];
        location->id = gw_pair((*used)++, rank);
        r->location_ids[gw_location_number(process->input, location)] = location->id;
    }
}

static uint32_t stand_in_for(struct gw_ranks *r, struct gw_intern *names, uint32_t member,
                             const char *name)
{
    uint32_t process = GW_PUSH(r->processes, {NULL, NULL, member, GW_NONE, GW_NONE, GW_NONE, member,
                                              gw_name(names, name), r->locations.count, 1, false});
    /* A rank of that number may have been recorded outside MPI. */
    GW_PUSH(r->locations, {gw_pair(find_rank(r, member) ? INT32_MAX : 0, member), process,
                           gw_name(names, "Master thread"), NULL});
    return process;
}

uint32_t gw_ranks_add_stand_in(struct gw_ranks *r, struct gw_intern *names, const char *name)
{
    uint32_t process = stand_in_for(r, names, r->members.count, name);
    return GW_PUSH(r->members, process);
}

uint32_t gw_ranks_enrol(struct gw_ranks *r, uint32_t process)
{
    if (r->processes.at[process].member == GW_NONE)
        r->processes.at[process].member = GW_PUSH(r->members, process);
    return r->processes.at[process].member;
}

struct gw_ranks gw_ranks_place(const struct gw_inputs *inputs, struct gw_intern *names,
                               struct gw_notes *notes)
{
    struct gw_ranks r = {.location_ids = gw_zalloc(inputs->total.locations, sizeof(uint64_t))};
    GW_RESERVE(r.processes, inputs->total.processes);
    GW_RESERVE(r.members, inputs->all.count);
    GW_RESERVE(r.recorded, inputs->all.count);
    list_processes(&r, inputs, names);
    form_worlds(&r, false);
    form_worlds(&r, true);
    GW_EACH (input, inputs->all)
        rank_the_others(&r, input);
    list_ranks(&r);
    list_missing(&r, inputs);
    follow_restarts(&r, notes);
    GW_EACH (rank, r.recorded) {
        uint32_t used = 0;
        name_process(&r, names, rank->leader, &used);
        for (uint32_t i = rank->first; i != GW_NONE; i = r.processes.at[i].next)
            if (i != rank->leader)
                name_process(&r, names, i, &used);
    }
    for (uint32_t i = 0; i < r.members.count; i++)
        if (r.members.at[i] == GW_NONE)
            r.members.at[i] = stand_in_for(&r, names, i, GW_PATH("MPI Rank %u (not recorded)", i));
    gw_info("merge: %zu ranks in %zu worlds, with %zu processes and %zu locations; %zu are missing",
            r.recorded.count, r.worlds.count, r.processes.count, r.locations.count,
            r.missing.count);
    return r;
}

void gw_ranks_free(struct gw_ranks *r)
{
    GW_FREE_ALL(r->worlds.at, r->processes.at, r->locations.at, r->location_ids, r->recorded.at,
                r->missing.at, r->members.at);
}

static int compare_worlds(const void *key, const void *item)
{
    uint32_t rank = *(const int32_t *)key;
    const struct gw_world *world = item;
    return rank < world->first ? -1 : rank - world->first >= world->size;
}

uint32_t gw_world_of(const struct gw_ranks *r, int32_t rank)
{
    const struct gw_world *world = r->worlds.count ? bsearch(&rank, r->worlds.at, r->worlds.count,
                                                             sizeof *world, compare_worlds)
                                                   : NULL;
    return world ? world - r->worlds.at : GW_NONE;
}

char *gw_process_command(const struct gw_process *process)
{
    struct gw_bytes words = process->input->part.strings.items.at[process->is->command];
    return gw_text_command(words.data, words.size);
}
