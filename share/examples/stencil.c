/* stencil.c - heat spreading over a plate that wraps around, with one rank given too many rows */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "slab.h"

enum { OVERLOAD = 3, STEPS_PER_CHECK = 10, MAX_ROWS = 20000, MAX_STEPS = 1000000000 };
#define HOT 100.0

static int argument(int argc, char **argv, int index, int fallback, int most)
{
    if (index >= argc)
        return fallback;
    char *end;
    long value = strtol(argv[index], &end, 10);
    if (*end || value < 1 || value > most) {
        fprintf(stderr, "usage: stencil [STEPS [ROWS]]; '%s' is not from 1 to %d\n", argv[index],
                most);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    return (int)value;
}

static int rank_on_node(void)
{
    MPI_Comm node;
    int rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &rank);
    MPI_Comm_free(&node);
    return rank;
}

#ifdef WITH_RCCL
static void broadcast(void *data, int bytes)
{
    MPI_Bcast(data, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void exchange_halos(struct slab *slab, int above, int below)
{
    slab_swap_halos(slab, above, below);
}
#else
/* A message's tag is the side on which it leaves its sender. */
static void exchange_halos(struct slab *slab, int above, int below)
{
    MPI_Request requests[4];
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Irecv(slab->halos[TOP], COLUMNS, MPI_DOUBLE, above, BOTTOM, world, &requests[0]);
    MPI_Irecv(slab->halos[BOTTOM], COLUMNS, MPI_DOUBLE, below, TOP, world, &requests[1]);
    MPI_Isend(slab->edges[TOP], COLUMNS, MPI_DOUBLE, above, TOP, world, &requests[2]);
    MPI_Isend(slab->edges[BOTTOM], COLUMNS, MPI_DOUBLE, below, BOTTOM, world, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}
#endif

static double sum_over_ranks(const double *cells, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += cells[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int steps = argument(argc, argv, 1, 100, MAX_STEPS);
    int rows = argument(argc, argv, 2, 64, MAX_ROWS) * (rank == ranks - 1 ? OVERLOAD : 1);
    size_t cells = (size_t)rows * COLUMNS;

    /* Each rank's top row starts hot, and the rest cold. */
    struct slab slab;
    slab_create(&slab, rank_on_node(), rows);
    for (size_t i = 0; i < cells; i++)
        slab.cells[i] = i < COLUMNS ? HOT : 0;
    double heat_before = sum_over_ranks(slab.cells, cells), top = HOT;
    slab_upload(&slab);
#ifdef WITH_RCCL
    slab_connect(&slab, rank, ranks, broadcast);
#endif

    for (int step = 1; step <= steps; step++) {
        slab_fetch_edges(&slab);
        exchange_halos(&slab, (rank + ranks - 1) % ranks, (rank + 1) % ranks);
        if (step % STEPS_PER_CHECK == 0)
            top = sum_over_ranks(slab.edges[TOP], COLUMNS) / COLUMNS / ranks;
        slab_step(&slab);
    }

    slab_download(&slab);
    double heat_after = sum_over_ranks(slab.cells, cells);
    if (rank == 0)
        printf("stencil: %d steps on %d ranks; top rows last seen at %.3f degrees; "
               "total heat %.6g before, %.6g after\n",
               steps, ranks, top, heat_before, heat_after);
    slab_destroy(&slab);
    MPI_Finalize();
    return 0;
}
