/* request.c - the table of requests
 *
 * It is no wordmap, since requests share handles: its chains keep their order of arrival. */
#include "pmpi/request.h"

#include <stdlib.h>

#include "pmpi/memory.h"

enum {
    FIRST_BUCKETS = 512,
    BLOCK = 64,          /* requests allocated at a time */
    SEARCH_LIMIT = 64,   /* steps along a chain, to choose among requests that share a handle */
    SHARED_LIMIT = 16384 /* programs get away with never waiting for those, so they can pile up */
};

static struct gw_request *first_buckets[FIRST_BUCKETS];
static struct gw_request **buckets = first_buckets; /* each the oldest of a circular list */
static size_t bucket_count = FIRST_BUCKETS, allocated, shared_count;
static struct gw_request *unused;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

GW_INLINE struct gw_request **bucket_of(gw_handle handle)
{
    return &buckets[gw_wordmap_home(handle, bucket_count)];
}

GW_INLINE void link_last(struct gw_request **bucket, struct gw_request *request)
{
    struct gw_request *first = *bucket;
    if (!first) {
        *bucket = request->next = request->previous = request;
        return;
    }
    request->next = first;
    request->previous = first->previous;
    first->previous->next = request;
    first->previous = request;
}

GW_INLINE void unlink_from(struct gw_request **bucket, struct gw_request *request)
{
    request->previous->next = request->next;
    request->next->previous = request->previous;
    if (*bucket == request)
        *bucket = request->next == request ? NULL : request->next;
}

GW_INLINE struct gw_request *oldest(struct gw_request *first, gw_handle handle)
{
    struct gw_request *request = first;
    while (request && request->handle != handle)
        request = request->next == first ? NULL : request->next;
    return request;
}

static void add_buckets(void)
{
    struct gw_request **old = buckets, **grown = gw_allocate(2 * bucket_count, sizeof *grown);
    if (!grown)
        return;
    buckets = grown;
    bucket_count *= 2;
    for (size_t i = 0; i < bucket_count / 2; i++)
        for (struct gw_request *request; (request = old[i]);) {
            unlink_from(&old[i], request);
            link_last(bucket_of(request->handle), request);
        }
    if (old != first_buckets)
        free(old);
}

GW_INLINE void recycle(struct gw_request *request)
{
    shared_count -= request->shared;
    request->next = unused;
    unused = request;
}

static GW_SLOW void add_block(void)
{
    struct gw_request *block = gw_allocate(BLOCK, sizeof *block);
    for (int i = 0; block && i < BLOCK; i++)
        recycle(&block[i]);
    if (block && (allocated += BLOCK) > bucket_count)
        add_buckets();
}

/* Whether it needs a status or a state of its own, so that no other can have its handle. */
static bool is_exclusive(const struct gw_request *request)
{
    return request->persistent || request->operation.receives;
}

/* MPI has given `request` a handle that older ones have. */
static GW_SLOW void share(uint64_t now, struct gw_request **bucket, struct gw_request *request)
{
    for (struct gw_request *old; (old = oldest(*bucket, request->handle));) {
        bool stale = is_exclusive(old) || is_exclusive(request); /* it ended out of our sight */
        if (!stale && shared_count < SHARED_LIMIT) {
            request->shared = true;
            shared_count++;
            return;
        }
        if (stale)
            gw_mpi_operation_lose(&old->operation);
        else
            gw_mpi_operation_complete(now, &old->operation, NULL);
        unlink_from(bucket, old);
        recycle(old);
    }
}

void gw_request_add(const struct gw_mpi_call *call, struct gw_mpi_operation *operation)
{
    bool persistent = gw_flagged(call, GW_MPI_PERSISTENT);
    if (!persistent && !(operation->id | operation->receive_id))
        gw_mpi_operation_start(call, operation);
    gw_handle handle = gw_handle_at(call, GW_ARG_request, GW_Request, 0);
    if (GW_UNLIKELY(handle == GW_HANDLE(MPI_REQUEST_NULL) || !handle)) {
        gw_mpi_operation_complete(call->end, operation, NULL);
        return;
    }

    pthread_mutex_t *held = gw_lock(&mutex);
    if (GW_UNLIKELY(!unused))
        add_block();
    struct gw_request *request = unused;
    if (GW_LIKELY(request)) {
        unused = request->next;
        request->handle = handle;
        request->place = gw_pointer(call, GW_ARG_request);
        request->persistent = persistent;
        request->shared = false;
        request->operation = *operation;
        struct gw_request **bucket = bucket_of(handle);
        if (*bucket)
            share(call->end, bucket, request);
        link_last(bucket, request);
    }
    gw_unlock(held);
}

/* Of the requests with one handle, the one that MPI stored at `place`, or else the oldest. */
static GW_SLOW struct gw_request *choose(struct gw_request *first, struct gw_request *found,
                                         const void *place)
{
    struct gw_request *request = found;
    for (int i = 0; i < SEARCH_LIMIT && (request = request->next) != first; i++)
        if (request->handle == found->handle && request->place == place)
            return request;
    request = first->previous;
    return request->handle == found->handle && request->place == place ? request : found;
}

struct gw_request *gw_requests_claim(const struct gw_mpi_call *call, int count)
{
    struct gw_request *claimed = NULL, *last = NULL;
    pthread_mutex_t *held = gw_lock(&mutex);
    for (int i = 0; i < count; i++) {
        gw_handle handle = gw_handle_at(call, GW_ARG_requests, GW_Request, i);
        struct gw_request **bucket = bucket_of(handle), *request = oldest(*bucket, handle);
        if (!request)
            continue;
        const void *place = gw_handle_place(call, GW_ARG_requests, GW_Request, i);
        if (GW_UNLIKELY(request->place != place) && !is_exclusive(request))
            request = choose(*bucket, request, place);
        unlink_from(bucket, request);
        request->index = i;
        request->next = NULL;
        request->previous = last;
        *(last ? &last->next : &claimed) = request;
        last = request;
    }
    gw_unlock(held);
    if (claimed)
        claimed->previous = last;
    return claimed;
}

bool gw_request_mark_cancelling(gw_handle handle)
{
    pthread_mutex_t *held = gw_lock(&mutex);
    struct gw_request *request = oldest(*bucket_of(handle), handle);
    if (request)
        request->operation.cancelling = true;
    gw_unlock(held);
    return request;
}

void gw_requests_release(struct gw_request *claimed)
{
    pthread_mutex_t *held = gw_lock(&mutex);
    /* From the last to the first, each to the front of its chain, which keeps their order. */
    for (struct gw_request *request = claimed->previous, *before;; request = before) {
        before = request->previous;
        if (request->handle) {
            struct gw_request **bucket = bucket_of(request->handle);
            link_last(bucket, request);
            *bucket = request;
        } else {
            recycle(request);
        }
        if (request == claimed)
            break;
    }
    gw_unlock(held);
}
