/* own-share.c - jobs of one rank for tests/bench/own-share: own-share CASE COUNT */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { POSTED = 10000 };

static MPI_Request requests[POSTED];
static int in, out, found;

static void post(int count)
{
    for (int i = 0; i < count; i++)
        MPI_Recv_init(&in, 1, MPI_INT, 0, i, i ? MPI_COMM_WORLD : MPI_COMM_SELF, &requests[i]);
    MPI_Startall(count, requests);
}

static void step(char name)
{
    switch (name) {
    case 'c': /* calls */
        MPI_Comm_rank(MPI_COMM_WORLD, &found);
        break;
    case 'p': /* polls */
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        break;
    case 'r': /* reductions */
        MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        break;
    case 'm': /* messages */
        MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, requests);
        MPI_Send(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        break;
    default: /* waitany */
        MPI_Send(&out, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
        MPI_Waitany(POSTED, requests, &found, MPI_STATUS_IGNORE);
        MPI_Start(&requests[found]);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int posted = strcmp(argv[1], "waitany") ? 0 : POSTED;
    if (posted)
        post(posted);
    for (long i = strtol(argv[2], NULL, 10); i > 0; i--)
        step(*argv[1]);
    for (int i = 0; i < posted; i++)
        MPI_Cancel(&requests[i]);
    MPI_Waitall(posted, requests, MPI_STATUSES_IGNORE);
    return MPI_Finalize();
}
