/* serial.c - a stand-in for MPI, such as libraries bring for their serial builds */
#include "calls.h"

int MPI_Barrier(comm world)
{
    return 1 + !world;
}

int MPI_Comm_size(comm world, int *size)
{
    return *size = 1 + !world;
}

int MPI_Initialized(int *flag)
{
    return *flag = 1;
}
