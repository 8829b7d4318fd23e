/* request.h - operations in progress, by the handles that the program holds for them
 *
 * A handle is not unique: MPIs give one shared handle to every operation that completed at once.
 * Nor does it outlive its completion, when another thread may get it straight away. So a call that
 * may complete requests first claims them, and afterwards puts back those that are left. */
#ifndef GW_PMPI_REQUEST_H
#define GW_PMPI_REQUEST_H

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

struct gw_request {
    struct gw_request *next, *previous;
    gw_handle handle;
    const void *place; /* where MPI stored the handle */
    int index;         /* in the array of the call that has claimed it */
    bool persistent, shared;
    struct gw_mpi_operation operation;
};

/* A new request or matching id. */
uint64_t gw_request_id(void);

/* Records the start of a message or collective and sets its ids, if the call is being recorded. */
void gw_mpi_operation_start(const struct gw_mpi_call *call, struct gw_mpi_operation *operation);

/* Records the end of what has been started, even during a pause, and clears its ids. */
void gw_mpi_operation_complete(uint64_t end, struct gw_mpi_operation *operation,
                               const MPI_Status *status);

/* Keeps an operation under the request that a successful call has returned, and starts it unless
 * it is persistent or has been started. */
void gw_request_add(const struct gw_mpi_call *call, struct gw_mpi_operation *operation);

/* Claims what is known of the first `count` of the call's `requests`. Returns a list in their
 * order, linked by `next`. */
struct gw_request *gw_requests_claim(const struct gw_mpi_call *call, int count);

/* Returns false if no such request is known, or a call has claimed it. */
bool gw_request_mark_cancelling(gw_handle handle);

/* Ends a claim. Requests whose handle has been set to 0 are forgotten. */
void gw_requests_release(struct gw_request *claimed);

/* Says in the summary that a receive's completion is missing, if it was started. */
void gw_mpi_operation_lose(const struct gw_mpi_operation *operation);

#pragma GCC visibility pop

#endif
