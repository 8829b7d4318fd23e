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

GW_INLINE void await(const struct gw_mpi_call *call, uint32_t comm, enum gw_mpi_argument peer,
                     enum gw_mpi_argument tag)
{
    gw_await(&call->probe, comm, or_any(gw_int(call, peer)), or_any(gw_int(call, tag)));
}

void gw_mpi_on_message(struct gw_mpi_call *call)
{
    uint32_t comm = call->probe.thread ? gw_comm_of(call).id : 0;
    bool sends = comm && has_peer(call, GW_ARG_dest);
    bool receives = comm && has_peer(call, GW_ARG_source);
    MPI_Status status = {0};
    if (receives) {
        await(call, comm, GW_ARG_source, GW_ARG_recvtag);
        gw_keep_status(call, &status);
    } else if (sends) {
        await(call, comm, GW_ARG_dest, GW_ARG_tag);
    }
    if (!gw_forward(call, receives))
        return;
    struct gw_thread *thread = call->probe.thread;
    if (sends)
        GW_EMIT(thread, SEND, comm, call->probe.start, .peer = gw_int(call, GW_ARG_dest),
                .tag = gw_int(call, GW_ARG_tag),
                .bytes = gw_bytes_of(call, GW_ARG_count, GW_ARG_type));
    if (receives) {
        const MPI_Status *got = gw_status_at(call, 0, &status);
        GW_EMIT(thread, RECV, comm, call->end, .peer = got->MPI_SOURCE, .tag = got->MPI_TAG,
                .bytes = gw_status_bytes(got));
    }
}

static uint64_t posted_bytes(const struct gw_mpi_call *call, bool receive)
{
    if (receive && gw_has(call, GW_ARG_recvcount))
        return gw_bytes_of(call, GW_ARG_recvcount, GW_ARG_recvtype);
    int partitions = gw_has(call, GW_ARG_partitions) ? gw_int(call, GW_ARG_partitions) : 1;
    return partitions * gw_bytes_of(call, GW_ARG_count, GW_ARG_type);
}

/* A partitioned receive gets exactly what it posts. MPICH leaves the status of MPI_Isendrecv
 * unset, so there the posted size is the best that can be had. */
static bool is_taken_as_posted(const struct gw_mpi_call *call)
{
    if (gw_has(call, GW_ARG_dest) && !gw_mpi.is_open_mpi) {
        if (call->probe.thread)
            GW_NOTE_ONCE(ISENDRECV_SIZE_POSTED);
        return true;
    }
    return gw_has(call, GW_ARG_partitions);
}

void gw_mpi_on_post(struct gw_mpi_call *call)
{
    struct gw_mpi_operation operation = {.kind = GW_OP_MESSAGE, .object = gw_comm_of(call).id};
    if (!gw_forward(call, false))
        return;
    if (operation.object && has_peer(call, GW_ARG_dest)) {
        operation.sends = true;
        operation.peer = gw_int(call, GW_ARG_dest);
        operation.tag = gw_int(call, GW_ARG_tag);
        operation.sent = posted_bytes(call, false);
    }
    if (operation.object && has_peer(call, GW_ARG_source)) {
        operation.receives = true;
        operation.source = or_any(gw_int(call, GW_ARG_source));
        operation.recvtag = or_any(gw_int(call, GW_ARG_recvtag));
        operation.as_posted = is_taken_as_posted(call);
        if (GW_UNLIKELY(operation.as_posted))
            operation.received = posted_bytes(call, true);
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
        await(call, comm, GW_ARG_source, GW_ARG_recvtag);
    if (!gw_forward(call, true) || !comm || !gw_has(call, GW_ARG_message) || !gw_found(call))
        return;
    struct gw_mpi_operation *operation = gw_allocate(1, sizeof *operation);
    if (!operation)
        return;
    *operation = (struct gw_mpi_operation){.kind = GW_OP_MESSAGE,
                                           .object = comm,
                                           .receives = true,
                                           .source = or_any(gw_int(call, GW_ARG_source)),
                                           .recvtag = or_any(gw_int(call, GW_ARG_recvtag))};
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
        if (operation && message == gw_handle_at(call, GW_ARG_message, GW_Message, 0))
            operation = gw_swap(&matched, &mutex, message, operation);
        else if (operation)
            gw_mpi_operation_lose(operation);
    } else if (!blocking) {
        gw_request_add(call, operation ? operation : &(struct gw_mpi_operation){0});
    } else if (operation) {
        gw_mpi_operation_complete(call->probe.thread, call->end, operation,
                                  gw_status_at(call, 0, &status));
    }
    free(operation);
}
