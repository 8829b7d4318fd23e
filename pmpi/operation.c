/* operation.c - the records of an operation's start and end */
#include "pmpi/operation.h"

atomic_bool gw_cancelled_unseen;

uint64_t gw_request_id(void)
{
    static _Atomic uint64_t last;
    if (GW_UNLIKELY(atomic_load_explicit(&gw_mpi.threaded, memory_order_relaxed)))
        return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
    uint64_t id = atomic_load_explicit(&last, memory_order_relaxed) + 1;
    atomic_store_explicit(&last, id, memory_order_relaxed);
    return id;
}

void gw_mpi_operation_start(const struct gw_mpi_call *call, struct gw_mpi_operation *operation)
{
    struct gw_thread *thread = call->probe.thread;
    uint64_t start = call->probe.start, id;
    if (!thread || !operation->object)
        return;
    if (operation->kind == GW_OP_COLLECTIVE) {
        id = gw_request_id();
        if (GW_EMIT(thread, ICOLLECTIVE_POSTED, operation->object, start, operation->peer,
                    operation->code, id))
            operation->id = id;
    }
    if (operation->sends) {
        id = gw_request_id();
        if (GW_EMIT(thread, ISEND, operation->object, start, .peer = operation->peer,
                    .tag = operation->tag, .bytes = operation->sent, .request = id))
            operation->id = id;
    }
    if (operation->receives) {
        id = gw_request_id();
        if (GW_EMIT(thread, IRECV_POSTED, operation->object, start, operation->source,
                    operation->recvtag, id))
            operation->receive_id = id;
    }
}

static GW_SLOW void note_loss(void)
{
    GW_NOTE_ONCE(REQUESTS_NOT_COMPLETED);
}

void gw_mpi_operation_lose(const struct gw_mpi_operation *operation)
{
    if (operation->id | operation->receive_id)
        note_loss();
}

#if defined(OPEN_MPI) || MPI_ABI_VERSION > 0
#define bytes_in gw_status_bytes
#else
/* Asking MPI costs more than all else that we do for a request, so we read the status if this MPI
 * of MPICH's ABI encodes it as MPICH does. */
static uint64_t decoded(const MPI_Status *status)
{
    return (uint32_t)status->count_lo | (uint64_t)((uint32_t)status->count_hi_and_cancelled >> 1)
                                            << 32;
}

GW_INLINE uint64_t bytes_in(const MPI_Status *status)
{
    static const MPI_Status sample = {.count_lo = -5, .count_hi_and_cancelled = 6};
    static _Atomic enum { UNKNOWN, ALIKE, UNLIKE } encoding;
    if (GW_LIKELY(atomic_load_explicit(&encoding, memory_order_relaxed) == ALIKE))
        return decoded(status);
    if (encoding == UNKNOWN)
        encoding = gw_status_bytes(&sample) == decoded(&sample) ? ALIKE : UNLIKE;
    return gw_status_bytes(status);
}
#endif

GW_INLINE void complete_message(struct gw_thread *thread, uint64_t end,
                                const struct gw_mpi_operation *operation, const MPI_Status *status)
{
    uint32_t comm = operation->object;
    int cancelled = 0;
    if (GW_UNLIKELY(gw_may_be_cancelled(operation)) && status)
        gw_mpi.Test_cancelled(status, &cancelled);
    if (operation->id && cancelled)
        GW_EMIT(thread, SEND_CANCELLED, comm, end, operation->id);
    else if (operation->id)
        GW_EMIT(thread, ISEND_COMPLETE, comm, end, operation->id);
    if (!operation->receive_id)
        return;
    if (cancelled)
        GW_EMIT(thread, REQUEST_CANCELLED, comm, end, operation->receive_id);
    else if (GW_LIKELY(status && !operation->as_posted))
        GW_EMIT(thread, IRECV, comm, end, .peer = status->MPI_SOURCE, .tag = status->MPI_TAG,
                .bytes = bytes_in(status), .request = operation->receive_id);
    else if (status && operation->source != GW_ANY && operation->recvtag != GW_ANY)
        GW_EMIT(thread, IRECV, comm, end, .peer = operation->source, .tag = operation->recvtag,
                .bytes = operation->received, .request = operation->receive_id);
    else
        gw_mpi_operation_lose(operation);
}

static void complete_io(struct gw_thread *thread, uint64_t end,
                        const struct gw_mpi_operation *operation, const MPI_Status *status)
{
    uint64_t bytes = status ? gw_status_bytes(status) : operation->sent;
    /* some MPIs leave the status as it was when nothing was asked for */
    GW_EMIT(thread, IO_COMPLETE, operation->object, end, .matching = operation->id,
            .bytes = bytes < operation->sent ? bytes : operation->sent);
}

void gw_mpi_operation_complete(struct gw_thread *thread, uint64_t end,
                               struct gw_mpi_operation *operation, const MPI_Status *status)
{
    if (!(operation->id | operation->receive_id) || (!thread && !(thread = gw_thread_always())))
        return;
    if (GW_LIKELY(operation->kind == GW_OP_MESSAGE)) {
        complete_message(thread, end, operation, status);
    } else if (operation->kind == GW_OP_COLLECTIVE) {
        if (operation->made)
            GW_EMIT(thread, COMM_CREATE, operation->made, end, 0);
        GW_EMIT(thread, ICOLLECTIVE_COMPLETE, operation->object, end, .operation = operation->code,
                .root = operation->peer, .sent = operation->sent, .received = operation->received,
                .request = operation->id);
    } else if (operation->kind == GW_OP_TRANSFER) {
        GW_EMIT(thread, RMA_COMPLETE, operation->object, end, operation->id);
    } else {
        complete_io(thread, end, operation, status);
    }
    operation->id = operation->receive_id = 0;
}

/* Open MPI tells the length that was sent, and MPICH only what fitted. */
GW_SLOW bool gw_truncated_message(const struct gw_mpi_operation *receive, const MPI_Status *status,
                                  struct gw_rec_message *got)
{
    GW_NOTE_ONCE(RECEIVES_TRUNCATED);
    *got = (struct gw_rec_message){receive->source, receive->recvtag, GW_UNSIZED};
    if (status && !receive->as_posted) {
        got->peer = got->peer == GW_ANY ? (uint32_t)status->MPI_SOURCE : got->peer;
        got->tag = got->tag == GW_ANY ? (uint32_t)status->MPI_TAG : got->tag;
        got->bytes = gw_mpi.is_open_mpi ? gw_status_bytes(status) : GW_UNSIZED;
    }
    return got->peer <= INT32_MAX && got->tag <= INT32_MAX;
}

GW_SLOW void gw_mpi_operation_fail(struct gw_thread *thread, uint64_t end,
                                   struct gw_mpi_operation *operation, enum gw_failure failure,
                                   const MPI_Status *status)
{
    struct gw_mpi_operation ended = *operation;
    struct gw_rec_message got;
    operation->id = operation->receive_id = 0;
    if (ended.kind == GW_OP_COLLECTIVE) {
        GW_NOTE_ONCE(COLLECTIVES_FAILED);
        ended.sent = GW_UNSIZED;
        ended.received = ended.made = 0;
        gw_mpi_operation_complete(thread, end, &ended, NULL);
    } else if (ended.receive_id && failure == GW_FAILED_TRUNCATED &&
               gw_truncated_message(&ended, status, &got)) {
        ended.source = got.peer;
        ended.recvtag = got.tag;
        ended.received = got.bytes;
        ended.as_posted = true;
        gw_mpi_operation_complete(thread, end, &ended, &(MPI_Status){0});
    } else {
        gw_mpi_operation_lose(&ended);
    }
}
