/* operation.h - a message, collective, transfer or access that may end in a later call */
#ifndef GW_PMPI_OPERATION_H
#define GW_PMPI_OPERATION_H

#include "pmpi/call.h"

#pragma GCC visibility push(hidden)

enum gw_mpi_operation_kind {
    GW_OP_MESSAGE,
    GW_OP_COLLECTIVE,
    GW_OP_TRANSFER, /* one-sided */
    GW_OP_IO,
};

struct gw_mpi_operation {
    /* Request or matching ids, each 0 unless its start has been recorded. */
    uint64_t id, receive_id;
    uint64_t sent, received;  /* bytes; for I/O, `sent` is what was asked for */
    uint32_t object;          /* communicator, window or file; 0 if nothing is to be recorded */
    uint32_t peer, tag;       /* of the send; for a collective, `peer` is the root */
    uint32_t source, recvtag; /* as posted */
    uint32_t made;            /* the communicator that a collective makes */
    uint8_t kind;
    uint8_t code; /* enum gw_collective */
    bool sends, receives;
    bool cancelling; /* the program has called MPI_Cancel */
    bool as_posted;  /* the status will not tell what was received */
};

/* A new request or matching id. */
uint64_t gw_request_id(void);

/* Records the start of a message or collective and sets its ids, if the call is being recorded. */
void gw_mpi_operation_start(const struct gw_mpi_call *call, struct gw_mpi_operation *operation);

/* Records the end of what has been started, even during a pause, and clears its ids. */
/* `thread` is the writer of the call that completes it, or NULL if that is not recorded. */
void gw_mpi_operation_complete(struct gw_thread *thread, uint64_t end,
                               struct gw_mpi_operation *operation, const MPI_Status *status);

/* The same for one that has ended with an error. `status` is NULL if MPI has not set it. */
void gw_mpi_operation_fail(struct gw_thread *thread, uint64_t end,
                           struct gw_mpi_operation *operation, enum gw_failure failure,
                           const MPI_Status *status);

/* The message that a receive took though it was too long. Returns false if its sender or tag is
 * unknown. */
bool gw_truncated_message(const struct gw_mpi_operation *receive, const MPI_Status *status,
                          struct gw_rec_message *got);

/* Says in the summary that its completion is missing, if it was started. */
void gw_mpi_operation_lose(const struct gw_mpi_operation *operation);

/* The program has tried to cancel a request that another thread had claimed. */
extern atomic_bool gw_cancelled_unseen;

/* Only then is its status asked about that, since MPIs leave the field unset in some. */
GW_INLINE bool gw_may_be_cancelled(const struct gw_mpi_operation *operation)
{
    return operation->cancelling ||
           atomic_load_explicit(&gw_cancelled_unseen, memory_order_relaxed);
}

#pragma GCC visibility pop

#endif
