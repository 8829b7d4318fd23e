/* message.c - point-to-point calls */
#include <stdlib.h>

#include "pmpi/comm.h"
#include "pmpi/fortran.h"
#include "pmpi/request.h"

/* Messages that a matched probe has taken and no receive has yet: struct gw_mpi_operation by
 * handle. */
static struct gw_wordmap matched;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Whether the call has such a peer, and it is a process. */
GW_INLINE bool has_peer(const struct gw_mpi_call *call, enum gw_mpi_argument peer)
{
    return gw_has(call, peer) && gw_int(call, peer) != MPI_PROC_NULL;
}

/* Wildcards are negative in every MPI. */
GW_INLINE uint32_t or_any(int value)
{
    return value < 0 ? GW_ANY : (uint32_t)value;
}

GW_INLINE void await_source(const struct gw_mpi_call *call, uint32_t comm)
{
    gw_await(&call->probe, comm, or_any(gw_int(call, GW_ARG_source)),
             or_any(gw_int(call, GW_ARG_recvtag)));
}

GW_INLINE struct gw_mpi_operation receive_of(const struct gw_mpi_call *call, uint32_t comm)
{
    return (struct gw_mpi_operation){.kind = GW_OP_MESSAGE,
                                     .object = comm,
                                     .receives = true,
                                     .source = or_any(gw_int(call, GW_ARG_source)),
                                     .recvtag = or_any(gw_int(call, GW_ARG_recvtag))};
}

/* A receive that was too short has still taken its message. If it is not known whose, it stays an
 * open request. Open MPI does not pass the status back to Fortran, or from MPI_Sendrecv_replace. */
GW_INLINE void record_truncated(const struct gw_mpi_call *call, uint32_t comm)
{
    struct gw_mpi_operation receive = receive_of(call, comm);
    struct gw_rec_message got;
    bool has_status = !call->fortran && gw_has(call, GW_ARG_recvcount);
    if (gw_truncated_message(&receive, has_status ? gw_pointer(call, GW_ARG_status) : NULL, &got)) {
        gw_emit(call->probe.thread, GW_REC_RECV, comm, call->end, &got, sizeof got);
    } else {
        gw_mpi_operation_start(call, &receive);
        gw_mpi_operation_lose(&receive);
    }
}

void gw_mpi_on_message(struct gw_mpi_call *call)
{
    uint32_t comm = call->probe.thread ? gw_comm_of(call).id : 0;
    bool sends = comm && has_peer(call, GW_ARG_dest);
    bool receives = comm && has_peer(call, GW_ARG_source);
    MPI_Status status = {0};
    if (receives) {
        await_source(call, comm);
        gw_keep_status(call, &status);
    } else if (sends) {
        gw_await(&call->probe, comm, gw_int(call, GW_ARG_dest), GW_AWAITS_SEND);
    }
    bool succeeded = gw_forward(call, receives);
    if (GW_UNLIKELY(!succeeded) && !(receives && gw_failure_of(call->error) == GW_FAILED_TRUNCATED))
        return;
    struct gw_thread *thread = call->probe.thread;
    if (sends)
        GW_EMIT(thread, SEND, comm, call->probe.start, .peer = gw_int(call, GW_ARG_dest),
                .tag = gw_int(call, GW_ARG_tag),
                .bytes = gw_bytes_of(call, GW_ARG_count, GW_ARG_type));
    if (GW_UNLIKELY(!succeeded)) {
        record_truncated(call, comm);
    } else if (receives) {
        const MPI_Status *got = gw_status_at(call, 0, &status);
        GW_EMIT(thread, RECV, comm, call->end, .peer = got->MPI_SOURCE, .tag = got->MPI_TAG,
                .bytes = gw_status_bytes(got));
    }
}

static uint64_t posted_bytes(const struct gw_mpi_call *call)
{
    int partitions = gw_has(call, GW_ARG_partitions) ? gw_int(call, GW_ARG_partitions) : 1;
    return partitions * gw_bytes_of(call, GW_ARG_count, GW_ARG_type);
}

void gw_mpi_on_post(struct gw_mpi_call *call)
{
    struct gw_mpi_operation operation = {.kind = GW_OP_MESSAGE, .object = gw_comm_of(call).id};
    if (!gw_forward(call, false))
        return;
    if (gw_has(call, GW_ARG_partitions) && operation.object)
        operation.object = gw_comm_for_partitioned(call);
    if (operation.object && has_peer(call, GW_ARG_dest)) {
        operation.sends = true;
        operation.peer = gw_int(call, GW_ARG_dest);
        operation.tag = gw_int(call, GW_ARG_tag);
        operation.sent = posted_bytes(call);
    }
    if (operation.object && has_peer(call, GW_ARG_source)) {
        operation.receives = true;
        operation.source = or_any(gw_int(call, GW_ARG_source));
        operation.recvtag = or_any(gw_int(call, GW_ARG_recvtag));
        /* A partitioned receive gets just what it posts. MPICH leaves the status of MPI_Isendrecv
         * unset. */
        bool partitioned = gw_has(call, GW_ARG_partitions);
        operation.as_posted = partitioned || (operation.sends && !gw_mpi.is_open_mpi);
        if (GW_UNLIKELY(operation.as_posted))
            operation.received = partitioned ? posted_bytes(call) : GW_UNSIZED;
    }
    gw_request_add(call, &operation);
}

void gw_mpi_on_poll(struct gw_mpi_call *call)
{
    gw_forward(call, false);
}

/* A matched probe is what takes a message out of the queue, so that is where its receive starts:
 * readers pair messages by the order of posting. */
void gw_mpi_on_probe(struct gw_mpi_call *call)
{
    uint32_t comm = call->probe.thread && has_peer(call, GW_ARG_source) ? gw_comm_of(call).id : 0;
    if (comm && !gw_has(call, GW_ARG_flag))
        await_source(call, comm);
    if (!gw_forward(call, true) || !comm || !gw_has(call, GW_ARG_message) || !gw_found(call))
        return;
    struct gw_mpi_operation *operation = gw_allocate(1, sizeof *operation);
    if (!operation)
        return;
    *operation = receive_of(call, comm);
    gw_mpi_operation_start(call, operation);
    free(gw_swap(&matched, &mutex, gw_handle_at(call, GW_ARG_message, GW_Message, 0), operation));
}

void gw_mpi_on_matched(struct gw_mpi_call *call)
{
    gw_handle message = gw_handle_at(call, GW_ARG_message, GW_Message, 0);
    struct gw_mpi_operation *operation = gw_swap(&matched, &mutex, message, NULL);
    bool blocking = gw_has(call, GW_ARG_status);
    MPI_Status status = {0};
    if (operation && blocking)
        gw_keep_status(call, &status);

    if (!gw_forward(call, blocking)) {
        enum gw_failure failure = gw_failure_of(call->error);
        if (operation && failure > GW_FAILED_ARGUMENT)
            gw_mpi_operation_fail(call->probe.thread, call->end, operation, failure,
                                  blocking && !call->fortran ? gw_pointer(call, GW_ARG_status)
                                                             : NULL);
        else if (operation)
            operation = gw_swap(&matched, &mutex, message, operation);
    } else if (!blocking) {
        gw_request_add(call, operation ? operation : &(struct gw_mpi_operation){0});
    } else if (operation) {
        gw_mpi_operation_complete(call->probe.thread, call->end, operation,
                                  gw_status_at(call, 0, &status));
    }
    free(operation);
}
