/* request.c - the table of requests
 *
 * It is no wordmap, since requests share handles: its chains keep their order of arrival. */
#include "pmpi/request.h"

#include <stdlib.h>

#include "pmpi/memory.h"

enum {
    FIRST_BUCKETS = 512,
    CACHE_LINE = 64,
    LOOK_AHEAD = 12,     /* requests */
    BLOCK = 64,          /* the fewest requests allocated at a time */
    SEARCH_LIMIT = 64,   /* steps along a chain, to choose among requests that share a handle */
    SEARCH_MISSES = 4,   /* after which a call is taken to have copies of its handles */
    SHARED_LIMIT = 16384 /* programs get away with never waiting for those, so they can pile up */
};

#define NOW UINT64_MAX /* as an epoch */

static struct gw_request *first_buckets[FIRST_BUCKETS];
static struct gw_request **buckets = first_buckets; /* each the oldest of a circular list */
static size_t bucket_count = FIRST_BUCKETS, allocated, shared_count;
static struct gw_request *unused;
static uint64_t epoch = 1;
static size_t open_watches;
static struct gw_watch *spare_watches;
static struct gw_request nothing, *newest = &nothing;

/* Open MPI's Fortran handles are indices, which it translates one by one. This is our copy of that
 * table. It is whole while no request that C has made is in use. */
static gw_handle *c_handles;
static size_t c_handle_count, made_in_c;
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
    if (gw_handle_is_pointer(GW_Request))
        made_in_c -= request->fortran_handle < 0;
    request->handle = 0;
    request->next = unused;
    unused = request;
}

static GW_SLOW void add_block(void)
{
    size_t count = BLOCK + allocated / 4;
    struct gw_request *block = gw_allocate(count, sizeof *block);
    for (size_t i = count; block && i--;)
        recycle(&block[i]);
    if (block && (allocated += count) > bucket_count)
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
    /* A call that watches may have completed the latest of them, and has yet to find it. */
    for (struct gw_request *old = *bucket; open_watches;) {
        old = old->previous;
        if (old->handle == request->handle) {
            old->succeeded = epoch;
            if (is_exclusive(old) || is_exclusive(request))
                return;
        }
        if (old->handle == request->handle || old == *bucket)
            break;
    }
    for (struct gw_request *old; (old = oldest(*bucket, request->handle));) {
        bool stale = is_exclusive(old) || is_exclusive(request); /* it ended out of our sight */
        if (stale ? open_watches : shared_count < SHARED_LIMIT) {
            request->shared = true;
            shared_count++;
            return;
        }
        if (stale)
            gw_mpi_operation_lose(&old->operation);
        else
            gw_mpi_operation_complete(NULL, now, &old->operation, NULL);
        unlink_from(bucket, old);
        recycle(old);
    }
}

static GW_SLOW bool reach_c_handle(size_t index)
{
    gw_handle *grown = gw_allocate(2 * index + BLOCK, sizeof *grown);
    if (!grown)
        return false;
    if (c_handles)
        memcpy(grown, c_handles, c_handle_count * sizeof *grown);
    free(c_handles);
    c_handles = grown;
    c_handle_count = 2 * index + BLOCK;
    return true;
}

/* `place` has the request's handle, in the language that `fortran` says. */
GW_INLINE void note_language(struct gw_request *request, const void *place, bool fortran)
{
    if (!gw_handle_is_pointer(GW_Request))
        return;
    int index = fortran && !gw_mpi.threaded ? *(const int *)place : -1;
    if (index >= 0 && ((size_t)index < c_handle_count || reach_c_handle(index))) {
        c_handles[request->fortran_handle = index] = request->handle;
    } else {
        request->fortran_handle = -1;
        made_in_c++;
    }
}

void gw_request_add(const struct gw_mpi_call *call, struct gw_mpi_operation *operation)
{
    bool persistent = gw_flagged(call, GW_MPI_PERSISTENT);
    if (!persistent && !(operation->id | operation->receive_id))
        gw_mpi_operation_start(call, operation);
    gw_handle handle = gw_handle_at(call, GW_ARG_request, GW_Request, 0);
    if (GW_UNLIKELY(handle == GW_HANDLE(MPI_REQUEST_NULL) || !handle)) {
        gw_mpi_operation_complete(call->probe.thread, call->end, operation, NULL);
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
        request->born = epoch;
        request->succeeded = 0;
        request->persistent = persistent;
        request->shared = request->claimed = false;
        note_language(request, request->place, call->fortran);
        newest->follower = request;
        newest = request;
        request->operation = *operation;
        struct gw_request **bucket = bucket_of(handle);
        if (*bucket)
            share(call->end, bucket, request);
        link_last(bucket, request);
    }
    gw_unlock(held);
}

static bool held_handle_in(const struct gw_request *request, uint64_t when)
{
    return request->born <= when && (!request->succeeded || request->succeeded > when);
}

/* Of the requests with the handle of `found`, which is the oldest: the one that MPI stored at
 * `place`, or else the first that held the handle in the epoch `when`. */
static GW_SLOW struct gw_request *choose(struct gw_request *first, struct gw_request *found,
                                         const void *place, uint64_t when, int *misses)
{
    struct gw_request *request = found, *holder = NULL, *last = first->previous;
    int steps = *misses < SEARCH_MISSES || is_exclusive(found) ? SEARCH_LIMIT : 2;
    do {
        if (request->handle != found->handle || request->born > when)
            continue;
        bool held = held_handle_in(request, when);
        if (request->place == place && (held || request->shared))
            return request;
        holder = holder || !held ? holder : request;
    } while (--steps && (request = request->next) != first);
    ++*misses;
    if (last->handle == found->handle && held_handle_in(last, when) &&
        (last->place == place || (!holder && is_exclusive(last))))
        return last;
    return holder ? holder : found->born <= when ? found : NULL;
}

/* With the lock held. */
GW_INLINE struct gw_request *find(gw_handle handle, const void *place, uint64_t when, int *misses)
{
    struct gw_request **bucket = bucket_of(handle), *request = oldest(*bucket, handle);
    if (!request)
        return NULL;
    if (GW_UNLIKELY(request->succeeded || (when != NOW && request->born > when) ||
                    (request->place != place && !is_exclusive(request))))
        request = choose(*bucket, request, place, when, misses);
    return request;
}

struct gw_request *gw_requests_claim(const struct gw_mpi_call *call, int count)
{
    struct gw_request *claimed = NULL, *last = NULL;
    int misses = 0;
    pthread_mutex_t *held = gw_lock(&mutex);
    for (int i = 0; i < count; i++) {
        gw_handle handle = gw_handle_at(call, GW_ARG_requests, GW_Request, i);
        if (handle == GW_HANDLE(MPI_REQUEST_NULL))
            continue;
        struct gw_request *request =
            find(handle, gw_handle_place(call, GW_ARG_requests, GW_Request, i), NOW, &misses);
        if (!request)
            continue;
        unlink_from(bucket_of(handle), request);
        request->claimed = true;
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
    struct gw_request *first = *bucket_of(handle), *request = oldest(first, handle);
    if (request && request->succeeded)
        request = choose(first, request, NULL, NOW, &(int){0});
    if (request)
        request->operation.cancelling = true;
    gw_unlock(held);
    return request;
}

static void set_handle(struct gw_request *request, const struct gw_mpi_call *call, int index)
{
    request->handle = gw_handle_at(call, GW_ARG_requests, GW_Request, index);
    if (gw_handle_is_pointer(GW_Request))
        made_in_c -= request->fortran_handle < 0;
    note_language(request, gw_handle_place(call, GW_ARG_requests, GW_Request, index),
                  call->fortran);
}

void gw_request_rename(struct gw_request *request, const struct gw_mpi_call *call)
{
    pthread_mutex_t *held = gw_lock(&mutex);
    set_handle(request, call, request->index);
    gw_unlock(held);
}

void gw_requests_release(struct gw_request *claimed)
{
    pthread_mutex_t *held = gw_lock(&mutex);
    /* From the last to the first, each to the front of its chain, which keeps their order. */
    for (struct gw_request *request = claimed->previous, *before;; request = before) {
        before = request->previous;
        if (request->handle) {
            struct gw_request **bucket = bucket_of(request->handle);
            request->claimed = false;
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

void gw_requests_note_open(void)
{
    uint64_t count = 0;
    pthread_mutex_t *held = gw_lock(&mutex);
    for (size_t i = 0; i < bucket_count; i++)
        for (const struct gw_request *each = buckets[i]; each;
             each = each->next == buckets[i] ? NULL : each->next)
            count += each->operation.id || each->operation.receive_id;
    gw_unlock(held);
    if (count)
        GW_NOTE(REQUESTS_LEFT_OPEN, .count = count);
}

/* ---- Watching ---- */

static struct gw_watch *new_watch(size_t capacity)
{
    struct gw_watch *watch =
        gw_allocate(1, sizeof *watch + capacity * (sizeof(MPI_Request) + sizeof(MPI_Status)));
    if (watch) {
        watch->capacity = capacity;
        watch->handles = watch + 1;
        watch->statuses = (MPI_Status *)((MPI_Request *)watch->handles + capacity);
    }
    return watch;
}

GW_INLINE size_t handle_size(const struct gw_watch *watch)
{
    return watch->untranslated ? sizeof(int) : sizeof(MPI_Request);
}

GW_INLINE gw_handle watched(const struct gw_watch *watch, int index)
{
    if (!gw_handle_is_pointer(GW_Request) || !watch->untranslated)
        return GW_HANDLE(((const MPI_Request *)watch->handles)[index]);
    size_t own = ((const int *)watch->handles)[index];
    return !own ? GW_HANDLE(MPI_REQUEST_NULL) : own < c_handle_count ? c_handles[own] : 0;
}

/* Little changes between two calls on one array, and reading is cheaper than writing. */
static void update_copy(char *copy, const char *original, size_t size)
{
    enum { PIECE = 4096 };
    for (size_t at = 0; at < size; at += PIECE) {
        size_t length = size - at < PIECE ? size - at : PIECE;
        if (memcmp(copy + at, original + at, length))
            memcpy(copy + at, original + at, length);
    }
}

static GW_SLOW struct gw_watch *open_watch(size_t count, bool translates)
{
    pthread_mutex_t *held = gw_lock(&mutex);
    struct gw_watch *watch = spare_watches;
    if (watch)
        spare_watches = watch->next;
    if (!watch || watch->capacity < count) {
        free(watch);
        watch = new_watch(count + count / 2);
    }
    if (watch) {
        watch->epoch = epoch++;
        watch->misses = 0;
        watch->last = &nothing;
        watch->untranslated = translates && !gw_mpi.threaded && !made_in_c;
        open_watches++;
    }
    gw_unlock(held);
    return watch;
}

struct gw_watch *gw_watch_begin(const struct gw_mpi_call *call, int count)
{
    bool translates = call->fortran && gw_handle_is_pointer(GW_Request);
    const void *handles = gw_pointer(call, GW_ARG_requests);
    struct gw_watch *watch =
        handles && (!translates || gw_mpi.running) ? open_watch(count, translates) : NULL;
    if (watch && translates && !watch->untranslated) {
        gw_handle *copy = watch->handles, (*translate)(int) = gw_mpi.f2c[GW_Request];
        for (int i = 0; i < count; i++)
            copy[i] = translate(((const int *)handles)[i]);
    } else if (watch) {
        update_copy(watch->handles, handles, count * handle_size(watch));
    }
    return watch;
}

void gw_watch_lock(struct gw_watch *watch)
{
    watch->held = gw_lock(&mutex);
}

void gw_watch_unlock(struct gw_watch *watch)
{
    gw_unlock(watch->held);
}

struct gw_request *gw_watch_find(struct gw_watch *watch, const struct gw_mpi_call *call, int index)
{
    gw_handle handle = watched(watch, index);
    if (!handle || handle == GW_HANDLE(MPI_REQUEST_NULL))
        return NULL;
    const void *place = gw_handle_place(call, GW_ARG_requests, GW_Request, index);
    struct gw_request *request = watch->last->follower;
    if (GW_UNLIKELY(
            !request || request->handle != handle || request->claimed ||
            request->born > watch->epoch ||
            (request->shared ? request->place != place : !held_handle_in(request, watch->epoch)))) {
        request = find(handle, place, watch->epoch, &watch->misses);
        if (!request)
            return NULL;
        watch->last->follower = request;
    }
    /* The copy of the table is stale for a request that was made behind our back. */
    if (gw_handle_is_pointer(GW_Request) && watch->untranslated &&
        request->fortran_handle != ((const int *)watch->handles)[index])
        return NULL;
    /* Most of the time here goes in waiting for memory, and requests tend to be evenly spaced. */
    uintptr_t ahead =
        (uintptr_t)request + LOOK_AHEAD * ((uintptr_t)request - (uintptr_t)watch->last);
    for (size_t at = 0; at < sizeof *request; at += CACHE_LINE)
        __builtin_prefetch((const void *)(ahead + at), 1);
    return watch->last = request;
}

void gw_watch_forget(struct gw_request *request)
{
    unlink_from(bucket_of(request->handle), request);
    recycle(request);
}

void gw_watch_rename(struct gw_request *request, const struct gw_mpi_call *call, int index)
{
    unlink_from(bucket_of(request->handle), request);
    set_handle(request, call, index);
    link_last(bucket_of(request->handle), request);
}

bool gw_watch_differs(const struct gw_watch *watch, const struct gw_mpi_call *call, int index)
{
    if (watch->untranslated)
        return ((const int *)watch->handles)[index] !=
               ((const int *)gw_pointer(call, GW_ARG_requests))[index];
    return watched(watch, index) != gw_handle_at(call, GW_ARG_requests, GW_Request, index);
}

int gw_watch_lone(const struct gw_watch *watch, int count)
{
    enum { STRIDE = 64 };
    const char *handles = watch->handles;
    size_t size = handle_size(watch);
    int lone = -1;
    /* From the end, where programs that complete their requests in order have the last ones. */
    for (int i = count; i--;) {
        bool null = watched(watch, i) == GW_HANDLE(MPI_REQUEST_NULL);
        if (!null && lone >= 0)
            return -1;
        if (!null)
            lone = i;
        else if (i && i % STRIDE == 0 &&
                 !memcmp(handles + (i - STRIDE) * size, handles + (i - STRIDE + 1) * size,
                         STRIDE * size))
            i -= STRIDE - 1;
    }
    return lone;
}

void gw_watch_end(struct gw_watch *watch)
{
    pthread_mutex_t *held = gw_lock(&mutex);
    open_watches--;
    watch->next = spare_watches;
    spare_watches = watch;
    gw_unlock(held);
}
