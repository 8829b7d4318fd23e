/* tool.c - another PMPI tool. Like many, it serves Fortran by calling its own C wrappers. */
#include <mpi.h>
#include <stdio.h>

int MPI_Barrier(MPI_Comm comm)
{
    puts("the tool saw a barrier");
    return PMPI_Barrier(comm);
}

void mpi_barrier_(const MPI_Fint *comm, MPI_Fint *ierror)
{
    *ierror = MPI_Barrier(MPI_Comm_f2c(*comm));
}
