/* members.c - turning a group into runs of world ranks */
#include "pmpi/members.h"

#include <stdlib.h>

#include "pmpi/memory.h"
#include "pmpi/world.h"
#include "util/hash.h"

enum { BATCH = 256 };

/* Returns the new number of runs. */
static size_t append(struct gw_rank_run *runs, size_t count, int rank)
{
    struct gw_rank_run *last = count ? &runs[count - 1] : NULL;
    if (last && last->count == 1)
        last->stride = rank - last->first;
    if (last && rank == last->first + (int64_t)last->count * last->stride) {
        last->count++;
        return count;
    }
    runs[count] = (struct gw_rank_run){.first = rank, .count = 1, .stride = 1};
    return count + 1;
}

struct gw_members gw_members_of(MPI_Group group)
{
    struct gw_members members = {.hash = gw_hash_text(0, "members")};
    MPI_Group world = gw_world_group();
    if (world == MPI_GROUP_NULL)
        return members;
    int size = 0, own[BATCH], ranks[BATCH];
    gw_mpi.Group_size(group, &size);
    /* Every run but the last has two ranks or more. */
    struct gw_rank_run *runs = gw_allocate(size / 2 + 1, sizeof *runs);
    size_t run_count = 0;
    for (int first = 0; first < size; first += BATCH) {
        int count = size - first < BATCH ? size - first : BATCH;
        for (int i = 0; i < count; i++)
            own[i] = first + i;
        if (group == world) /* Open MPI would search the world for each of them */
            memcpy(ranks, own, count * sizeof *ranks);
        else
            gw_mpi.Group_translate_ranks(group, count, own, world, ranks);
        members.hash = gw_hash(members.hash, ranks, count * sizeof *ranks);
        for (int i = 0; i < count; i++) {
            members.strangers |= ranks[i] == MPI_UNDEFINED;
            if (runs)
                run_count = append(runs, run_count, ranks[i]);
        }
    }
    if (runs && !members.strangers)
        members.runs = gw_blob(runs, run_count * sizeof *runs);
    free(runs);
    gw_mpi.Group_free(&world);
    return members;
}
