/* completion.c - starting, waiting for, testing and freeing requests */
#include <stdlib.h>

#include "pmpi/fortran.h"
#include "pmpi/memory.h"
#include "pmpi/request.h"

enum { STATUSES_ON_STACK = 128 };

/* ---- Waiting and testing ---- */

GW_INLINE int request_count(const struct gw_mpi_call *call)
{
    return gw_has(call, GW_ARG_count) ? gw_int(call, GW_ARG_count) : 1;
}

GW_INLINE bool is_test(const struct gw_mpi_call *call)
{
    return gw_flagged(call, GW_MPI_POLLS);
}

/* Says whom a wait for a single message waits for. */
GW_INLINE void record_await(const struct gw_mpi_call *call, const struct gw_request *claimed)
{
    const struct gw_mpi_operation *operation = &claimed->operation;
    if (claimed->next || !call->probe.thread || is_test(call))
        return;
    if (operation->receive_id)
        gw_await(&call->probe, operation->object, operation->source, operation->recvtag);
    else if (operation->id && operation->sends)
        gw_await(&call->probe, operation->object, operation->peer, operation->tag);
}

static void record_failed_tests(const struct gw_mpi_call *call, const struct gw_request *claimed)
{
    static const uint8_t types[] = {[GW_OP_MESSAGE] = GW_REC_REQUEST_TEST,
                                    [GW_OP_COLLECTIVE] = GW_REC_REQUEST_TEST,
                                    [GW_OP_TRANSFER] = GW_REC_RMA_TEST,
                                    [GW_OP_IO] = GW_REC_IO_TEST};
    for (const struct gw_request *each = claimed; each && call->probe.thread; each = each->next) {
        const struct gw_mpi_operation *operation = &each->operation;
        uint64_t id = operation->receive_id ? operation->receive_id : operation->id;
        if (id)
            gw_emit(call->probe.thread, types[operation->kind], operation->object, call->end, &id,
                    sizeof id);
    }
}

/* Whether a call that failed has said, in each status, what became of each request. Fortran
 * bindings do not pass the statuses back then. */
static bool errors_in_statuses(const struct gw_mpi_call *call)
{
    int class = MPI_ERR_OTHER;
    if (!call->fortran && gw_has(call, GW_ARG_count))
        gw_mpi.Error_class(call->result, &class);
    return class == MPI_ERR_IN_STATUS;
}

/* `place` is that of the request's status. */
GW_INLINE void finish(const struct gw_mpi_call *call, struct gw_request *request, int place)
{
    if (GW_UNLIKELY(gw_ignores_status(call))) { /* there was no memory for statuses */
        if (call->result != MPI_SUCCESS)
            return;
        gw_mpi_operation_complete(call->end, &request->operation, NULL);
    } else {
        MPI_Status copy;
        const MPI_Status *status = gw_status_at(call, place, &copy);
        if (GW_UNLIKELY(call->result != MPI_SUCCESS) && status->MPI_ERROR != MPI_SUCCESS)
            return;
        gw_mpi_operation_complete(call->end, &request->operation, status);
    }
    if (!request->persistent)
        request->handle = 0;
}

static void forget_failed(const struct gw_mpi_call *call, struct gw_request *claimed)
{
    for (struct gw_request *each = claimed; each; each = each->next)
        if (each->handle &&
            each->handle != gw_handle_at(call, GW_ARG_requests, GW_Request, each->index)) {
            gw_mpi_operation_lose(&each->operation);
            each->handle = 0;
        }
}

GW_INLINE void finish_all(const struct gw_mpi_call *call, struct gw_request *claimed)
{
    for (struct gw_request *each = claimed; each; each = each->next)
        finish(call, each, each->index);
}

GW_INLINE void finish_some(const struct gw_mpi_call *call, struct gw_request *claimed)
{
    const int *indices = gw_pointer(call, GW_ARG_indices);
    int done = gw_has(call, GW_ARG_done) ? *(const int *)gw_pointer(call, GW_ARG_done) : 1;
    struct gw_request *at = claimed;
    for (int place = 0; place < done; place++) { /* MPI_UNDEFINED is negative */
        int index = indices[place] - call->entry->first_index;
        if (index < at->index) /* as a rule they ascend */
            at = claimed;
        while (at->index < index && at->next)
            at = at->next;
        if (at->index == index)
            finish(call, at, place);
    }
}

GW_INLINE void wait_for(struct gw_mpi_call *call, bool all)
{
    int count = request_count(call);
    struct gw_request *claimed = gw_requests_claim(call, count);
    if (!claimed) {
        gw_forward(call, true);
        return;
    }
    record_await(call, claimed);
    MPI_Status few[STATUSES_ON_STACK], *many = NULL;
    if (GW_LIKELY(count <= STATUSES_ON_STACK || !(all || gw_has(call, GW_ARG_done))))
        gw_keep_status(call, few);
    else if (gw_ignores_status(call) && (many = gw_allocate(count, sizeof *many)))
        gw_keep_status(call, many);

    bool succeeded = gw_forward(call, true);
    if (succeeded ? gw_found(call) : errors_in_statuses(call))
        (all ? finish_all : finish_some)(call, claimed);
    if (!succeeded)
        forget_failed(call, claimed);
    else if (is_test(call) && !call->bare && !(gw_poll_is_silent(&call->probe) && gw_missed(call)))
        record_failed_tests(call, claimed);
    gw_requests_release(claimed);
    if (GW_UNLIKELY(many))
        free(many);
}

void gw_mpi_on_wait_all(struct gw_mpi_call *call)
{
    wait_for(call, true);
}

void gw_mpi_on_wait_some(struct gw_mpi_call *call)
{
    wait_for(call, false);
}

/* ---- Starting, cancelling and freeing ---- */

void gw_mpi_on_start(struct gw_mpi_call *call)
{
    struct gw_request *claimed = gw_requests_claim(call, request_count(call));
    bool succeeded = gw_forward(call, false);
    for (struct gw_request *each = claimed; each && succeeded; each = each->next) {
        /* Open MPI may replace the handle. */
        each->handle = gw_handle_at(call, GW_ARG_requests, GW_Request, each->index);
        gw_mpi_operation_lose(&each->operation); /* a round that failed */
        each->operation.id = each->operation.receive_id = 0;
        gw_mpi_operation_start(call, &each->operation);
    }
    if (claimed)
        gw_requests_release(claimed);
}

void gw_mpi_on_cancel(struct gw_mpi_call *call)
{
    if (!gw_request_mark_cancelling(gw_handle_at(call, GW_ARG_requests, GW_Request, 0)))
        gw_cancelled_unseen = true;
    gw_forward(call, false);
}

/* OTF2 ends a freed send at once. A receive can be ended only if it has arrived or is cancelled. */
void gw_mpi_on_request_free(struct gw_mpi_call *call)
{
    struct gw_request *claimed = gw_requests_claim(call, 1);
    MPI_Status status;
    int ended = 0;
    if (claimed &&
        (claimed->operation.receive_id || (claimed->operation.id && claimed->operation.sends &&
                                           gw_may_be_cancelled(&claimed->operation))))
        gw_mpi.Request_get_status((MPI_Request)claimed->handle, &ended, &status);
    if (gw_forward(call, true) && claimed) {
        if (claimed->operation.kind == GW_OP_MESSAGE)
            gw_mpi_operation_complete(call->end, &claimed->operation, ended ? &status : NULL);
        else
            gw_mpi_operation_lose(&claimed->operation);
        claimed->handle = 0;
    }
    if (claimed)
        gw_requests_release(claimed);
}
