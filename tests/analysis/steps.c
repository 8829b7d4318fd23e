/* steps.c - steps KIND COUNT MICROSECONDS [STATUS]: an MPI job whose last rank works for that long
 * in each step, while the others wait. With a status it then fails: by abort() if that is -1.
 *
 *     meet      each step ends with a message from the last rank to the first, and a barrier
 *     poll      the first rank polls for that message, and does nothing else
 *     overlap   every rank works, polls in vain after each step, and prints its time in those polls
 *     flood     as meet, but first the last rank polls a million times */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, last, token;

static void poll_in_vain(int count, double work)
{
    int done;
    double inside = 0;
    MPI_Request request;
    MPI_Irecv(&token, 1, MPI_INT, rank, 1, MPI_COMM_WORLD, &request);
    while (count--) {
        double now = MPI_Wtime();
        for (double until = now + work; now < until;)
            now = MPI_Wtime();
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        inside += MPI_Wtime() - now;
    }
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    printf("%.9f\n", inside);
}

static void receive(int polls)
{
    int done = 0;
    MPI_Request request;
    MPI_Irecv(&token, 1, MPI_INT, last, 0, MPI_COMM_WORLD, &request);
    while (polls && !done) {
        /* As slow as a loop in an interpreter. */
        for (double until = MPI_Wtime() + 3e-7; MPI_Wtime() < until;)
            ;
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int count = atoi(argv[2]), microseconds = atoi(argv[3]), overlaps = !strcmp(argv[1], "overlap");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &last);
    last--;
    if (overlaps)
        poll_in_vain(count, microseconds * 1e-6);
    if (!strcmp(argv[1], "flood") && rank == last)
        poll_in_vain(1000000, 0);
    while (!overlaps && count--) {
        if (rank == last) {
            usleep(microseconds);
            MPI_Send(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        }
        if (!rank)
            receive(!strcmp(argv[1], "poll"));
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (argc > 4 && atoi(argv[4]) < 0)
        abort();
    MPI_Finalize();
    return argc > 4 ? atoi(argv[4]) : 0;
}
