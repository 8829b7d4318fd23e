/* activity.c - the buffers that CUPTI fills with kernels, copies and fills
 *
 * CUPTI keeps a buffer until all of its operations have ended, which one kernel that hangs would
 * put off for ever. So the collector also reads the finished start of each buffer that is out, and
 * posts the rest on the board, in case the process is killed. Only a flush brings times in. */
#include <limits.h>
#include <stdlib.h>

#include "cuda/guest.h"
#include "cuda/records.h"

/* A new buffer delays a launch, and each thread that launches holds one until the next flush. */
enum { BUFFER_BYTES = 256 << 10, NEW_BUFFER_NS = 15000, SPARES = 4 };

/* The program's threads spend at most one part in this of the time on collecting, beyond a first
 * allowance. A flush takes about 30 us, so one that waits more often leaves most to the collector.
 */
enum { CATCH_UP_SHARE = 100 };
#define CATCH_UP_ALLOWANCE_NS (4 * GW_NS_PER_MS)
#define CATCH_UP_PATIENCE_NS (20 * GW_NS_PER_MS) /* for another thread's flush */

enum {
    LEAST_RECORD = 64, /* bytes */
    MOST_RECORD = 1024,
    MOST_POSTED = 1 << 14,
    EAGER_POSTS = 32, /* operations that their own calls post, after each collection */
    MOST_OUT = 64,    /* more buffers are held up by a long kernel, and a flush only adds one */
};

static struct kind {
    CUpti_ActivityKind kind;
    uint32_t domain;
    size_t bytes; /* of a record: each release has its own; 0 if it is unknown */
} kinds[] = {{CUPTI_ACTIVITY_KIND_MEMCPY, GW_DOMAIN_COPY, 0},
             {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, GW_DOMAIN_KERNEL, 0},
             {CUPTI_ACTIVITY_KIND_MEMCPY2, GW_DOMAIN_COPY, 0},
             {CUPTI_ACTIVITY_KIND_MEMSET, GW_DOMAIN_COPY, 0}};
enum { COPY, KERNEL, KINDS = sizeof kinds / sizeof *kinds };

struct buffer {
    struct buffer *_Atomic next, *_Atomic *link;
    CUpti_Activity *taken; /* the last record that has been read */
    size_t looked_at;      /* the bytes whose records have been posted or read */
    struct gw_board_slot *posted[BUFFER_BYTES / LEAST_RECORD]; /* by a record's place */
    _Alignas(8) uint8_t bytes[BUFFER_BYTES];
};

/* A launch must not wait while records are read, so the lists have a lock of their own. */
static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER, lists = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t flushing = PTHREAD_MUTEX_INITIALIZER; /* taken before those */
static struct buffer *_Atomic out, *spares;
static unsigned spare_count, posted_count;
static _Atomic int out_count, eager_posts = EAGER_POSTS;
static _Atomic bool finished; /* the driver may be going down */

static __thread uintptr_t next_record; /* as far as can be told */

bool gw_activity_uses(CUpti_ActivityKind kind)
{
    for (size_t i = 0; i < KINDS; i++)
        if (kinds[i].kind == kind)
            return gw_domains() & kinds[i].domain;
    return false;
}

bool gw_activity_has_buffers(void)
{
    return out;
}

/* The reader's processor cleared the buffer, and CUPTI would wait for each line. */
void gw_activity_expect(bool is_kernel)
{
    for (uintptr_t line = 0; line < 5; line++)
        gw_prefetch_to_write((const void *)(next_record + 64 * line));
    next_record += kinds[is_kernel ? KERNEL : COPY].bytes;
    if (GW_UNLIKELY(gw_guest_kinds_on))
        gw_guest_borrow();
}

static uint64_t CUPTIAPI now(void)
{
    return gw_now();
}

static void CUPTIAPI lend(uint8_t **bytes, size_t *size, size_t *most_records)
{
    pthread_mutex_lock(&lists);
    struct buffer *buffer = spares ? spares : calloc(1, sizeof *buffer);
    if (spares) {
        spares = spares->next;
        spare_count--;
    }
    if (buffer) {
        buffer->next = out;
        if (out)
            out->link = &buffer->next;
        buffer->link = &out;
        out = buffer;
        out_count++;
    }
    pthread_mutex_unlock(&lists);
    *bytes = buffer ? buffer->bytes : NULL;
    *size = buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
    next_record = (uintptr_t)*bytes + kinds[KERNEL].bytes;
    if (gw_cuda_running)
        gw_guest_borrow();
}

static void read_records(struct buffer *buffer, size_t size, bool returned)
{
    CUpti_Activity *record = buffer->taken;
    while (!GW_CUPTI(ActivityGetNextRecord, buffer->bytes, size, &record) &&
           (returned || gw_operation_has_ended(record))) {
        size_t place = (uint8_t *)record - buffer->bytes;
        struct gw_board_slot **posted = &buffer->posted[place / LEAST_RECORD];
        gw_operation_take(record, *posted);
        if (*posted) {
            gw_board_give_back(*posted);
            *posted = NULL;
            posted_count--;
        }
        buffer->taken = record;
    }
}

static size_t size_of(const CUpti_Activity *record)
{
    for (const struct kind *kind = kinds; kind < kinds + KINDS; kind++)
        if (kind->kind == gw_kind_of(record))
            return kind->bytes;
    return 0;
}

/* Looks at up to `most` records, and returns how many. */
static int post_records(struct buffer *buffer, int most)
{
    const uint8_t *taken = (const uint8_t *)buffer->taken;
    if (taken && !size_of(buffer->taken))
        return 0;
    size_t unread = taken ? taken - buffer->bytes + size_of(buffer->taken) : 0,
           at = buffer->looked_at;
    int count = 0;
    /* The first is always posted, since it may be the one that is running. */
    for (at = at > unread ? at : unread;
         count < most && (posted_count < MOST_POSTED || at == unread); count++) {
        const CUpti_Activity *record = (const void *)(buffer->bytes + at);
        size_t size = at + LEAST_RECORD <= BUFFER_BYTES ? size_of(record) : 0;
        if (!size || at + size > BUFFER_BYTES ||
            !gw_operation_post(record, &buffer->posted[at / LEAST_RECORD]))
            break;
        posted_count += buffer->posted[at / LEAST_RECORD] != NULL;
        at += size;
    }
    buffer->looked_at = at;
    return count;
}

static void CUPTIAPI take_back(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
                               size_t filled)
{
    (void)size;
    if (!bytes || !gw_cuda_running)
        return;
    struct buffer *buffer = (struct buffer *)(bytes - offsetof(struct buffer, bytes));
    bool before = gw_cuda_inside;
    size_t dropped = 0;
    gw_cuda_inside = true;
    if (!GW_CUPTI(ActivityGetNumDroppedRecords, context, stream, &dropped) && dropped)
        GW_NOTE(CUPTI_DROPPED, .count = dropped);
    gw_guest_take(bytes, filled, dropped);
    pthread_mutex_lock(&reading);
    read_records(buffer, filled, true);
    memset(bytes, 0, filled);
    buffer->taken = NULL;
    buffer->looked_at = 0;
    pthread_mutex_lock(&lists);
    *buffer->link = buffer->next;
    if (buffer->next)
        buffer->next->link = buffer->link;
    out_count--;
    if (spare_count < SPARES) {
        buffer->next = spares;
        spares = buffer;
        spare_count++;
        buffer = NULL;
    }
    pthread_mutex_unlock(&lists);
    pthread_mutex_unlock(&reading);
    free(buffer);
    gw_cuda_inside = before;
}

/* No buffer leaves the list while `reading` is held, and new ones go ahead of `first`. */
static bool read_buffers(void)
{
    struct buffer *first = out;
    for (struct buffer *buffer = first; buffer; buffer = buffer->next) {
        read_records(buffer, BUFFER_BYTES, false);
        post_records(buffer, INT_MAX);
    }
    return first;
}

/* Its release notes say that a flush can crash this one, so it gets only the one at exit. */
static bool flush_is_unsafe(void)
{
    return gw_cupti_version == GW_CUPTI_13_0;
}

static bool collect(enum gw_collect how)
{
    if (how == GW_COLLECT_ALL || !flush_is_unsafe())
        GW_CUPTI(ActivityFlushAll, how == GW_COLLECT_ALL ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    pthread_mutex_lock(&reading);
    bool in_flight = read_buffers();
    pthread_mutex_unlock(&reading);
    eager_posts = EAGER_POSTS;
    return in_flight;
}

bool gw_activity_collect(enum gw_collect how)
{
    if (how == GW_COLLECT_ALL)
        finished = true;
    pthread_mutex_lock(&flushing);
    bool in_flight = collect(how);
    pthread_mutex_unlock(&flushing);
    if (how == GW_COLLECT_ALL && gw_domains() & GW_DOMAIN_KERNEL && !gw_turns_have_begun &&
        gw_origins_lack_kernel())
        GW_NOTE(CUPTI_GAVE_NO_RECORD);
    return in_flight;
}

CUptiResult gw_activity_flush(uint32_t flags)
{
    pthread_mutex_lock(&flushing);
    uint64_t before = gw_operations_untimed;
    CUptiResult result = GW_CUPTI(ActivityFlushAll, flags);
    uint64_t untimed = gw_operations_untimed - before;
    pthread_mutex_unlock(&flushing);
    if (untimed)
        GW_NOTE(CUPTI_FLUSHED_EARLY, .count = untimed);
    return result;
}

void gw_activity_issued(void)
{
    if (atomic_load_explicit(&eager_posts, memory_order_relaxed) <= 0 || finished ||
        out_count > MOST_OUT || pthread_mutex_trylock(&reading))
        return;
    for (struct buffer *buffer = out; buffer; buffer = buffer->next)
        eager_posts -= post_records(buffer, eager_posts);
    pthread_mutex_unlock(&reading);
}

void gw_activity_catch_up(void)
{
    static _Atomic int64_t earned_at; /* when the time spent so far will have been the share */
    if (!out || out_count > MOST_OUT || finished || flush_is_unsafe())
        return;
    int64_t start = gw_clock_ns(CLOCK_MONOTONIC);
    if (earned_at > start + CATCH_UP_ALLOWANCE_NS * CATCH_UP_SHARE)
        return;
    int64_t limit = gw_clock_ns(CLOCK_REALTIME) + CATCH_UP_PATIENCE_NS;
    struct timespec deadline = {limit / GW_NS_PER_S, limit % GW_NS_PER_S};
    if (!pthread_mutex_timedlock(&flushing, &deadline)) {
        collect(GW_COLLECT_ENDED);
        pthread_mutex_unlock(&flushing);
    }
    int64_t spent = gw_clock_ns(CLOCK_MONOTONIC) - start + NEW_BUFFER_NS, before = earned_at;
    earned_at = (before > start ? before : start) + spent * CATCH_UP_SHARE;
}

/* CUPTI tells a record's size only by stepping over it, to another that has a valid kind. */
static size_t measure(CUpti_ActivityKind kind)
{
    uint64_t words[MOST_RECORD / 4];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        words[i] = kind;
    CUpti_Activity *record = (CUpti_Activity *)words;
    if (GW_CUPTI(ActivityGetNextRecord, (uint8_t *)words, sizeof words, &record))
        return 0;
    size_t bytes = (uintptr_t)record - (uintptr_t)words;
    return bytes >= LEAST_RECORD && bytes <= MOST_RECORD ? bytes : 0;
}

CUptiResult gw_activity_start(void)
{
    for (struct kind *kind = kinds; kind < kinds + KINDS; kind++)
        kind->bytes = measure(kind->kind);
    if (flush_is_unsafe())
        GW_NOTE(CUPTI_UNSAFE_TO_FLUSH);
    GW_CUPTI(ActivitySetAttribute, CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER,
             &(size_t){sizeof(uint8_t)}, &(uint8_t){1});
    /* CUPTI then puts the GPU's times on the probe's own clock. */
    CUptiResult result = GW_CUPTI(ActivityRegisterTimestampCallback, now);
    if (!result)
        result = GW_CUPTI(ActivityRegisterCallbacks, lend, take_back);
    for (size_t i = 0; i < KINDS && !result; i++)
        if (gw_domains() & kinds[i].domain)
            result = GW_CUPTI(ActivityEnable, kinds[i].kind);
    return result;
}

void gw_activity_stop(void)
{
    for (size_t i = 0; i < KINDS; i++)
        if (gw_domains() & kinds[i].domain)
            GW_CUPTI(ActivityDisable, kinds[i].kind);
}
