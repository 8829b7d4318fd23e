/* completion.c - starting, waiting for, testing and freeing requests */
#include "pmpi/fortran.h"
#include "pmpi/request.h"

/* A call with more requests than these watches them: see request.h. */
enum { FEW_REQUESTS = 32 };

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
GW_INLINE void record_await(const struct gw_mpi_call *call,
                            const struct gw_mpi_operation *operation)
{
    if (!call->probe.thread || is_test(call))
        return;
    if (operation->receive_id)
        gw_await(&call->probe, operation->object, operation->source, operation->recvtag);
    else if (operation->id && operation->sends)
        gw_await(&call->probe, operation->object, operation->peer, GW_AWAITS_SEND);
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

/* Whether the call has a status for each request that it completes. */
GW_INLINE bool completes_several(const struct gw_mpi_call *call)
{
    return gw_has(call, GW_ARG_count) &&
           (!gw_has(call, GW_ARG_indices) || gw_has(call, GW_ARG_done));
}

/* Whether a call that failed has said which requests have ended. Fortran bindings pass back
 * neither statuses nor indices then. */
static bool tells_of_failure(const struct gw_mpi_call *call)
{
    enum gw_failure failure = gw_failure_of(call->error);
    if (call->fortran && gw_has(call, GW_ARG_count))
        return false;
    return completes_several(call) ? failure == GW_FAILED_IN_STATUS
                                   : failure >= GW_FAILED_TRUNCATED;
}

/* `place` is that of the request's status. Returns whether its handle is gone. */
GW_INLINE bool finish(const struct gw_mpi_call *call, struct gw_request *request, int place)
{
    MPI_Status copy;
    const MPI_Status *status = gw_status_at(call, place, &copy);
    int error =
        GW_UNLIKELY(call->error) && completes_several(call) ? status->MPI_ERROR : call->error;
    if (GW_LIKELY(!error)) {
        gw_mpi_operation_complete(call->probe.thread, call->end, &request->operation, status);
        return !request->persistent;
    }
    enum gw_failure failure = gw_failure_of(error);
    if (failure != GW_FAILED_PENDING)
        gw_mpi_operation_fail(call->probe.thread, call->end, &request->operation, failure,
                              call->fortran ? NULL : status);
    return failure != GW_FAILED_PENDING && !request->persistent;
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
        if (finish(call, each, each->index))
            each->handle = 0;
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
        if (at->index == index && finish(call, at, place))
            at->handle = 0;
    }
}

static void record_lone_await(const struct gw_mpi_call *call, struct gw_watch *watch, int count)
{
    int index = gw_watch_lone(watch, count);
    if (index < 0)
        return;
    gw_watch_lock(watch);
    const struct gw_request *lone = gw_watch_find(watch, call, index);
    if (lone)
        record_await(call, &lone->operation);
    gw_watch_unlock(watch);
}

GW_INLINE void finish_watched(const struct gw_mpi_call *call, struct gw_watch *watch, int count,
                              bool all)
{
    const int *indices = all ? NULL : gw_pointer(call, GW_ARG_indices);
    int done = all                         ? count
               : gw_has(call, GW_ARG_done) ? *(const int *)gw_pointer(call, GW_ARG_done)
                                           : 1;
    for (int place = 0; place < done; place++) {
        int index = all ? place : indices[place] - call->entry->first_index;
        struct gw_request *request =
            index >= 0 && index < count ? gw_watch_find(watch, call, index) : NULL;
        if (request && finish(call, request, place))
            gw_watch_forget(request);
    }
}

static void forget_watched(const struct gw_mpi_call *call, struct gw_watch *watch, int count)
{
    for (int index = 0; index < count; index++) {
        struct gw_request *request =
            gw_watch_differs(watch, call, index) ? gw_watch_find(watch, call, index) : NULL;
        if (request) {
            gw_mpi_operation_lose(&request->operation);
            gw_watch_forget(request);
        }
    }
}

/* With --no-fold, a test says of each request that it has not completed. */
static void record_watched_tests(const struct gw_mpi_call *call, int count)
{
    struct gw_request *left = gw_requests_claim(call, count);
    record_failed_tests(call, left);
    if (left)
        gw_requests_release(left);
}

/* Such a function takes a copy of the call, and returns it as it has ended. */
#define GW_FOR_MANY static GW_SLOW __attribute__((flatten)) struct gw_mpi_call

GW_FOR_MANY wait_for_many(struct gw_mpi_call call, bool all)
{
    int count = request_count(&call);
    uint64_t began = gw_now();
    struct gw_watch *watch = gw_watch_begin(&call, count);
    if (!watch) {
        gw_forward(&call, true);
        return call;
    }
    if (!is_test(&call) && call.probe.thread)
        record_lone_await(&call, watch, count);
    gw_keep_status(&call, watch->statuses);
    uint64_t spent = gw_now() - began;
    bool succeeded = gw_forward(&call, true);
    bool finishes = succeeded ? gw_found(&call) : tells_of_failure(&call);
    gw_watch_lock(watch);
    if (finishes)
        finish_watched(&call, watch, count, all);
    if (!succeeded)
        forget_watched(&call, watch, count);
    gw_watch_unlock(watch);
    gw_watch_end(watch);
    if (succeeded && is_test(&call) && !call.bare && gw_probe.modes & GW_MODE_NO_FOLD)
        record_watched_tests(&call, count);
    gw_spend(spent);
    return call;
}

GW_INLINE void take_outcome(struct gw_mpi_call *call, struct gw_mpi_call ended)
{
    call->probe = ended.probe;
    call->end = ended.end;
    call->result = ended.result;
}

GW_INLINE void wait_for(struct gw_mpi_call *call, bool all)
{
    int count = request_count(call);
    if (GW_UNLIKELY(count > FEW_REQUESTS)) {
        take_outcome(call, wait_for_many(*call, all));
        return;
    }
    struct gw_request *claimed = gw_requests_claim(call, count);
    if (!claimed) {
        gw_forward(call, true);
        return;
    }
    if (!claimed->next)
        record_await(call, &claimed->operation);
    MPI_Status statuses[FEW_REQUESTS];
    gw_keep_status(call, statuses);

    bool succeeded = gw_forward(call, true);
    if (succeeded ? gw_found(call) : tells_of_failure(call))
        (all ? finish_all : finish_some)(call, claimed);
    if (!succeeded)
        forget_failed(call, claimed);
    else if (is_test(call) && !call->bare && !(gw_poll_is_silent(&call->probe) && gw_missed(call)))
        record_failed_tests(call, claimed);
    gw_requests_release(claimed);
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

GW_INLINE void restart(const struct gw_mpi_call *call, struct gw_mpi_operation *operation)
{
    gw_mpi_operation_lose(operation); /* a round that failed */
    operation->id = operation->receive_id = 0;
    gw_mpi_operation_start(call, operation);
}

GW_FOR_MANY start_many(struct gw_mpi_call call)
{
    int count = request_count(&call);
    struct gw_watch *watch = gw_watch_begin(&call, count);
    bool succeeded = gw_forward(&call, false);
    if (!watch)
        return call;
    gw_watch_lock(watch);
    for (int index = 0; index < count && succeeded; index++) {
        struct gw_request *request = gw_watch_find(watch, &call, index);
        if (request && GW_UNLIKELY(gw_watch_differs(watch, &call, index)))
            gw_watch_rename(request, &call, index);
        if (request)
            restart(&call, &request->operation);
    }
    gw_watch_unlock(watch);
    gw_watch_end(watch);
    return call;
}

void gw_mpi_on_start(struct gw_mpi_call *call)
{
    if (GW_UNLIKELY(request_count(call) > FEW_REQUESTS)) {
        take_outcome(call, start_many(*call));
        return;
    }
    struct gw_request *claimed = gw_requests_claim(call, request_count(call));
    bool succeeded = gw_forward(call, false);
    for (struct gw_request *each = claimed; each && succeeded; each = each->next) {
        /* Open MPI may replace the handle. */
        if (GW_UNLIKELY(each->handle !=
                        gw_handle_at(call, GW_ARG_requests, GW_Request, each->index)))
            gw_request_rename(each, call);
        restart(call, &each->operation);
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
            gw_mpi_operation_complete(call->probe.thread, call->end, &claimed->operation,
                                      ended ? &status : NULL);
        else
            gw_mpi_operation_lose(&claimed->operation);
        claimed->handle = 0;
    }
    if (claimed)
        gw_requests_release(claimed);
}
