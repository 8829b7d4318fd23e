/* rccl_user.c - collectives and messages on a world and on its halves, with rank 0 always late.
 * With an argument, one collective among several ranks of this process instead.
 * With PAUSES set, rank 1 does not record its second round. */
#include <mpi.h>
#include <stdlib.h>

#include "rccl.h"
#include "require.h"

int hipStreamCreate(void **stream);
int hipStreamSynchronize(void *stream);

static void within_process(void *stream)
{
    ncclComm_t seats[2];
    OK(ncclCommInitAll(seats, 2, NULL));
    OK(ncclGroupStart());
    for (int seat = 0; seat < 2; seat++)
        OK(ncclAllReduce(NULL, NULL, 8, ncclInt8, ncclSum, seats[seat], stream));
    OK(ncclGroupEnd());
    OK(hipStreamSynchronize(stream));
}

int main(int argc, char **argv)
{
    int rank, size;
    ncclUniqueId id;
    ncclComm_t world, half;
    void *stream;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    OK(hipStreamCreate(&stream));
    if (argc > 1) {
        within_process(stream);
        return MPI_Finalize();
    }
    OK(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    OK(ncclGroupStart());
    OK(ncclCommInitRank(&world, size, id, rank));
    OK(ncclGroupEnd());
    OK(ncclCommSplit(world, rank % 2, rank, &half, NULL));

    for (int round = 0; round < 3; round++) {
        if (rank == 1 && getenv("PAUSES"))
            MPI_Pcontrol(round != 1);
        if (rank == 0)
            usleep(30000);
        OK(ncclAllReduce(NULL, NULL, 100, ncclFloat64, ncclSum, world, stream));
        OK(ncclGroupStart());
        OK(ncclSend(NULL, 10 + rank, ncclFloat32, (rank + 1) % size, world, stream));
        int before = (rank + size - 1) % size;
        OK(ncclRecv(NULL, 10 + before, ncclFloat32, before, world, stream));
        OK(ncclGroupEnd());
        OK(ncclBroadcast(NULL, NULL, 50, ncclFloat16, 1, half, stream));
        OK(ncclReduce(NULL, NULL, 30, ncclInt8, ncclSum, 2, world, stream));
        OK(ncclAllToAll(NULL, NULL, 5, ncclFloat32, world, stream));
        OK(ncclAllGather(NULL, NULL, 7, ncclInt8, world, stream));
        size_t sent[4] = {1, 2, 3, 4}, received[4] = {rank + 1, rank + 1, rank + 1, rank + 1};
        OK(ncclAllToAllv(NULL, sent, NULL, NULL, received, NULL, ncclFloat32, world, stream));
        REQUIRE(ncclSend(NULL, 1, ncclInt8, size, world, stream) == ncclInvalidArgument);
        OK(hipStreamSynchronize(stream));
    }
    OK(ncclCommDestroy(half));
    OK(ncclCommDestroy(world));
    MPI_Finalize();
    return 0;
}
