/* collective.c - collective calls, and the bytes that each process sends and receives in them
 *
 * Bytes are counted as if every block were a message, the one to oneself included unless the call
 * is in place. An argument that MPI ignores on this process is never read. */
#include "pmpi/comm.h"
#include "pmpi/fortran.h"
#include "pmpi/request.h"

/* The arguments that describe one direction. */
struct side {
    enum gw_mpi_argument count, counts, type, types;
};
static const struct side send_side = {GW_ARG_count, GW_ARG_counts, GW_ARG_type, GW_ARG_types};
static const struct side receive_side = {GW_ARG_recvcount, GW_ARG_recvcounts, GW_ARG_recvtype,
                                         GW_ARG_recvtypes};

/* Reductions and broadcasts describe both directions at once. */
static const struct side *receiving(const struct gw_mpi_call *call)
{
    return gw_has(call, GW_ARG_recvtype) || gw_has(call, GW_ARG_recvtypes) ? &receive_side
                                                                           : &send_side;
}

static int64_t count_for(const struct gw_mpi_call *call, const struct side *side, int peer)
{
    if (!gw_has(call, side->counts))
        return gw_count(call, side->count);
    const void *counts = gw_pointer(call, side->counts);
    return gw_flagged(call, GW_MPI_LARGE) ? ((const MPI_Count *)counts)[peer]
                                          : ((const int *)counts)[peer];
}

/* The bytes in `times` copies of the block for one peer. */
static uint64_t block(const struct gw_mpi_call *call, const struct side *side, int peer, int times)
{
    int64_t count = times > 0 ? times * count_for(call, side, peer) : 0;
    if (!count)
        return 0;
    return gw_type_bytes(gw_has(call, side->types) ? gw_handle_at(call, side->types, GW_Type, peer)
                                                   : gw_handle_of(call, side->type, GW_Type),
                         count);
}

/* The bytes in the blocks for all peers but `own`, if that is not -1, and those in `absent`. */
static uint64_t blocks(const struct gw_mpi_call *call, const struct side *side, int peers, int own,
                       uint64_t absent)
{
    if (!gw_has(call, side->counts))
        return block(call, side, 0,
                     peers - (own >= 0) - (absent ? __builtin_popcountll(absent) : 0));
    bool mixed = gw_has(call, side->types);
    uint64_t total = 0;
    for (int peer = 0; peer < peers; peer++)
        if (peer != own && !(peer < 64 && absent >> peer & 1))
            total += mixed ? block(call, side, peer, 1) : (uint64_t)count_for(call, side, peer);
    return mixed || !total ? total : gw_type_bytes(gw_handle_of(call, side->type, GW_Type), total);
}

static uint32_t root_of(const struct gw_mpi_call *call, const struct gw_comm *comm)
{
    if (!gw_has(call, GW_ARG_root))
        return GW_ROOT_NONE;
    int root = gw_int(call, GW_ARG_root);
    return comm->inter && root == MPI_PROC_NULL ? GW_ROOT_THIS_GROUP
           : comm->inter && root == MPI_ROOT    ? GW_ROOT_SELF
           : root >= 0 && root < comm->peers    ? (uint32_t)root
                                                : GW_ROOT_NONE;
}

static void count_rooted(const struct gw_mpi_call *call, const struct gw_comm *comm,
                         struct gw_mpi_operation *operation)
{
    int root = gw_int(call, GW_ARG_root);
    operation->peer = !comm->inter ? (uint32_t)root : root_of(call, comm);
    if (operation->peer == GW_ROOT_THIS_GROUP)
        return;
    bool is_root = root == (comm->inter ? MPI_ROOT : comm->rank);
    bool in_place = is_root && !comm->inter && gw_in_place(call);
    bool is_leaf = comm->inter ? !is_root : !in_place;
    bool outward = call->function->region.cls == GW_CLASS_MPI_ONE2ALL;
    const struct side *root_side = outward ? &send_side : receiving(call);
    const struct side *leaf_side = outward ? receiving(call) : &send_side;
    uint64_t as_root = is_root ? blocks(call, root_side, comm->peers, in_place ? root : -1, 0) : 0;
    uint64_t as_leaf = block(call, leaf_side, 0, is_leaf);
    operation->sent = outward ? as_root : as_leaf;
    operation->received = outward ? as_leaf : as_root;
}

static void count_rootless(const struct gw_mpi_call *call, const struct gw_comm *comm,
                           struct gw_mpi_operation *operation)
{
    const struct side *in = receiving(call);
    bool in_place = gw_in_place(call);
    int rank = comm->rank, own = in_place ? rank : -1;
    switch (operation->code) {
    case GW_COLL_BARRIER:
        break;
    case GW_COLL_SCAN:
    case GW_COLL_EXSCAN: {
        int itself = operation->code == GW_COLL_SCAN && !in_place;
        operation->sent = block(call, in, 0, comm->size - rank - 1 + itself);
        operation->received = block(call, in, 0, rank + itself);
        break;
    }
    case GW_COLL_REDUCE_SCATTER:
    case GW_COLL_REDUCE_SCATTER_BLOCK:
        operation->sent = blocks(call, in, comm->size, own, 0);
        operation->received = block(call, in, rank, comm->peers - in_place);
        break;
    default:
        operation->received = blocks(call, in, comm->peers, own, 0);
        if (in_place && operation->code == GW_COLL_ALLGATHERV)
            operation->sent = block(call, in, rank, comm->peers - 1);
        else if (in_place || in == &send_side)
            operation->sent = operation->received;
        else
            operation->sent = blocks(call, &send_side, comm->peers, -1, 0);
    }
}

static void count_bytes(const struct gw_mpi_call *call, const struct gw_comm *comm,
                        struct gw_mpi_operation *operation)
{
    if (gw_flagged(call, GW_MPI_NEIGHBORS)) {
        operation->sent = blocks(call, &send_side, comm->destinations, -1, comm->absent);
        operation->received = blocks(call, &receive_side, comm->sources, -1, comm->absent);
    } else if (gw_has(call, GW_ARG_root)) {
        count_rooted(call, comm, operation);
    } else {
        count_rootless(call, comm, operation);
    }
}

/* ---- Calls that fail ---- */

static GW_SLOW void record_failed(struct gw_thread *thread, uint64_t start, uint64_t end,
                                  uint32_t comm, enum gw_collective operation, uint32_t root)
{
    GW_NOTE_ONCE(COLLECTIVES_FAILED);
    if (GW_EMIT(thread, COLLECTIVE_BEGIN, comm, start, 0))
        GW_EMIT(thread, COLLECTIVE_END, comm, end, operation, root, .sent = GW_UNSIZED);
}

GW_SLOW void gw_collective_settle(struct gw_thread *thread, uint64_t time, uint32_t comm,
                                  enum gw_collective operation)
{
    __typeof__(gw_mpi_thread.refused) refused = gw_mpi_thread.refused;
    gw_mpi_thread.refused.comm = 0;
    if (refused.comm && (refused.comm != comm || refused.operation != operation))
        record_failed(thread, time, time, refused.comm, refused.operation, refused.root);
}

/* A collective that fails under way has taken its turn. One that is refused for an argument has
 * not, and where all need all, no member can have ended it. Otherwise some may have. It then keeps
 * its place, unless the communicator's next is of its kind: that is the one which they meet. */
GW_INLINE void fail(const struct gw_mpi_call *call, const struct gw_comm *comm)
{
    enum gw_failure failure = gw_failure_of(call->error);
    enum gw_collective operation = call->function->code;
    uint32_t root = root_of(call, comm);
    bool is_scan = operation == GW_COLL_SCAN || operation == GW_COLL_EXSCAN;
    if (failure == GW_FAILED_UNSTARTED || (gw_has(call, GW_ARG_root) && root == GW_ROOT_NONE))
        return;
    if (failure != GW_FAILED_ARGUMENT && gw_has(call, GW_ARG_request)) {
        struct gw_mpi_operation request = {
            .kind = GW_OP_COLLECTIVE, .object = comm->id, .code = operation, .peer = root};
        gw_mpi_operation_start(call, &request);
        gw_mpi_operation_fail(call->probe.thread, call->end, &request, failure, NULL);
    } else if (failure != GW_FAILED_ARGUMENT) {
        record_failed(call->probe.thread, gw_collective_start(call), call->end, comm->id, operation,
                      root);
    } else if (root != GW_ROOT_NONE || is_scan) {
        gw_collective_settle(call->probe.thread, call->end, comm->id, operation);
        gw_mpi_thread.refused = (__typeof__(gw_mpi_thread.refused)){comm->id, operation, root};
    }
}

/* ---- The handler ---- */

void gw_mpi_on_collective(struct gw_mpi_call *call)
{
    struct gw_comm comm = gw_comm_of(call);
    bool blocking = !gw_has(call, GW_ARG_request);
    bool recorded = call->probe.thread && comm.id;
    bool persistent = gw_flagged(call, GW_MPI_PERSISTENT);
    uint64_t key = persistent ? gw_comm_next_key(call) : 0;
    if (recorded)
        gw_collective_follows(call, comm.id, call->function->code);
    if (blocking && recorded)
        gw_await(&call->probe, comm.id, GW_ANY, 0);
    if (GW_UNLIKELY(!gw_forward(call, blocking))) {
        if (!persistent && recorded)
            fail(call, &comm);
        return;
    }
    if (blocking && !recorded)
        return;
    struct gw_thread *thread = call->probe.thread;
    struct gw_mpi_operation operation = {.kind = GW_OP_COLLECTIVE,
                                         .object = comm.id,
                                         .code = call->function->code,
                                         .peer = GW_ROOT_NONE};
    if (comm.id)
        count_bytes(call, &comm, &operation);
    if (persistent && comm.id)
        operation.object = gw_comm_for_persistent(call, key);
    if (!blocking)
        gw_request_add(call, &operation);
    else if (GW_EMIT(thread, COLLECTIVE_BEGIN, comm.id, gw_collective_start(call), 0))
        GW_EMIT(thread, COLLECTIVE_END, comm.id, call->end, .operation = operation.code,
                .root = operation.peer, .sent = operation.sent, .received = operation.received);
}
