/* library.h - the MPI that the process has loaded
 *
 * A plugin links no MPI, which may have come through dlopen(RTLD_LOCAL), so it finds functions and
 * predefined objects by name. It calls only local queries, and only on handles that MPI has just
 * accepted, so that it never raises an error of its own. */
#ifndef GW_PMPI_LIBRARY_H
#define GW_PMPI_LIBRARY_H

/* The queries that end in _x are deprecated, but their successors are not in every MPI of an ABI.
 */
#define OMPI_WANT_MPI_INTERFACE_WARNING 0

#include <mpi.h>
#include <pthread.h>

#include "pmpi/entry.h"

#pragma GCC visibility push(hidden)

/* clang-format off */
#define GW_QUERIES(X)                                                                              \
    X(Initialized) X(Finalized) X(Query_thread) X(Get_library_version) X(Error_class)              \
    X(Comm_rank) X(Comm_size) X(Comm_test_inter) X(Comm_remote_size) X(Comm_get_name)              \
    X(Comm_get_parent) X(Comm_group) X(Comm_remote_group)                                          \
    X(Group_rank) X(Group_size) X(Group_translate_ranks) X(Group_free)                             \
    X(Topo_test) X(Cartdim_get) X(Cart_shift) X(Graph_neighbors_count)                             \
    X(Dist_graph_neighbors_count)                                                                  \
    X(Type_size_x) X(Get_elements_x) X(Test_cancelled) X(Request_get_status)                       \
    X(Type_get_envelope) X(Grequest_start) X(Grequest_complete) X(Win_get_name)

/* An MPI can be built without these. */
#define GW_FILE_QUERIES(X) X(File_get_position) X(File_get_byte_offset)

#define GW_HANDLE_KINDS(X)                                                                         \
    X(Comm) X(Type) X(Request) X(Message) X(Win) X(Group) X(Op) X(Session) X(File)

#ifdef OPEN_MPI
#define GW_OBJECTS(X)                                                                              \
    X(ompi_mpi_comm_world) X(ompi_mpi_comm_self) X(ompi_mpi_comm_null) X(ompi_mpi_group_null)      \
    X(ompi_request_null) X(ompi_mpi_integer)                                                       \
    X(ompi_mpi_op_no_op) X(ompi_mpi_op_replace)
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, object) ((type)gw_mpi.object)
#define GW_HIDES_ERRORS false
#else
#define GW_OBJECTS(X)
#define GW_HIDES_ERRORS true /* see errhandler.c */
#endif
/* clang-format on */

#define X(name) GW_##name,
enum gw_handle_kind { GW_HANDLE_KINDS(X) GW_HANDLE_KIND_COUNT };
#undef X

#define GW_SLOW __attribute__((noinline))

/* Any handle, as a number. Those that are integers in the ABI are not sign-extended. */
typedef uintptr_t gw_handle;
#define GW_HANDLE(handle)                                                                          \
    (sizeof(handle) == sizeof(gw_handle) ? (gw_handle)(handle) : (uint32_t)(gw_handle)(handle))

struct gw_mpi_library {
    struct gw_module module;
    atomic_bool running;  /* initialised, or in a session */
    atomic_bool threaded; /* threads may call MPI at once */
    bool is_open_mpi;     /* with its own ABI or the standard one */
    bool has_draft_abi;   /* it follows a draft of the standard one, as Intel MPI 2021.17 does */
#define X(name) __typeof__(PMPI_##name) *name;
    GW_QUERIES(X)
    GW_FILE_QUERIES(X)
#undef X
#define X(name) void *name;
    GW_OBJECTS(X)
#undef X
    /* Older headers of an ABI lack sessions, whose handles are like those of communicators. */
    int (*Group_from_session_pset)(MPI_Comm session, const char *name, MPI_Group *group);
    int (*Type_get_envelope_c)(MPI_Datatype type, MPI_Count *, MPI_Count *, MPI_Count *,
                               MPI_Count *, int *combiner);
    gw_handle (*f2c[GW_HANDLE_KIND_COUNT])(int handle);
};
extern struct gw_mpi_library gw_mpi;

/* Fills in gw_mpi. Returns false, with a note, if the library lacks something that is needed. */
bool gw_mpi_open(const struct gw_module *mpi);

/* The address that MPI itself uses for a variable, which the program may hold; NULL if none. */
void *gw_mpi_variable(const char *name);

/* How far a call or a request got that ended with an error code. */
enum gw_failure {
    GW_FAILED_UNSTARTED, /* an argument that all members of a collective share was wrong */
    GW_FAILED_ARGUMENT,  /* another argument was */
    GW_FAILED_PENDING,   /* it goes on */
    GW_FAILED_IN_STATUS, /* each request's status tells */
    GW_FAILED_TRUNCATED, /* it has taken a message, which did not fit */
    GW_FAILED_UNDER_WAY,
};
enum gw_failure gw_failure_of(int error);

GW_INLINE bool gw_handle_is_pointer(enum gw_handle_kind kind)
{
    return kind == GW_File || sizeof(MPI_Comm) == sizeof(gw_handle);
}

/* Recent types: each is a handle above 16 bits of size, which are 0 unless the type is predefined.
 * Only those keep their size, as the others' handles are used again. */
enum { GW_TYPE_SLOT_BITS = 6 };
extern _Atomic uint64_t gw_recent_types[1 << GW_TYPE_SLOT_BITS];

uint64_t gw_type_size(gw_handle type, _Atomic uint64_t *slot);

GW_INLINE uint64_t gw_type_bytes(gw_handle type, int64_t count)
{
    if (count <= 0) /* with no elements, the type need not be valid */
        return 0;
    _Atomic uint64_t *slot = &gw_recent_types[gw_scatter(type) >> (64 - GW_TYPE_SLOT_BITS)];
    uint64_t recent = atomic_load_explicit(slot, memory_order_relaxed), size = (uint16_t)recent;
    return count * (GW_LIKELY(recent >> 16 == type && size) ? size : gw_type_size(type, slot));
}

GW_INLINE uint64_t gw_status_bytes(const MPI_Status *status)
{
#ifdef OPEN_MPI
    return status->_ucount;
#else /* the MPIs of the other ABIs need not encode it alike */
    MPI_Count bytes = 0;
    gw_mpi.Get_elements_x(status, MPI_BYTE, &bytes);
    return bytes > 0 ? bytes : 0;
#endif
}

/* Locks only if MPI lets threads in at once. Returns what to pass to gw_unlock(). No lock is ever
 * held across a call of the program's. */
GW_INLINE pthread_mutex_t *gw_lock(pthread_mutex_t *mutex)
{
    if (GW_LIKELY(!atomic_load_explicit(&gw_mpi.threaded, memory_order_relaxed)))
        return NULL;
    pthread_mutex_lock(mutex);
    return mutex;
}

GW_INLINE void gw_unlock(pthread_mutex_t *held)
{
    if (GW_UNLIKELY(held))
        pthread_mutex_unlock(held);
}

#pragma GCC visibility pop

#endif
