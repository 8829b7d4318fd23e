/* comm.c - making, naming and freeing communicators
 *
 * Members must agree on a communicator's key with no message of ours. They all make the collective
 * calls on one communicator in the same order, so the key is a hash of the parent's key, the number
 * of the call on that parent, and the members. Calls that only the new members take part in are
 * numbered among those with the same members and tag. */
#include "pmpi/comm.h"

#include <stdlib.h>

#include "pmpi/fortran.h"
#include "pmpi/members.h"
#include "pmpi/request.h"
#include "pmpi/world.h"
#include "util/hash.h"

/* Each chain of hashes starts from a text of its own. Chains that start from small numbers meet. */
#define KEY_WORLD gw_hash_text(0, "world")
#define KEY_SELF gw_hash_text(0, "self")
#define KEY_PARENT gw_hash_text(0, "parent")
#define KEY_TAG gw_hash_text(0, "tag")
#define KEY_PARTITIONED gw_hash_text(0, "partitioned")

struct description {
    struct gw_comm comm;
    struct gw_members local, remote;
};

struct tracked {
    struct description is;
    uint64_t key, calls;
    struct gw_wordmap subgroups; /* how often each has been made from this one */
    struct gw_wordmap made_up;   /* ids, by key */
};

struct gw_comm gw_world_comm;
static uint32_t self_id;
static struct gw_wordmap comms;    /* struct tracked, by handle */
static struct gw_wordmap meetings; /* as `subgroups`, for communicators with no common parent */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static struct tracked *find(gw_handle handle)
{
    return (struct tracked *)gw_wordmap_get(&comms, handle);
}

static void destroy(struct tracked *tracked)
{
    if (!tracked)
        return;
    gw_wordmap_clear(&tracked->subgroups);
    gw_wordmap_clear(&tracked->made_up);
    free(tracked);
}

static gw_handle comm_argument(const struct gw_mpi_call *call)
{
    if (!gw_world_comm.id)
        gw_world_start();
    return gw_handle_of(call, GW_ARG_comm, GW_Comm);
}

struct gw_comm gw_comm_find(struct gw_mpi_call *call)
{
    gw_handle handle = comm_argument(call);
    pthread_mutex_t *held = gw_lock(&mutex);
    const struct tracked *tracked = find(handle);
    struct gw_comm comm = tracked ? tracked->is.comm : (struct gw_comm){0};
    gw_unlock(held);
    call->unknown_comm = !tracked && gw_mpi.running;
    return comm;
}

/* ---- Describing ---- */

static void describe_topology(MPI_Comm handle, struct gw_comm *comm)
{
    int topology = MPI_UNDEFINED, dimensions = 0, weighted;
    gw_mpi.Topo_test(handle, &topology);
    if (topology == MPI_DIST_GRAPH) {
        gw_mpi.Dist_graph_neighbors_count(handle, &comm->sources, &comm->destinations, &weighted);
        return;
    }
    if (topology == MPI_GRAPH)
        gw_mpi.Graph_neighbors_count(handle, comm->rank, &comm->sources);
    if (topology == MPI_CART) {
        gw_mpi.Cartdim_get(handle, &dimensions);
        comm->sources = 2 * dimensions;
    }
    comm->destinations = comm->sources;
    for (int i = 0; i < dimensions && i < 32; i++) {
        int below, above;
        gw_mpi.Cart_shift(handle, i, 1, &below, &above);
        comm->absent |= (uint64_t)((below == MPI_PROC_NULL) | (above == MPI_PROC_NULL) << 1)
                        << 2 * i;
    }
}

static struct gw_members members(MPI_Comm handle, int (*get_group)(MPI_Comm, MPI_Group *))
{
    MPI_Group group;
    get_group(handle, &group);
    struct gw_members found = gw_members_of(group);
    gw_mpi.Group_free(&group);
    return found;
}

static struct description describe(MPI_Comm handle)
{
    struct description is = {.local = members(handle, gw_mpi.Comm_group)};
    int inter = 0;
    gw_mpi.Comm_test_inter(handle, &inter);
    gw_mpi.Comm_rank(handle, &is.comm.rank);
    gw_mpi.Comm_size(handle, &is.comm.size);
    is.comm.peers = is.comm.size;
    is.comm.inter = inter;
    if (inter) {
        gw_mpi.Comm_remote_size(handle, &is.comm.peers);
        is.remote = members(handle, gw_mpi.Comm_remote_group);
    } else {
        describe_topology(handle, &is.comm);
    }
    return is;
}

/* The same from either side of an intercommunicator. */
static uint64_t with_members(uint64_t hash, const struct description *is)
{
    uint64_t a = is->local.hash, b = is->remote.hash;
    return gw_hash_word(gw_hash_word(hash, a < b ? a : b), a < b ? b : a);
}

/* Returns the communicator's id, or 0. */
static uint32_t track(gw_handle handle, const struct description *is, uint64_t key, uint32_t parent)
{
    if (is->local.strangers || is->remote.strangers)
        GW_NOTE_ONCE(OTHER_WORLD);
    struct tracked *tracked = gw_allocate(1, sizeof *tracked);
    if (!tracked)
        return 0;
    bool self = handle == GW_HANDLE(MPI_COMM_SELF);
    /* All processes share one definition of MPI_COMM_SELF, but not what is made from it. */
    *tracked = (struct tracked){.is = *is, .key = self ? with_members(key, is) : key};
    bool recorded = is->local.runs && (!is->comm.inter || is->remote.runs);
    uint32_t id = tracked->is.comm.id = recorded ? gw_new_id(GW_REC_COMM) : 0;
    enum gw_comm_kind kind = is->comm.inter ? GW_COMM_INTER : GW_COMM_INTRA;
    if (id)
        GW_DEFINE(COMM, id, .key = key, .kind = self ? GW_COMM_SELF : kind, .parent = parent,
                  .members = is->local.runs, .remote = is->remote.runs);
    destroy(gw_swap(&comms, &mutex, handle, tracked));
    return id;
}

static void define_name(uint32_t id, const char *name)
{
    if (id)
        GW_DEFINE(NAME, id, .what = GW_NAMED_COMM, .text = gw_text(name));
}

void gw_comms_start(MPI_Comm parent)
{
    struct description world = describe(MPI_COMM_WORLD), self = describe(MPI_COMM_SELF);
    world.comm.id = track(GW_HANDLE(MPI_COMM_WORLD), &world, KEY_WORLD, 0);
    self_id = track(GW_HANDLE(MPI_COMM_SELF), &self, KEY_SELF, 0);
    define_name(world.comm.id, "MPI_COMM_WORLD");
    define_name(self_id, "MPI_COMM_SELF");
    gw_world_comm = world.comm;
    if (parent != MPI_COMM_NULL) {
        struct description is = describe(parent);
        track(GW_HANDLE(parent), &is, KEY_PARENT, 0);
    }
}

/* ---- Recording ---- */

/* A collective on `comm` that makes or destroys up to two communicators; 0 stands for none. */
static void record(const struct gw_mpi_call *call, enum gw_collective operation, uint32_t comm,
                   uint32_t first, uint32_t second)
{
    struct gw_thread *thread = call->probe.thread;
    if (!thread || !comm)
        return;
    gw_collective_follows(call, comm, operation);
    if (!GW_EMIT(thread, COLLECTIVE_BEGIN, comm, gw_collective_start(call), 0))
        return;
    enum gw_record_type type =
        operation == GW_COLL_CREATE_HANDLE ? GW_REC_COMM_CREATE : GW_REC_COMM_DESTROY;
    if (first)
        gw_emit(thread, type, first, call->end, NULL, 0);
    if (second)
        gw_emit(thread, type, second, call->end, NULL, 0);
    GW_EMIT(thread, COLLECTIVE_END, comm, call->end, .operation = operation, .root = GW_ROOT_NONE);
}

/* Makes a call that is a collective on `comm`. It has had its turn there even if it fails, which it
 * may on only some members, unless it was refused for an argument. */
static bool forward_making(struct gw_mpi_call *call, uint32_t comm)
{
    if (gw_forward(call, true))
        return true;
    if (comm && gw_failure_of(call->error) > GW_FAILED_ARGUMENT) {
        GW_NOTE_ONCE(COLLECTIVES_FAILED);
        record(call, GW_COLL_CREATE_HANDLE, comm, 0, 0);
    }
    return false;
}

void gw_comms_record_predefined(const struct gw_mpi_call *call, enum gw_collective operation)
{
    record(call, operation, gw_world_comm.id, gw_world_comm.id, self_id);
}

/* ---- Making ---- */

struct parent {
    struct description is;
    uint64_t seed; /* stands for this call on it; 0 if the parent is unknown */
};

/* The call is numbered before it is made, so that members stay in step if it fails on some. */
static struct parent take_turn(const struct gw_mpi_call *call)
{
    struct parent parent = {0};
    gw_handle handle = comm_argument(call);
    pthread_mutex_t *held = gw_lock(&mutex);
    struct tracked *tracked = find(handle);
    if (tracked)
        parent = (struct parent){tracked->is, gw_hash_word(tracked->key, ++tracked->calls)};
    gw_unlock(held);
    return parent;
}

uint64_t gw_comm_next_key(struct gw_mpi_call *call)
{
    return take_turn(call).seed;
}

/* Tells apart the communicators that have the same hash of members and tag. */
static uint64_t count_among_like(gw_handle parent, uint64_t hash)
{
    pthread_mutex_t *held = gw_lock(&mutex);
    struct tracked *tracked = find(parent);
    struct gw_wordmap *counts = tracked ? &tracked->subgroups : &meetings;
    hash = gw_hash_word(hash, tracked ? tracked->key : 0);
    uint64_t count = gw_wordmap_get(counts, hash) + 1;
    gw_store(counts, hash, count);
    gw_unlock(held);
    return gw_hash_word(hash, count);
}

/* 0 if the call gave this process no communicator. */
static gw_handle made(const struct gw_mpi_call *call)
{
    gw_handle handle = gw_mpi.running ? gw_handle_at(call, GW_ARG_made, GW_Comm, 0) : 0;
    return handle == GW_HANDLE(MPI_COMM_NULL) ? 0 : handle;
}

static uint32_t track_child(gw_handle handle, const struct description *is,
                            const struct parent *parent)
{
    uint64_t key = with_members(parent->seed, is);
    return track(handle, is, parent->seed ? key : count_among_like(0, key), parent->is.comm.id);
}

void gw_mpi_on_comm_derive(struct gw_mpi_call *call)
{
    struct parent parent = take_turn(call);
    if (!forward_making(call, parent.is.comm.id))
        return;
    gw_handle handle = made(call);
    uint32_t id = 0;
    if (handle) {
        struct description is = describe((MPI_Comm)handle);
        id = track_child(handle, &is, &parent);
    }
    record(call, GW_COLL_CREATE_HANDLE, parent.is.comm.id, id, 0);
}

/* A duplicate is described by its parent: that is quicker, and MPI_Comm_idup's can't be asked. */
void gw_mpi_on_comm_dup(struct gw_mpi_call *call)
{
    struct parent parent = take_turn(call);
    if (!forward_making(call, parent.is.comm.id))
        return;
    gw_handle handle = made(call);
    if (handle && !parent.seed)
        parent.is = describe((MPI_Comm)gw_handle_of(call, GW_ARG_comm, GW_Comm));
    uint32_t id = handle ? track_child(handle, &parent.is, &parent) : 0;
    if (gw_has(call, GW_ARG_request))
        gw_request_add(call, &(struct gw_mpi_operation){.kind = GW_OP_COLLECTIVE,
                                                        .object = parent.is.comm.id,
                                                        .code = GW_COLL_CREATE_HANDLE,
                                                        .peer = GW_ROOT_NONE,
                                                        .made = id});
    else
        record(call, GW_COLL_CREATE_HANDLE, parent.is.comm.id, id, 0);
}

/* Tracks what a call made among its members alone. `parent` is 0 if they have none in common. */
static uint32_t track_by_tag(const struct gw_mpi_call *call, gw_handle parent, uint32_t parent_id)
{
    gw_handle handle = made(call);
    if (!handle)
        return 0;
    uint64_t tag =
        gw_has(call, GW_ARG_tag) ? gw_hash_word(KEY_TAG, gw_int(call, GW_ARG_tag)) : KEY_TAG;
    if (gw_has(call, GW_ARG_text)) {
        size_t length;
        const char *text = gw_text_of(call, &length);
        tag = gw_hash(KEY_TAG, text, length);
    }
    struct description is = describe((MPI_Comm)handle);
    return track(handle, &is, count_among_like(parent, with_members(tag, &is)), parent_id);
}

void gw_mpi_on_comm_subgroup(struct gw_mpi_call *call)
{
    uint32_t parent = gw_comm_of(call).id;
    if (!gw_forward(call, true))
        return;
    uint32_t id = track_by_tag(call, gw_handle_of(call, GW_ARG_comm, GW_Comm), parent);
    record(call, GW_COLL_CREATE_HANDLE, id, id, 0);
}

void gw_mpi_on_comm_meet(struct gw_mpi_call *call)
{
    uint32_t local = gw_has(call, GW_ARG_comm) ? gw_comm_of(call).id : 0;
    if (!forward_making(call, local))
        return;
    uint32_t id = track_by_tag(call, 0, 0);
    record(call, GW_COLL_CREATE_HANDLE, gw_has(call, GW_ARG_comm) ? local : id, id, 0);
}

/* ---- Communicators of our own ---- */

static uint32_t make_up(const struct description *like, uint64_t key, const char *name)
{
    uint32_t id = gw_new_id(GW_REC_COMM);
    if (id)
        GW_DEFINE(COMM, id, .key = key,
                  .kind = GW_COMM_MADE_UP | (like->comm.inter ? GW_COMM_INTER : GW_COMM_INTRA),
                  .parent = like->comm.id, .members = like->local.runs,
                  .remote = like->remote.runs);
    define_name(id, name);
    return id;
}

uint32_t gw_comm_for_persistent(const struct gw_mpi_call *call, uint64_t key)
{
    pthread_mutex_t *held = gw_lock(&mutex);
    const struct tracked *parent = find(gw_handle_of(call, GW_ARG_comm, GW_Comm));
    uint32_t id = parent ? make_up(&parent->is, key, call->function->region.name) : 0;
    gw_unlock(held);
    return id;
}

/* The nth send that was made for a peer and a tag meets the nth receive. All nth ones share one. */
uint32_t gw_comm_for_partitioned(const struct gw_mpi_call *call)
{
    bool sends = gw_has(call, GW_ARG_dest);
    uint64_t channel = gw_hash_word(KEY_PARTITIONED, sends);
    channel = gw_hash_word(channel, gw_int(call, sends ? GW_ARG_dest : GW_ARG_source));
    channel = gw_hash_word(channel, gw_int(call, sends ? GW_ARG_tag : GW_ARG_recvtag));
    pthread_mutex_t *held = gw_lock(&mutex);
    struct tracked *parent = find(gw_handle_of(call, GW_ARG_comm, GW_Comm));
    uint32_t id = 0;
    if (parent) {
        uint64_t count = gw_wordmap_get(&parent->subgroups, channel) + 1;
        uint64_t key = gw_hash_word(gw_hash_word(KEY_PARTITIONED, parent->key), count);
        gw_store(&parent->subgroups, channel, count);
        if (!(id = gw_wordmap_get(&parent->made_up, key)))
            gw_store(&parent->made_up, key, id = make_up(&parent->is, key, "partitioned"));
    }
    gw_unlock(held);
    return id;
}

/* ---- Naming and freeing ---- */

void gw_mpi_on_comm_name(struct gw_mpi_call *call)
{
    uint32_t id = gw_comm_of(call).id;
    call->unknown_comm = false;
    if (!gw_forward(call, false) || !id)
        return;
    char name[MPI_MAX_OBJECT_NAME + 1] = "";
    int length;
    gw_mpi.Comm_get_name((MPI_Comm)gw_handle_of(call, GW_ARG_comm, GW_Comm), name, &length);
    define_name(id, name);
}

/* Callbacks may use the communicator during the call, so it is forgotten only afterwards. By then
 * another thread may have been given the same handle, for one with another key. */
void gw_mpi_on_comm_free(struct gw_mpi_call *call)
{
    gw_handle handle = gw_handle_at(call, GW_ARG_comm, GW_Comm, 0);
    pthread_mutex_t *held = gw_lock(&mutex);
    struct tracked *tracked = find(handle);
    uint64_t key = tracked ? tracked->key : 0;
    uint32_t id = tracked ? tracked->is.comm.id : 0;
    gw_unlock(held);
    if (!gw_forward(call, true))
        return;
    record(call, GW_COLL_DESTROY_HANDLE, id, id, 0);

    held = gw_lock(&mutex);
    tracked = find(handle);
    if (tracked && tracked->key == key) {
        gw_store(&comms, handle, 0);
        destroy(tracked);
    }
    gw_unlock(held);
}
