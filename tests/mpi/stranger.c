/* stranger.c - a library with an ABI of its own, and with PROGRAM a program that uses it */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Allreduce(long a, long b, long c, long d, long e, long f, long g, double h);
int mpi_init(int big_number);

#ifdef PROGRAM
int main(void)
{
    MPI_Init(NULL, NULL);
    printf("%d %d\n", MPI_Allreduce(1, 2, 3, 4, 5, 6, 7, 8.0), mpi_init(20));
}
#else
int PMPI_Init(int *argc, char ***argv)
{
    return argc || argv;
}

int MPI_Init(int *argc, char ***argv)
{
    return PMPI_Init(argc, argv);
}

int MPI_Allreduce(long a, long b, long c, long d, long e, long f, long g, double h)
{
    return (int)(a + b + c + d + e + f + g + (long)h);
}

int mpi_init(int big_number)
{
    return big_number + 1;
}
#endif
