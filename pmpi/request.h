/* request.h - operations in progress, by the handles that the program holds for them
 *
 * A handle is not unique: MPIs give one shared handle to every operation that completed at once.
 * Nor does it outlive its completion, when another thread may get it straight away. So a call that
 * may complete requests first claims them, and afterwards puts back those that are left.
 *
 * That is too slow for a call that completes a few of many. It watches them instead: it copies
 * their handles, and afterwards finds what each completed one stood for when the watch began. */
#ifndef GW_PMPI_REQUEST_H
#define GW_PMPI_REQUEST_H

#include "pmpi/operation.h"

#pragma GCC visibility push(hidden)

struct gw_request {
    struct gw_request *next, *previous;
    gw_handle handle;
    const void *place; /* where MPI stored the handle */
    /* The epochs in which it got its handle, and in which another got the same; or 0. */
    uint64_t born, succeeded;
    int index;          /* in the array of the call that has claimed it */
    int fortran_handle; /* if that differs from C's, and Fortran has made it; else -1 */
    bool persistent, shared, claimed;
    struct gw_request *follower; /* a guess at the next in the program's array */
    struct gw_mpi_operation operation;
};

/* Keeps an operation under the request that a successful call has returned, and starts it unless
 * it is persistent or has been started. */
void gw_request_add(const struct gw_mpi_call *call, struct gw_mpi_operation *operation);

/* Claims what is known of the first `count` of the call's `requests`. Returns a list in their
 * order, linked by `next`. */
struct gw_request *gw_requests_claim(const struct gw_mpi_call *call, int count);

/* Returns false if no such request is known, or a call has claimed it. */
bool gw_request_mark_cancelling(gw_handle handle);

/* Gives a claimed request the handle that is now at its index. */
void gw_request_rename(struct gw_request *request, const struct gw_mpi_call *call);

/* Ends a claim. Requests whose handle has been set to 0 are forgotten. */
void gw_requests_release(struct gw_request *claimed);

/* Says in the summary if the program is leaving requests open. */
void gw_requests_note_open(void);

/* ---- Watching ---- */

struct gw_watch {
    MPI_Status *statuses; /* room for as many as there are requests */
    /* The rest is private. */
    uint64_t epoch; /* each watch ends one */
    void *handles;
    bool untranslated; /* they are Fortran's, and C's differ */
    size_t capacity;
    int misses;
    struct gw_request *last; /* that was found */
    pthread_mutex_t *held;
    struct gw_watch *next;
};

/* Watches the first `count` of the call's `requests`. NULL if memory has run out. */
struct gw_watch *gw_watch_begin(const struct gw_mpi_call *call, int count);
void gw_watch_end(struct gw_watch *watch);

/* The index of the only handle that is not null; -1 if there are more or none. */
int gw_watch_lone(const struct gw_watch *watch, int count);

/* Whether the call has changed the handle at `index`. */
bool gw_watch_differs(const struct gw_watch *watch, const struct gw_mpi_call *call, int index);

/* Between these, requests may be found and changed, and no call may be passed on. */
void gw_watch_lock(struct gw_watch *watch);
void gw_watch_unlock(struct gw_watch *watch);

/* The request that was at `index` when the watch began, or NULL. */
struct gw_request *gw_watch_find(struct gw_watch *watch, const struct gw_mpi_call *call, int index);

/* For one that was found: forgets it, or gives it the handle that is now at `index`. */
void gw_watch_forget(struct gw_request *request);
void gw_watch_rename(struct gw_request *request, const struct gw_mpi_call *call, int index);

#pragma GCC visibility pop

#endif
