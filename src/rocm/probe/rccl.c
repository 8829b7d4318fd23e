/* rccl.c - RCCL and NCCL calls as messages and collectives
 *
 * A call only enqueues work, so each operation is recorded as a request. It starts in the call that
 * launches its kernels, which for a group is ncclGroupEnd, and completes when they are seen to have
 * ended. */
#include <errno.h>
#include <stdlib.h>

#include "probe/handles.h"
#include "rocm/probe/gpu_library.h"
#include "rocm/probe/hip.h"
#include "util/hash.h"

enum { SUCCESS = 0, IN_PROGRESS = 7, NO_COLOR = -1 };
#define REQUEST_BASE (UINT64_C(1) << 63) /* apart from MPI's */

typedef struct {
    char bytes[128];
} gw_unique_id;

enum action { COLLECTIVE, SEND, RECEIVE, GROUP_START, GROUP_END, INIT, INIT_ALL, SPLIT, DESTROY };

/* rccl.table says which argument goes to which field. The others are 0. */
struct gw_rccl_arguments {
    enum action action;
    enum gw_collective operation;
    gw_word comm, stream, count, send_counts, receive_counts;
    int type, peer; /* the peer of a collective is its root */
    gw_word created, ids;
    int size, rank, color;
    gw_unique_id id;
};

/* One membership in a communicator. */
struct comm {
    uint64_t key, splits;
    uint32_t id; /* 0 until it is defined */
    int rank, size;
};

/* An operation, or a communicator being made. */
struct item {
    enum action action;
    uint32_t comm, peer;
    enum gw_collective operation;
    uint64_t sent, received, request;
    const gw_word *handle; /* where RCCL will put the new communicator */
    struct comm membership;
};

/* What one call or one group has asked for. */
struct batch {
    struct gw_waiter waiter;
    size_t count, capacity;
    struct item items[];
};

static struct gw_handles comms;
static GW_TLS struct batch *open_batch;
static GW_TLS unsigned group_depth;

static void gw_rccl_begin(struct gw_gpu_call *call, const struct gw_function *function,
                          const void *caller, const struct gw_rccl_arguments *arguments);
static void gw_rccl_end(struct gw_gpu_call *call, const struct gw_rccl_arguments *arguments,
                        int error);

#include "src/rocm/probe/rccl.wrappers.h"

static bool includes(const struct gw_module *module)
{
    return !gw_module_is_program(module) && gw_module_find(module, "ncclAllReduce") &&
           gw_module_find(module, "ncclCommInitRank");
}

GW_FUNCTION_FINDER(find_function)

static void *bind_function(struct gw_stub *stub)
{
    struct gw_function *function = (struct gw_function *)stub->row;
    /* The two libraries have the same functions, and differ in the runtime that they use. */
    if (!gw_module_imports_prefix(&stub->library->module, "hip"))
        function->region.api = GW_API_NCCL;
    return gw_function_bind(stub, gw_domains() & function->domain);
}

const struct gw_family gw_rccl_family = {
    .calls = "RCCL or NCCL", .includes = includes, .row = find_function, .bind = bind_function};

/* Each reason is given once, since it may hold for every call. */
enum loss { NO_MEMORY, UNKNOWN_COMM, NO_KERNELS };
static void note_loss(enum loss loss)
{
    static const char *const reasons[] = {
        "memory ran out",
        "their communicator or data type is unknown",
        "their kernels were not seen (a captured graph, AMD_DIRECT_DISPATCH=0, no --kernel-trace)",
    };
    static _Atomic uint32_t given;
    if (!(atomic_fetch_or(&given, 1u << loss) & 1u << loss))
        GW_NOTE(CCL_MESSAGES_MISSING, .cause = reasons[loss]);
}

/* ---- Communicators ---- */

static bool ask_rccl(const char *name, gw_word handle, int *answer)
{
    int (*function)(gw_word, int *) = gw_gpu_sibling(name);
    return function && function(handle, answer) == SUCCESS;
}

static void define(struct comm *comm, gw_word handle)
{
    if (!comm->size && !(ask_rccl("ncclCommUserRank", handle, &comm->rank) &&
                         ask_rccl("ncclCommCount", handle, &comm->size)))
        return;
    comm->id = gw_new_id(GW_REC_GPU_COMM);
    GW_DEFINE(GPU_COMM, comm->id, .key = comm->key, .rank = comm->rank, .size = comm->size);
}

/* A communicator that is not `ready` can't be asked for its size yet. */
static void add_comm(gw_word handle, const struct comm *membership, bool ready)
{
    struct comm *comm = handle ? malloc(sizeof *comm) : NULL;
    if (!comm)
        return;
    *comm = *membership;
    if (ready || comm->size)
        define(comm, handle);
    if (!gw_handles_put(&comms, handle, (uintptr_t)comm))
        free(comm);
} // NOLINT(clang-analyzer-unix.Malloc): the table owns it

static struct comm *find_comm(gw_word handle)
{
    struct comm *comm = (struct comm *)gw_handles_get(&comms, handle);
    if (comm && !comm->id)
        define(comm, handle);
    return comm && comm->id ? comm : NULL;
}

/* ---- Batches ---- */

static void complete(struct gw_waiter *waiter)
{
    struct batch *batch = (struct batch *)waiter;
    struct gw_thread *thread = waiter->abandoned ? NULL : gw_thread_always();
    uint64_t now = waiter->ended ? waiter->ended : gw_now_ordered();
    for (const struct item *i = batch->items; thread && i < batch->items + batch->count; i++) {
        if (!i->request)
            continue;
        if (i->action == SEND)
            GW_EMIT(thread, ISEND_COMPLETE, i->comm, now, i->request);
        else if (i->action == RECEIVE)
            GW_EMIT(thread, IRECV, i->comm, now, i->peer, 0, i->received, i->request);
        else
            GW_EMIT(thread, ICOLLECTIVE_COMPLETE, i->comm, now, i->operation, i->peer, i->sent,
                    i->received, i->request);
    }
    free(batch);
}

static void add_item(const struct item *item)
{
    struct batch *batch = open_batch;
    if (!batch || batch->count == batch->capacity) {
        size_t count = batch ? batch->count : 0, capacity = 2 * count + 1;
        batch = realloc(batch, sizeof *batch + capacity * sizeof *item);
        if (!batch) {
            note_loss(NO_MEMORY);
            return;
        }
        *batch = (struct batch){{.holds = 1, .done = complete}, count, capacity};
        open_batch = batch;
    }
    batch->items[batch->count++] = *item;
}

static void start_request(const struct gw_call *call, struct item *item)
{
    static _Atomic uint64_t last;
    uint64_t request = REQUEST_BASE | ++last;
    bool written;
    if (item->action == SEND)
        written = GW_EMIT(call->thread, ISEND, item->comm, call->start, item->peer, 0, item->sent,
                          request);
    else if (item->action == RECEIVE)
        written =
            GW_EMIT(call->thread, IRECV_POSTED, item->comm, call->start, item->peer, 0, request);
    else
        written = GW_EMIT(call->thread, ICOLLECTIVE_POSTED, item->comm, call->start, item->peer,
                          item->operation, request);
    item->request = written ? request : 0;
}

static void close_batch(struct gw_gpu_call *call, struct batch *batch, int error)
{
    bool accepted = error == SUCCESS || error == IN_PROGRESS, seen = gw_gpu_issued(call) > 0;
    struct gw_call writer = {call->call.thread ? call->call.thread : gw_thread_for_ends(),
                             .start = call->origin.launch};
    for (struct item *item = batch->items; accepted && item < batch->items + batch->count; item++) {
        if (item->handle)
            add_comm(*item->handle, &item->membership, error == SUCCESS);
        else if (writer.thread && seen)
            start_request(&writer, item);
        else if (writer.thread)
            note_loss(NO_KERNELS);
    }
    gw_waiter_release(&batch->waiter, true);
}

/* ---- Reading the arguments ---- */

static uint64_t sum(gw_word counts, int size)
{
    uint64_t total = 0;
    for (int i = 0; counts && i < size; i++)
        total += ((const size_t *)counts)[i];
    return total;
}

/* Bytes are counted as for MPI: as if each block were a message, the one to oneself included. */
static void add_operation(const struct gw_rccl_arguments *a)
{
    static const uint8_t type_bytes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    const struct comm *comm = find_comm(a->comm);
    if (!comm || (unsigned)a->type >= sizeof type_bytes) {
        note_loss(UNKNOWN_COMM);
        return;
    }
    uint64_t unit = type_bytes[a->type], block = a->count * unit, all = block * comm->size;
    uint64_t at_root = a->peer == comm->rank ? all : 0;
    struct item item = {a->action, comm->id, a->peer, a->operation, block, block, .handle = NULL};
    if (a->action != COLLECTIVE) {
        /* The defaults hold. */
    } else if (a->operation == GW_COLL_BCAST || a->operation == GW_COLL_SCATTER) {
        item.sent = at_root;
    } else if (a->operation == GW_COLL_REDUCE || a->operation == GW_COLL_GATHER) {
        item.received = at_root;
    } else {
        item.peer = GW_ROOT_NONE;
        item.sent = all + sum(a->send_counts, comm->size) * unit;
        item.received = all + sum(a->receive_counts, comm->size) * unit;
    }
    /* RCCL may run nothing for a collective that is empty, or has one member. */
    if (a->action != COLLECTIVE || ((a->count || a->send_counts) && comm->size > 1))
        add_item(&item);
}

static void add_membership(const gw_word *handle, uint64_t key, int rank, int size)
{
    if (handle)
        add_item(&(struct item){.handle = handle, .membership = {key, .rank = rank, .size = size}});
}

static void add_memberships(const struct gw_rccl_arguments *a)
{
    const gw_word *created = (const gw_word *)a->created;
    if (a->action == INIT) {
        const gw_unique_id *id = a->ids ? (const gw_unique_id *)a->ids : &a->id;
        add_membership(created, gw_hash(0, id, sizeof *id), a->rank, a->size);
    } else if (a->action == INIT_ALL) {
        uint64_t key = gw_hash_word(gw_hash_word(0, getpid()), gw_clock_ns(CLOCK_REALTIME));
        for (int rank = 0; created && rank < a->size && rank < GW_HANDLE_SLOTS; rank++)
            add_membership(created + rank, key, rank, a->size);
    } else {
        struct comm *parent = find_comm(a->comm);
        uint64_t key = parent ? gw_hash_word(parent->key, ++parent->splits) : 0;
        if (parent && a->color != NO_COLOR)
            add_membership(created, gw_hash_word(key, a->color), 0, 0);
    }
}

static void gw_rccl_begin(struct gw_gpu_call *call, const struct gw_function *function,
                          const void *caller, const struct gw_rccl_arguments *arguments)
{
    enum action action = arguments->action;
    bool operation = action == COLLECTIVE || action == SEND || action == RECEIVE;
    gw_gpu_begin(call, function, caller,
                 operation ? gw_hip_stream(arguments->stream) : GW_STREAM_UNKNOWN);
    if (call->internal)
        return;

    int saved = errno;
    if (operation)
        add_operation(arguments);
    else if (action == GROUP_START)
        group_depth++;
    else if (action == GROUP_END)
        group_depth -= group_depth > 0;
    else if (action == DESTROY)
        free((void *)gw_handles_remove(&comms, arguments->comm));
    else
        add_memberships(arguments);
    errno = saved;

    if (!group_depth && open_batch) {
        call->origin.waiter = &open_batch->waiter;
        call->counting = true;
        open_batch = NULL;
    }
}

static void gw_rccl_end(struct gw_gpu_call *call, const struct gw_rccl_arguments *arguments,
                        int error)
{
    (void)arguments;
    int saved = errno;
    if (call->issuer == call && call->origin.waiter)
        close_batch(call, (struct batch *)call->origin.waiter, error);
    errno = saved;
    gw_gpu_end(call);
}
