/* layer.c - a library whose MPI calls are in functions that it does not export */
#include <mpi.h>
#include <unistd.h>

static void take_long(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    usleep(20000);
}

/* It lies just before the next, and calls nothing. */
void layer_neighbour(void)
{
}

static void hidden_reduce(void)
{
    int in = 0, out = 0;
    MPI_Op slow;
    MPI_Op_create(take_long, 1, &slow);
    MPI_Reduce_local(&in, &out, 1, MPI_INT, slow);
}

static void hidden_step(void)
{
    hidden_reduce();
    MPI_Barrier(MPI_COMM_WORLD);
}

void layer_solve(void)
{
    hidden_step();
}

void layer_smooth(void)
{
    hidden_reduce();
}
