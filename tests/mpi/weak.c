/* weak.c - a library that asks, as mpi4py does, which of the functions of some MPIs this one has */
#include <stdio.h>

int MPI_Get_version(int *version, int *subversion);
int MPI_Send(void) __attribute__((weak));
int MPI_Send_c(void) __attribute__((weak));
int MPIX_Barrier_init(void) __attribute__((weak));
int mpi_send_f08ts_(void) __attribute__((weak));
int (*in_data)(void) = MPI_Send_c;

int main(void)
{
    int version, subversion;
    MPI_Get_version(&version, &subversion);
    printf("has: %d %d %d %d %d\n", !!MPI_Send, !!MPI_Send_c, !!in_data, !!MPIX_Barrier_init,
           !!mpi_send_f08ts_);
    return 0;
}
