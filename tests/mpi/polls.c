/* polls.c - loops of tests and probes; prints how many calls of each it made
 *
 *     polls wait | slow | killed | windows
 *     polls turns SITES [killed] */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
enum { FAILURES = 20000, ROUNDS = 3000 };

static int value, flag, places[2];

/* The message is sent amid the loop, so the last call of each loop succeeds. */
#define POLL(name, receives, call)                                                                 \
    do {                                                                                           \
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL}, sent;                      \
        long calls = 0;                                                                            \
        if (receives)                                                                              \
            MPI_Irecv(&value, 1, MPI_INT, 0, 1, WORLD, requests);                                  \
        for (flag = 0; !flag; calls++) {                                                           \
            if (calls == FAILURES)                                                                 \
                MPI_Isend(places, 1, MPI_INT, 0, 1, WORLD, &sent);                                 \
            call;                                                                                  \
        }                                                                                          \
        if (!receives)                                                                             \
            MPI_Recv(&value, 1, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);                          \
        MPI_Wait(&sent, MPI_STATUS_IGNORE);                                                        \
        printf("MPI_" #name " %ld\n", calls);                                                      \
    } while (0)

static void probe(int times, useconds_t pause)
{
    for (int i = 0; i < times; i++) {
        MPI_Iprobe(0, 1, WORLD, &flag, MPI_STATUS_IGNORE);
        if (pause)
            usleep(pause);
    }
}

#define PROBE(site)                                                                                \
    if (sites > (site))                                                                            \
    MPI_Iprobe(0, 1, WORLD, &flag, MPI_STATUS_IGNORE)

/* A loop of one test and `sites` - 1 probes. Then a lone loop, with no gap before it. */
static void take_turns(int sites, int is_killed)
{
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, 0, 2, WORLD, &request);
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        PROBE(1);
        PROBE(2);
        PROBE(3);
        PROBE(4);
        PROBE(5);
        PROBE(6);
        PROBE(7);
        PROBE(8);
    }
    if (is_killed)
        raise(SIGKILL);
    for (int i = 0; i < ROUNDS; i++)
        MPI_Testall(1, &request, &flag, MPI_STATUSES_IGNORE);
    MPI_Send(places, 1, MPI_INT, 0, 2, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* For two ranks: messages and collectives that last across any moment. */
static void exchange(double seconds)
{
    int rank, more = 1;
    MPI_Comm_rank(WORLD, &rank);
    for (double end = MPI_Wtime() + seconds; more;) {
        MPI_Request requests[3];
        MPI_Irecv(&value, 1, MPI_INT, !rank, 1, WORLD, requests);
        MPI_Isend(&rank, 1, MPI_INT, !rank, 1, WORLD, requests + 1);
        MPI_Ibarrier(WORLD, requests + 2);
        usleep(rank ? 3000 : 100);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        more = MPI_Wtime() < end;
        MPI_Bcast(&more, 1, MPI_INT, 0, WORLD);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (!strcmp(argv[1], "wait")) {
        POLL(Test, 1, MPI_Test(requests, &flag, MPI_STATUS_IGNORE));
        POLL(Testall, 1, MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE));
        POLL(Testany, 1, MPI_Testany(2, requests, &value, &flag, MPI_STATUS_IGNORE));
        POLL(Testsome, 1, MPI_Testsome(2, requests, &flag, places, MPI_STATUSES_IGNORE));
        POLL(Iprobe, 0, MPI_Iprobe(0, 1, WORLD, &flag, MPI_STATUS_IGNORE));
    } else if (!strcmp(argv[1], "turns")) {
        take_turns(atoi(argv[2]), argc > 3);
    } else if (!strcmp(argv[1], "slow")) {
        probe(20, 5000);
    } else if (!strcmp(argv[1], "killed")) {
        probe(FAILURES, 0);
        raise(SIGKILL);
    } else {
        exchange(0.6);
    }
    return MPI_Finalize();
}
