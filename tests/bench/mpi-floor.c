/* mpi-floor.c - the least that any tracer must do: read the clock before and after each call */
#include <mpi.h>

#include "util/ticks.h"

static volatile uint64_t start, end;

#define TIMED(name, parameters, arguments)                                                         \
    int MPI_##name parameters                                                                      \
    {                                                                                              \
        start = gw_ticks(GW_CLOCK_CYCLES);                                                         \
        int result = PMPI_##name arguments;                                                        \
        end = gw_ticks(GW_CLOCK_CYCLES);                                                           \
        return result;                                                                             \
    }

TIMED(Comm_rank, (MPI_Comm c, int *r), (c, r))
TIMED(Iprobe, (int p, int t, MPI_Comm c, int *f, MPI_Status *s), (p, t, c, f, s))
TIMED(Send, (const void *b, int n, MPI_Datatype d, int p, int t, MPI_Comm c), (b, n, d, p, t, c))
TIMED(Recv, (void *b, int n, MPI_Datatype d, int p, int t, MPI_Comm c, MPI_Status *s),
      (b, n, d, p, t, c, s))
TIMED(Irecv, (void *b, int n, MPI_Datatype d, int p, int t, MPI_Comm c, MPI_Request *r),
      (b, n, d, p, t, c, r))
TIMED(Wait, (MPI_Request * r, MPI_Status *s), (r, s))
TIMED(Allreduce, (const void *a, void *b, int n, MPI_Datatype d, MPI_Op o, MPI_Comm c),
      (a, b, n, d, o, c))
