/* request.h - operations in progress, by the handles that the program holds for them
 *
 * A handle is not unique: MPIs give one shared handle to every operation that completed at once.
 * Nor does it outlive its completion, when another thread may get it straight away. So a call that
 * may complete requests first claims them, and afterwards puts back those that are left. */
#ifndef GW_PMPI_REQUEST_H
#define GW_PMPI_REQUEST_H

#include "pmpi/operation.h"

#pragma GCC visibility push(hidden)

struct gw_request {
    struct gw_request *next, *previous;
    gw_handle handle;
    const void *place; /* where MPI stored the handle */
    int index;         /* in the array of the call that has claimed it */
    bool persistent, shared;
    struct gw_mpi_operation operation;
};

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

#pragma GCC visibility pop

#endif
