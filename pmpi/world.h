/* world.h - the start and end of MPI in a process, by MPI_Init or by sessions */
#ifndef GW_PMPI_WORLD_H
#define GW_PMPI_WORLD_H

#include "pmpi/library.h"

#pragma GCC visibility push(hidden)

/* Takes up an MPI that has been initialised, unless that is done. Another tool may call MPI from
 * within its own MPI_Init, or the program may have called PMPI_Init. */
void gw_world_start(void);

/* All processes of the world, in rank order, for the caller to free. MPI_GROUP_NULL if MPI is not
 * running. */
MPI_Group gw_world_group(void);

#pragma GCC visibility pop

#endif
