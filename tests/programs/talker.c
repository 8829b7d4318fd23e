/* talker.c - an MPI program that talks, and then ends in the way that a test asks for */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "ledger.h"

static int rank, size;

/* Each rank sends the next one 8 bytes. */
static void pass_on(void)
{
    double out = rank, in;
    MPI_Sendrecv(&out, 1, MPI_DOUBLE, (rank + 1) % size, 7, &in, 1, MPI_DOUBLE,
                 (rank + size - 1) % size, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static int largest(int value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return value;
}

/* The last rank waits for a message that rank 0 never sends; the others wait for the last. */
static void hang(void)
{
    char name[32];
    int nothing;
    snprintf(name, sizeof name, "ready%d", rank);
    close(open(name, O_WRONLY | O_CREAT, 0666));
    if (rank == size - 1)
        MPI_Recv(&nothing, 1, MPI_INT, 0, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* the lone wait */
    largest(0);
}

static void keep_ledger(const char *prefix, long milliseconds)
{
    char path[256];
    snprintf(path, sizeof path, "%s%d", prefix, rank);
    struct ledger *ledger = ledger_open(path);
    while (!largest(ledger_tick(ledger) >= milliseconds)) {
        pass_on();
        ledger->entered = ++ledger->finished;
        usleep(500);
    }
}

/* Messages both ways between all neighbours, and collectives of each shape. */
static void chatter(long milliseconds)
{
    int64_t end = ledger_now_ms() + milliseconds;
    for (int round = 0; !largest(ledger_now_ms() >= end); round++) {
        int value = round, sum;
        MPI_Request requests[2];
        pass_on();
        MPI_Irecv(&sum, 1, MPI_INT, (rank + 1) % size, 8, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&value, 1, MPI_INT, (rank + size - 1) % size, 8, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Bcast(&value, 1, MPI_INT, round % size, MPI_COMM_WORLD);
        MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, round % size, MPI_COMM_WORLD);
        usleep(2000);
    }
}

/* talker ROUNDS [segv | abort | exit | hang | ledger PREFIX MILLISECONDS | chatter MILLISECONDS] */
int main(int argc, char **argv)
{
    int flag;
    MPI_Initialized(&flag);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
        pass_on();
    int highest = largest(rank);

    const char *ending = argc > 2 ? argv[2] : "";
    if (rank == highest && !strcmp(ending, "segv"))
        raise(SIGSEGV);
    if (rank == highest && !strcmp(ending, "abort"))
        MPI_Abort(MPI_COMM_WORLD, 7);
    if (!strcmp(ending, "hang"))
        hang();
    if (!strcmp(ending, "ledger"))
        keep_ledger(argv[3], strtol(argv[4], NULL, 10));
    if (!strcmp(ending, "chatter"))
        chatter(strtol(argv[3], NULL, 10));
    MPI_Finalize();
    MPI_Finalized(&flag);
    if (rank == 0)
        printf("highest rank %d\n", highest);
    return strcmp(ending, "exit") ? 0 : 3;
}
