/* stalls.c - after some steps, rank 0 `computes`, `blocks` or `leaves`, while the others wait */
#include <mpi.h>
#include <string.h>
#include <unistd.h>

static __attribute__((noinline)) void await_input(void)
{
    pause();
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++) {
        usleep(50000);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    for (volatile int computes = !rank && !strcmp(argv[1], "computes"); computes;)
        continue;
    if (!rank && !strcmp(argv[1], "blocks"))
        await_input();
    if (rank)
        MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
