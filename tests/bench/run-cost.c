/* run-cost.c - whole jobs for tests/bench/run-cost and always-on
 *
 *     run-cost empty | messages COUNT | calls COUNT | bursts SECONDS
 *
 * `messages` has two ranks swap that many in all, or one send them to itself. `calls` makes that
 * many calls that every tracer records, and prints the longest in nanoseconds. `bursts` swaps
 * messages at full speed for a moment in each second. Rank 0 ends by printing its peak memory in
 * KiB.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

enum { MESSAGES_PER_BURST = 50000 };

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void swap_messages(int rank, long count)
{
    double out = rank, in;
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int peer = size - 1 - rank;
    for (long i = 0; i < count / size; i++) {
        MPI_Request request;
        MPI_Irecv(&in, 1, MPI_DOUBLE, peer, 1, MPI_COMM_WORLD, &request);
        MPI_Send(&out, 1, MPI_DOUBLE, peer, 1, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void make_bursts(int rank, long seconds)
{
    while (seconds--) {
        swap_messages(rank, MESSAGES_PER_BURST);
        nanosleep(&(struct timespec){1, 0}, NULL);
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
    else if (argc == 3 && !strcmp(argv[1], "bursts"))
        make_bursts(rank, strtol(argv[2], NULL, 10));
    else if (argc == 3)
        make_calls(strtol(argv[2], NULL, 10));
    getrusage(RUSAGE_SELF, &usage);
    if (!rank)
        printf("peak %ld\n", usage.ru_maxrss);
    return MPI_Finalize();
}
