/* run-cost.c - whole jobs for tests/bench/run-cost
 *
 *     run-cost empty | messages COUNT | calls COUNT
 *
 * `messages` has two ranks swap that many in all. `calls` makes that many calls that every tracer
 * records, and prints the longest in nanoseconds. Rank 0 ends by printing its peak memory in KiB.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void swap_messages(int rank, long count)
{
    double out = rank, in;
    for (long i = 0; i < count / 2; i++) {
        MPI_Request request;
        MPI_Irecv(&in, 1, MPI_DOUBLE, !rank, 1, MPI_COMM_WORLD, &request);
        MPI_Send(&out, 1, MPI_DOUBLE, !rank, 1, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

/* The first call sets a tracer up, which is part of its start. */
static void make_calls(long count)
{
    long longest = 0, before = now();
    for (long i = 0; i < count; i++) {
        MPI_Request none = MPI_REQUEST_NULL;
        MPI_Wait(&none, MPI_STATUS_IGNORE);
        long after = now();
        if (i && after - before > longest)
            longest = after - before;
        before = after;
    }
    printf("longest %ld\n", longest);
}

int main(int argc, char **argv)
{
    int rank;
    struct rusage usage;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc == 3 && !strcmp(argv[1], "messages"))
        swap_messages(rank, strtol(argv[2], NULL, 10));
    else if (argc == 3)
        make_calls(strtol(argv[2], NULL, 10));
    getrusage(RUSAGE_SELF, &usage);
    if (!rank)
        printf("peak %ld\n", usage.ru_maxrss);
    return MPI_Finalize();
}
