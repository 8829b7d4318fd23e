/* planted.c - MPI programs with one fault each, and their healthy twins */
#include "planted.h"

#include <sched.h>

enum { ROUNDS = 12, WORK_MS = 25, EXTRA_MS = 40 };

static void work(int late_rank)
{
    nap(WORK_MS + (faulty && rank == late_rank ? EXTRA_MS : 0));
}

static void straggler(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        work(2);
        meet();
    }
    tell_excess();
}

/* Ranks stand in a line and talk only to their neighbours, so most never wait for the last one. */
static void chain(void)
{
    int peers[] = {rank ? rank - 1 : MPI_PROC_NULL, rank + 1 < size ? rank + 1 : MPI_PROC_NULL};
    double halos[4] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request requests[4];
        work(size - 1);
        for (int side = 0; side < 2; side++) {
            MPI_Irecv(&halos[side], 1, MPI_DOUBLE, peers[side], 0, MPI_COMM_WORLD, &requests[side]);
            MPI_Isend(&halos[2 + side], 1, MPI_DOUBLE, peers[side], 0, MPI_COMM_WORLD,
                      &requests[2 + side]);
        }
        MPI_Waitall(4, requests, (MPI_Status[4]){0});
    }
    tell_excess();
}

static void late_receiver(void)
{
    double value = 0;
    for (int round = 0; round < ROUNDS; round++) {
        work(1);
        if (rank == 0)
            MPI_Ssend(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    tell_excess();
}

static void polling(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request request;
        work(1);
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
        for (int done = 0; !done;)
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    tell_excess();
}

/* Rank 1 sends an array one number at a time. Its twin sends it whole. */
static void storm(void)
{
    enum { NUMBERS = 400000 };
    static double numbers[NUMBERS];
    int part = faulty ? 1 : NUMBERS;
    meet();
    double start = now();
    for (double *at = numbers; at < numbers + NUMBERS; at += part)
        if (rank == 1)
            MPI_Send(at, part, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(at, part, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0)
        tell_size(now() - start);
}

/* Both ranks bind to the first core that they may use. Their twins take one each. */
static void shared_core(void)
{
    cpu_set_t allowed, own;
    OK(sched_getaffinity(0, sizeof allowed, &allowed));
    CPU_ZERO(&own);
    for (int cpu = 0, skip = faulty ? 0 : rank; cpu < CPU_SETSIZE && !CPU_COUNT(&own); cpu++)
        if (CPU_ISSET(cpu, &allowed) && !skip--)
            CPU_SET(cpu, &own);
    OK(sched_setaffinity(0, sizeof own, &own));
    double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    while (faulty && seconds_on(CLOCK_THREAD_CPUTIME_ID) - start < 0.7)
        ;
    /* On a busy machine, equal work would not end at once. */
    for (double end = now() + 0.7; !faulty && now() < end;)
        ;
    if (rank == 0)
        tell_size(seconds_on(CLOCK_THREAD_CPUTIME_ID) - start);
    meet();
}

/* Rank 2 waits for a message instead of joining the others. */
static void hang(void)
{
    nap(ROUNDS * WORK_MS);
    end_after_hang();
    if (faulty && rank == 2)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    meet();
}

static void ping_pong(void)
{
    for (long i = 0; i < 2 * length; i++)
        if (i % 2 == rank)
            MPI_Send(NULL, 0, MPI_INT, !rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(NULL, 0, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    return play(argc, argv,
                (struct scene[]){{"straggler", straggler},
                                 {"chain", chain},
                                 {"late_receiver", late_receiver},
                                 {"polling", polling},
                                 {"storm", storm},
                                 {"shared_core", shared_core},
                                 {"hang", hang},
                                 {"ping_pong", ping_pong},
                                 {0}});
}
