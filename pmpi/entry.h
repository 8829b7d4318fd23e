/* entry.h - what the probe's MPI entry points share with the plugins
 *
 * A call goes from a stub to code that puts the arguments in an array, and from there to a runner:
 * the probe's for a plain call, and else one of the plugin for the MPI in use. Nothing here depends
 * on an mpi.h. */
#ifndef GW_PMPI_ENTRY_H
#define GW_PMPI_ENTRY_H

#include "probe/library.h"

/* clang-format off */

/* The handlers that functions.txt can name, besides `plain` and `pcontrol`, which write no records
 * of their own. Each is a function gw_mpi_on_NAME in the plugin. */
#define GW_MPI_HANDLERS(X)                                                                         \
    X(init) X(finalize) X(session_init) X(session_finalize) X(errhandler) X(abort)                 \
    X(message) X(post) X(probe) X(poll) X(matched) X(collective)                                   \
    X(start) X(wait_all) X(wait_some) X(request_free) X(cancel)                                    \
    X(comm_dup) X(comm_derive) X(comm_subgroup) X(comm_meet) X(comm_free) X(comm_name)             \
    X(window_create) X(window_free) X(window_name) X(window_sync) X(transfer) X(atomic) X(fence)   \
    X(epoch_open) X(epoch_close) X(lock) X(unlock) X(flush)                                        \
    X(file_open) X(file_close) X(file_delete) X(file_view) X(file_seek) X(file_sync)               \
    X(io) X(io_end)

/* The arguments that handlers read. `count` and `type` describe what is sent, or both ways if there
 * is no `recv` twin; a plural is an array. `inplace` is the buffer that may be MPI_IN_PLACE, and
 * `made` receives a new handle. */
#define GW_MPI_ARGUMENTS(X)                                                                        \
    X(comm) X(window) X(file) X(group) X(session) X(message) X(op) X(made)                         \
    X(count) X(counts) X(type) X(types) X(recvcount) X(recvcounts) X(recvtype) X(recvtypes)        \
    X(dest) X(tag) X(source) X(recvtag) X(root) X(inplace) X(partitions)                           \
    X(request) X(requests) X(status) X(flag) X(done) X(indices)                                    \
    X(text) X(mode) X(offset) X(function) X(ierror)

/* clang-format on */

#define X(name) GW_HANDLER_##name,
enum gw_mpi_handler { GW_HANDLER_plain, GW_HANDLER_pcontrol, GW_MPI_HANDLERS(X) };
#undef X

#define X(name) GW_ARG_##name,
enum gw_mpi_argument { GW_MPI_ARGUMENTS(X) GW_ARG_COUNT };
#undef X

enum gw_mpi_flag {
    GW_MPI_LARGE = 1 << 0,      /* counts are MPI_Count */
    GW_MPI_WIDE = 1 << 1,       /* the count is an MPI_Count in C; Fortran bindings disagree */
    GW_MPI_PERSISTENT = 1 << 2, /* makes a request for MPI_Start */
    GW_MPI_POLLS = 1 << 3,      /* a test, whose failures are folded */
    GW_MPI_NEIGHBORS = 1 << 4,  /* a collective over a topology */
    GW_MPI_REMOTE = 1 << 5,     /* concerns the target's side of a window */
    GW_MPI_SHARED = 1 << 6,     /* uses the shared file pointer */
    GW_MPI_TOGETHER = 1 << 7,   /* collective I/O */
};

struct gw_mpi_function {
    struct gw_region region;
    uint8_t handler;
    uint8_t code; /* the constant from record.h that the table gives */
    uint8_t flags;
    uint8_t place[GW_ARG_COUNT]; /* of each argument, from 1; 0 if the function lacks it */
};

enum gw_mpi_language {
    GW_MPI_C,
    GW_MPI_MPIF,  /* mpif.h and `use mpi` */
    GW_MPI_F08,   /* `use mpi_f08` */
    GW_MPI_F08TS, /* the same, with buffers passed as descriptors */
};

/* The array of arguments is padded to the first of these sizes that fits. */
enum { GW_MPI_FEW_WORDS = 6, GW_MPI_MORE_WORDS = 8, GW_MPI_MOST_WORDS = 14 };

struct gw_mpi_entry;
typedef int gw_mpi_runner(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller);

/* What lies behind one stub. Filled in at its first call. */
struct gw_mpi_entry {
    gw_mpi_runner *_Atomic run;
    gw_mpi_runner *_Atomic recorded; /* the same, unless `run` first asks whose call it is */
    void *_Atomic next;              /* where the call goes on to */
    const struct gw_mpi_function *function;
    uint8_t language, words;
    uint8_t first_index; /* what this binding calls the first of an array of requests */
    bool layered;        /* `next` is in a layer: a Fortran binding, a PMPI tool or MPI-IO */
};

struct gw_mpi_wrapper {
    gw_mpi_runner *run; /* NULL if the arguments can't be read */
    void *direct;       /* optional: faster code, for the stub to jump to */
};

/* What a plugin offers. `module` defines `symbol`, and `mpi` is the MPI beneath it. */
typedef struct gw_mpi_wrapper gw_mpi_adopter(struct gw_mpi_entry *entry, const char *symbol,
                                             const struct gw_module *module,
                                             const struct gw_module *mpi);

/* Kept in the probe, since a plugin's thread-local storage may not fit or may be slow. */
struct gw_mpi_thread {
    unsigned layered_calls;   /* open on this thread */
    int raised;               /* what an error handler was given during the current call, or 0 */
    uint64_t last_collective; /* when its latest blocking collective ended */
    struct {
        uint32_t comm, operation, root; /* `comm` is 0 if there is none */
    } refused;                          /* see collective.c */
};
extern GW_TLS struct gw_mpi_thread gw_mpi_thread GW_PLUGIN_API(mpi_thread);

/* A jump has reset the count, since most calls that it passes never return. */
GW_INLINE void gw_mpi_leave_layer(bool layered)
{
    if (layered && gw_mpi_thread.layered_calls)
        gw_mpi_thread.layered_calls--;
}

/* Whether the code at `caller`, which this thread is now running, is working for a layer. */
bool gw_mpi_is_layer(const void *caller) GW_PLUGIN_API(mpi_is_layer);

/* What a layer calls while it serves a call must not count as the program's. Calls from anywhere
 * else at that time are the program's, made in callbacks. */
GW_INLINE bool gw_mpi_is_reentry(const void *caller)
{
    return GW_UNLIKELY(gw_mpi_thread.layered_calls) && gw_mpi_is_layer(caller);
}

enum { GW_MPI_NAME_BYTES = 50, GW_MPI_TWIN_BYTES = GW_MPI_NAME_BYTES + 2 };

/* Writes a function's profiling name to `twin`, and returns that. */
static inline const char *gw_mpi_twin(char twin[GW_MPI_TWIN_BYTES], const char *name)
{
    *twin = *name == 'm' ? 'p' : 'P';
    memcpy(twin + 1, name, strlen(name) + 1);
    return twin;
}

/* ---- Passing a call on ---- */

GW_INLINE int gw_call_next(const void *next, unsigned words, const uintptr_t *a)
{
    typedef uintptr_t w;
    if (GW_LIKELY(words <= GW_MPI_FEW_WORDS))
        return ((int (*)(w, w, w, w, w, w))next)(a[0], a[1], a[2], a[3], a[4], a[5]);
    if (words <= GW_MPI_MORE_WORDS)
        return ((int (*)(w, w, w, w, w, w, w, w))next)(a[0], a[1], a[2], a[3], a[4], a[5], a[6],
                                                       a[7]);
    return ((int (*)(w, w, w, w, w, w, w, w, w, w, w, w, w, w))next)(
        a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13]);
}

GW_INLINE int gw_pass_on(const struct gw_mpi_entry *entry, unsigned words, const uintptr_t *args)
{
    return gw_call_next(atomic_load_explicit(&entry->next, memory_order_relaxed), words, args);
}

#endif
