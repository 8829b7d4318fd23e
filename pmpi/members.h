/* members.h - the processes of a group, as ranks in MPI_COMM_WORLD */
#ifndef GW_PMPI_MEMBERS_H
#define GW_PMPI_MEMBERS_H

#include "pmpi/library.h"

#pragma GCC visibility push(hidden)

struct gw_members {
    uint64_t hash;  /* equal on every process of the world */
    uint32_t runs;  /* a blob of struct gw_rank_run; 0 with strangers, or if it was lost */
    bool strangers; /* some are of another world */
};

struct gw_members gw_members_of(MPI_Group group);

#pragma GCC visibility pop

#endif
