/* messages.c - records of communication and I/O, which map one to one onto OTF2's */
#include "archive/convert/converter.h"

#define SAME(ours, theirs) _Static_assert((uint32_t)(ours) == (uint32_t)(theirs), #ours)
#define X(name) SAME(GW_COLL_##name, OTF2_COLLECTIVE_OP_##name);
GW_COLLECTIVES(X)
#undef X
SAME(GW_ROOT_NONE, OTF2_COLLECTIVE_ROOT_NONE);
SAME(GW_ROOT_SELF, OTF2_COLLECTIVE_ROOT_SELF);
SAME(GW_ROOT_THIS_GROUP, OTF2_COLLECTIVE_ROOT_THIS_GROUP);
SAME(GW_SYNC_MEMORY, OTF2_RMA_SYNC_LEVEL_MEMORY);
SAME(GW_LOCK_SHARED, OTF2_LOCK_SHARED);
SAME(GW_ATOMIC_FETCH_AND_ACCUMULATE, OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE);
SAME(GW_IO_UNIQUE, OTF2_IO_CREATION_FLAG_UNIQUE);
SAME(GW_IO_DELETE_ON_CLOSE, OTF2_IO_STATUS_FLAG_DELETE_ON_CLOSE);
SAME(GW_IO_COLLECTIVE, OTF2_IO_OPERATION_FLAG_COLLECTIVE);

#define PAYLOAD(type) ((const gw_payload_##type *)record->payload)
#define VALUE (((const struct gw_rec_value *)record->payload)->value)

static void count_sent(struct gw_timeline *line, uint64_t bytes)
{
    gw_derive_bytes(line->converter, GW_COUNTER_SENT, line->now, bytes);
}

static void count_traffic(struct gw_timeline *line, uint32_t comm,
                          const struct gw_rec_message *message)
{
    struct gw_converter *c = line->converter;
    count_sent(line, message->bytes);
    uint32_t row = GW_FIND_OR_PUSH(&c->process.traffic, gw_pair(comm, message->peer),
                                   c->part.traffic, {comm, message->peer, 0, 0});
    c->part.traffic.at[row].count++;
    c->part.traffic.at[row].bytes += message->bytes;
}

/* A Begin whose End was lost serves the next End, and an End whose Begin was lost gets one. */
static bool opens(bool *open)
{
    bool was_open = *open;
    *open = true;
    return !was_open;
}

static void write_on_comm(struct gw_thread_state *t, const struct gw_record *record, int64_t time,
                          uint32_t comm)
{
    struct gw_timeline *line = &t->line;
    const struct gw_rec_request_message *m = record->payload;
    const struct gw_rec_request_collective *k = record->payload;
    if (line->converter->part.comms.at[comm].kind == GW_PART_COMM_LEFT_OUT)
        return;
    switch (record->type) {
    case GW_REC_SEND:
        count_traffic(line, comm, record->payload);
        GW_WRITE(line, MpiSend, time, m->peer, comm, m->tag, m->bytes);
        break;
    case GW_REC_RECV:
        GW_WRITE(line, MpiRecv, time, m->peer, comm, m->tag, m->bytes);
        break;
    case GW_REC_ISEND:
        count_traffic(line, comm, record->payload);
        GW_WRITE(line, MpiIsend, time, m->peer, comm, m->tag, m->bytes, m->request);
        break;
    case GW_REC_ISEND_COMPLETE:
        GW_WRITE(line, MpiIsendComplete, time, VALUE);
        break;
    case GW_REC_IRECV_REQUEST:
        GW_WRITE(line, MpiIrecvRequest, time, VALUE);
        break;
    case GW_REC_IRECV:
        GW_WRITE(line, MpiIrecv, time, m->peer, comm, m->tag, m->bytes, m->request);
        break;
    case GW_REC_REQUEST_TEST:
        GW_WRITE(line, MpiRequestTest, time, VALUE);
        break;
    case GW_REC_REQUEST_CANCELLED:
        GW_WRITE(line, MpiRequestCancelled, time, VALUE);
        break;
    case GW_REC_COLLECTIVE_BEGIN:
    case GW_REC_COLLECTIVE_END:
        if (opens(&t->in_collective))
            GW_WRITE(line, MpiCollectiveBegin, time, 0);
        t->in_collective = record->type == GW_REC_COLLECTIVE_BEGIN;
        if (t->in_collective)
            break;
        GW_WRITE(line, MpiCollectiveEnd, time, k->operation, comm, k->root, k->sent, k->received);
        count_sent(line, k->sent);
        break;
    case GW_REC_ICOLLECTIVE_REQUEST:
        GW_WRITE(line, NonBlockingCollectiveRequest, time, VALUE);
        break;
    case GW_REC_ICOLLECTIVE_COMPLETE:
        GW_WRITE(line, NonBlockingCollectiveComplete, time, k->operation, comm, k->root, k->sent,
                 k->received, k->request);
        count_sent(line, k->sent);
        break;
    case GW_REC_COMM_CREATE:
        GW_WRITE(line, CommCreate, time, comm);
        break;
    default:
        GW_WRITE(line, CommDestroy, time, comm);
    }
    if (line->converter->links)
        gw_convert_link(t, record, comm);
}

static OTF2_GroupRef group_of(struct gw_converter *c, uint32_t blob)
{
    return GW_FIND_OR_PUSH(&c->process.ids, gw_pair(GW_REC_RMA_GROUP_SYNC, blob), c->part.groups,
                           {c->process.index, gw_convert_string(c, blob)});
}

static void write_on_window(struct gw_thread_state *t, const struct gw_record *record, int64_t time,
                            uint32_t window)
{
    struct gw_timeline *line = &t->line;
    const struct gw_rec_rma *rma = record->payload;
    const struct gw_rec_rma_lock *lock = record->payload;
    switch (record->type) {
    case GW_REC_RMA_COLLECTIVE_BEGIN:
    case GW_REC_RMA_COLLECTIVE_END:
        if (opens(&t->in_rma_collective))
            GW_WRITE(line, RmaCollectiveBegin, time, 0);
        t->in_rma_collective = record->type == GW_REC_RMA_COLLECTIVE_BEGIN;
        if (!t->in_rma_collective)
            GW_WRITE(line, RmaCollectiveEnd, time, PAYLOAD(RMA_COLLECTIVE_END)->operation,
                     PAYLOAD(RMA_COLLECTIVE_END)->sync, window, GW_ROOT_NONE, 0, 0);
        break;
    case GW_REC_WINDOW_CREATE:
        GW_WRITE(line, RmaWinCreate, time, window);
        break;
    case GW_REC_WINDOW_DESTROY:
        GW_WRITE(line, RmaWinDestroy, time, window);
        break;
    case GW_REC_RMA_PUT:
        GW_WRITE(line, RmaPut, time, window, rma->target, rma->sent, rma->matching);
        count_sent(line, rma->sent);
        break;
    case GW_REC_RMA_GET:
        GW_WRITE(line, RmaGet, time, window, rma->target, rma->received, rma->matching);
        break;
    case GW_REC_RMA_ATOMIC:
        GW_WRITE(line, RmaAtomic, time, window, rma->target, rma->atomic, rma->sent, rma->received,
                 rma->matching);
        count_sent(line, rma->sent);
        break;
    case GW_REC_RMA_TEST:
        GW_WRITE(line, RmaOpTest, time, window, VALUE);
        break;
    case GW_REC_RMA_COMPLETE:
        GW_WRITE(line, RmaOpCompleteNonBlocking, time, window, VALUE);
        break;
    case GW_REC_RMA_COMPLETE_REMOTE:
        GW_WRITE(line, RmaOpCompleteRemote, time, window, VALUE);
        break;
    case GW_REC_RMA_GROUP_SYNC:
        GW_WRITE(line, RmaGroupSync, time, PAYLOAD(RMA_GROUP_SYNC)->sync, window,
                 group_of(line->converter, PAYLOAD(RMA_GROUP_SYNC)->members));
        break;
    case GW_REC_RMA_LOCK:
        GW_WRITE(line, RmaRequestLock, time, window, lock->target, 0, lock->type);
        break;
    case GW_REC_RMA_UNLOCK:
        GW_WRITE(line, RmaReleaseLock, time, window, lock->target, 0);
        break;
    default:
        GW_WRITE(line, RmaSync, time, window, lock->target, OTF2_RMA_SYNC_TYPE_MEMORY);
    }
}

static void write_on_file(struct gw_thread_state *t, const struct gw_record *record, int64_t time,
                          uint32_t file)
{
    struct gw_timeline *line = &t->line;
    const struct gw_rec_io_open *open = record->payload;
    const struct gw_rec_io_seek *seek = record->payload;
    const struct gw_rec_io_begin *begin = record->payload;
    switch (record->type) {
    case GW_REC_IO_OPEN:
        GW_WRITE(line, IoCreateHandle, time, file, open->access, open->creation, open->status);
        break;
    case GW_REC_IO_CLOSE:
        GW_WRITE(line, IoDestroyHandle, time, file);
        break;
    case GW_REC_IO_SEEK:
        GW_WRITE(line, IoSeek, time, file, seek->offset, seek->whence, seek->result);
        break;
    case GW_REC_IO_BEGIN:
        if (begin->offset != GW_NO_OFFSET)
            GW_ATTRIBUTE(line->converter, OFFSET, Uint64, begin->offset);
        GW_WRITE(line, IoOperationBegin, time, file, begin->mode, begin->flags, begin->bytes,
                 begin->matching);
        break;
    case GW_REC_IO_ISSUED:
        GW_WRITE(line, IoOperationIssued, time, file, VALUE);
        break;
    case GW_REC_IO_TEST:
        GW_WRITE(line, IoOperationTest, time, file, VALUE);
        break;
    case GW_REC_IO_CANCELLED:
        GW_WRITE(line, IoOperationCancelled, time, file, VALUE);
        break;
    default:
        GW_WRITE(line, IoOperationComplete, time, file, PAYLOAD(IO_COMPLETE)->bytes,
                 PAYLOAD(IO_COMPLETE)->matching);
    }
}

void gw_convert_communication(struct gw_thread_state *t, const struct gw_record *record,
                              int64_t time)
{
    static const struct {
        enum gw_record_type first, last, names;
        void (*write)(struct gw_thread_state *, const struct gw_record *, int64_t, uint32_t);
    } families[] = {
        {GW_REC_SEND, GW_REC_COMM_DESTROY, GW_REC_COMM, write_on_comm},
        {GW_REC_RMA_COLLECTIVE_BEGIN, GW_REC_RMA_SYNC, GW_REC_WINDOW, write_on_window},
        {GW_REC_IO_OPEN, GW_REC_IO_COMPLETE, GW_REC_FILE, write_on_file},
    };
    struct gw_converter *c = t->line.converter;
    if (record->type == GW_REC_IO_DELETE) {
        GW_WRITE(&t->line, IoDeleteFile, time, GW_IO_PARADIGM_MPI,
                 GW_PUSH(c->part.paths, gw_convert_string(c, record->argument)));
        return;
    }
    for (size_t i = 0; i < GW_LENGTH(families); i++) {
        if (record->type < families[i].first || record->type > families[i].last)
            continue;
        uint32_t index = gw_defined(c, families[i].names, record->argument);
        if (index != GW_NONE)
            families[i].write(t, record, time, index);
        else
            gw_convert_loss(c, time, (struct gw_note){.code = GW_NOTE_HANDLE_UNKNOWN, .count = 1});
    }
}
