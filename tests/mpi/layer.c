/* layer.c - a Fortran binding over MPI's C interface, and with PROGRAM a program that uses it */
#include <mpi.h>

void mpi_init_(int *error);
void mpi_barrier_(const int *comm, int *error);
void mpi_finalize_(int *error);

enum { WORLD = 77 }; /* its handles mean nothing to the MPI below */

#ifdef PROGRAM
int main(void)
{
    int errors[3];
    mpi_init_(&errors[0]);
    mpi_barrier_(&(int){WORLD}, &errors[1]);
    mpi_finalize_(&errors[2]);
    return errors[0] | errors[1] | errors[2];
}
#else
void mpi_init_(int *error)
{
    *error = MPI_Init(0, 0);
}

void mpi_barrier_(const int *comm, int *error)
{
    *error = MPI_Barrier(*comm == WORLD ? MPI_COMM_WORLD : MPI_COMM_NULL);
}

void mpi_finalize_(int *error)
{
    *error = MPI_Finalize();
}
#endif
