/* comm.h - communicators, and the identities that all their members give them without talking */
#ifndef GW_PMPI_COMM_H
#define GW_PMPI_COMM_H

#include "pmpi/call.h"
#include "pmpi/memory.h"

#pragma GCC visibility push(hidden)

/* A copy of what is known of a communicator, which stays good if another thread frees it. */
struct gw_comm {
    uint32_t id; /* 0 if nothing on it is recorded */
    int rank, size;
    int peers; /* the size of the remote group, or else of its own */
    bool inter;
    int sources, destinations; /* neighbours in its topology */
    uint64_t absent;           /* a bit for each Cartesian neighbour that is MPI_PROC_NULL */
};

extern struct gw_comm gw_world_comm;

struct gw_comm gw_comm_find(struct gw_mpi_call *call);

/* The call's `comm` argument. */
GW_INLINE struct gw_comm gw_comm_of(struct gw_mpi_call *call)
{
    bool is_world = call->fortran && gw_handle_is_pointer(GW_Comm)
                        ? gw_int(call, GW_ARG_comm) == 0 /* as Open MPI's mpif.h has it */
                        : gw_handle_of(call, GW_ARG_comm, GW_Comm) == GW_HANDLE(MPI_COMM_WORLD);
    return GW_LIKELY(is_world && gw_world_comm.id) ? gw_world_comm : gw_comm_find(call);
}

/* The key of the window, file or request that a collective call on `comm` is about to make. */
uint64_t gw_comm_next_key(struct gw_mpi_call *call);

/* Persistent collectives and partitioned messages match by the order in which they were made, not
 * started. So each is recorded on a communicator that we make up, with the members of the call's.
 * These return its id. `key` is from gw_comm_next_key(). */
uint32_t gw_comm_for_persistent(const struct gw_mpi_call *call, uint64_t key);
uint32_t gw_comm_for_partitioned(const struct gw_mpi_call *call);

/* Defines MPI_COMM_WORLD and MPI_COMM_SELF. `parent` is what MPI_Comm_get_parent gives. */
void gw_comms_start(MPI_Comm parent);

/* Records a call as the collective that makes or destroys those two. */
void gw_comms_record_predefined(const struct gw_mpi_call *call, enum gw_collective operation);

#pragma GCC visibility pop

#endif
