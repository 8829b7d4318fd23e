/* watch.c - the copies and fills that HIP does with the CPU, where no call stands for each
 *
 * HIP does them all with memcpy(): a plain copy at once, a strided one row by row, and a fill
 * element by element. From the first transfer on, HIP's calls of memcpy() come here. One that
 * has the first addresses of an announced transfer starts a run, and later ones within its span add
 * to it. Sizes and times are thus what was seen, and staging, which has one address of HIP's own,
 * is not taken for a second copy. Of a transfer that a call stands for, only the start is noted. */
#include "rocm/plugin.h"

#include <errno.h>
#include <stdlib.h>

#include "probe/module.h"
#include "rocm/announced.h"

enum { LARGEST_ELEMENT = 8, CACHE_LINE = 64, PATTERN_BITS = 8 };

/* A thread's transfer in pieces. It ends at the largest size announced for its start. A smaller
 * one ends when the thread starts another, and meanwhile any thread that collects may write it. */
struct run {
    struct run *next;
    struct gw_origin origin;
    uint64_t to, from; /* `from` is 0 for a fill */
    uint64_t pattern;  /* where a fill's element is */
    struct gw_announced most;
    uint64_t last;               /* where the last piece went */
    _Atomic uint64_t bytes, end; /* so far */
    uint64_t written, start;     /* the bytes already recorded, and when the rest began */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct run *_Atomic runs;
static GW_TLS struct run *own;
static pthread_key_t exit_key;

/* Where the elements of recent fills are, until HIP writes another fill's there. */
static _Atomic uint64_t *pattern_slot(uint64_t address)
{
    static _Atomic uint64_t slots[1 << PATTERN_BITS];
    return &slots[gw_scatter(address) >> (64 - PATTERN_BITS)];
}

/* ---- With the lock held ---- */

static bool is_whole(const struct run *run, uint64_t bytes)
{
    return gw_announced_exactly(&(struct gw_transfer){run->to, run->from, bytes});
}

/* Only one address tells a fill, so its size must be an announced one as well. */
static void write_run(struct run *run, bool is_over)
{
    uint64_t bytes = atomic_load_explicit(&run->bytes, memory_order_acquire), end = run->end;
    if (bytes == run->written || !((is_over && run->from) || is_whole(run, bytes)))
        return;
    gw_copy_by_cpu(&run->origin, &(struct gw_transfer){run->to, run->from, bytes - run->written},
                   run->start, end);
    run->written = bytes;
    run->start = end;
}

static void close_run(void)
{
    if (!own)
        return;
    write_run(own, true);
    if (runs == own)
        runs = own->next;
    for (struct run *run = runs; run; run = run->next)
        if (run->next == own)
            run->next = own->next;
    free(own);
    own = NULL;
}

static void note_no_memory(void)
{
    GW_NOTE_ONCE(CPU_COPIES_NO_MEMORY);
}

static void open_run(uint64_t to, uint64_t from, bool fills, struct gw_announced most)
{
    if (!(own = malloc(sizeof *own))) {
        note_no_memory();
        return;
    }
    *own = (struct run){runs, gw_origin_now(), to, fills ? 0 : from, from, most, .start = gw_now()};
    if (fills)
        *pattern_slot(from) = from;
    runs = own;
    pthread_setspecific(exit_key, own);
}

/* ---- HIP's memcpy() ---- */

static void end_run(void *unused)
{
    (void)unused;
    if (!gw_gpu.backend)
        return;
    int saved = errno;
    pthread_mutex_lock(&lock);
    close_run();
    pthread_mutex_unlock(&lock);
    errno = saved;
}

/* The clock takes longer to read than an element to fill, so a fill reads it once for each line. */
static bool starts_line(const void *to, size_t size)
{
    return (uintptr_t)to % CACHE_LINE < size;
}

static bool is_own_pattern(const struct run *run, uint64_t from)
{
    return !run->from && from == run->pattern && *pattern_slot(from) == from;
}

static void *add_piece(struct run *run, void *to, const void *from, size_t size)
{
    memcpy(to, from, size);
    uint64_t before = atomic_load_explicit(&run->bytes, memory_order_relaxed);
    bool is_last = before + size >= run->most.bytes;
    if (run->from || !before || is_last || starts_line(to, size))
        atomic_store_explicit(&run->end, gw_now(), memory_order_relaxed);
    run->last = (uintptr_t)to;
    atomic_store_explicit(&run->bytes, before + size, memory_order_release);
    if (is_last)
        end_run(NULL);
    return to;
}

static bool continues(const struct run *run, uint64_t to, uint64_t from, size_t size)
{
    return run && to > run->last && to - run->to < run->most.span &&
           (run->from ? from - run->from < run->most.span : size <= LARGEST_ELEMENT);
}

/* Whether a piece that has the start of one transfer belongs to another, which is under way. */
static bool is_amid_run(uint64_t to, uint64_t from, size_t size, bool starts_copy)
{
    if (!continues(own, to, from, size))
        return false;
    if (is_own_pattern(own, from))
        return true;
    return (own->from || !starts_copy) && !is_whole(own, own->bytes);
}

/* Returns true if the piece is a whole copy. Otherwise it may have opened a run. */
static bool look_up(uint64_t to, uint64_t from, size_t size)
{
    struct gw_announced most;
    int saved = errno;
    pthread_mutex_lock(&lock);
    bool copies = gw_announced_find(to, from, &most);
    bool starts = copies || (size <= LARGEST_ELEMENT && gw_announced_find(to, 0, &most));
    starts = starts && !is_amid_run(to, from, size, copies);
    bool whole = starts && copies && size >= most.bytes;
    if (starts)
        close_run();
    if (starts && !whole)
        open_run(to, from, !copies, most);
    pthread_mutex_unlock(&lock);
    errno = saved;
    return whole;
}

static __attribute__((noinline)) void *watch_piece(void *to, const void *from, size_t size)
{
    struct gw_transfer piece = {(uintptr_t)to, (uintptr_t)from, size};
    if (!size || !gw_gpu.backend)
        return memcpy(to, from, size);
    if (gw_announced_maybe(piece.to) && look_up(piece.to, piece.from, size)) {
        struct gw_origin origin = gw_origin_now();
        uint64_t start = gw_now();
        memcpy(to, from, size);
        gw_copy_by_cpu(&origin, &piece, start, gw_now());
        return to;
    }
    if (continues(own, piece.to, piece.from, size))
        return add_piece(own, to, from, size);
    if (*pattern_slot(piece.to) == piece.to)
        *pattern_slot(piece.to) = 0;
    return memcpy(to, from, size);
}

/* Most calls are a launch's, or amid a fill. Neither may take noticeably longer. */
static void *watched_memcpy(void *to, const void *from, size_t size)
{
    struct gw_gpu_call *issuer = gw_gpu_issuer();
    if (issuer && gw_gpu.direct &&
        !(issuer->function->flags & (GW_FUNCTION_GRAPH | GW_FUNCTION_WATCHED))) {
        if (issuer->by_cpu.to && issuer->by_cpu.to == (uintptr_t)to && !issuer->by_cpu.start)
            issuer->by_cpu.start = gw_now();
        return memcpy(to, from, size);
    }
    struct run *run = own;
    uint64_t bytes = run ? atomic_load_explicit(&run->bytes, memory_order_relaxed) + size : 0;
    if (!run || !is_own_pattern(run, (uintptr_t)from) || (uintptr_t)to != run->last + size ||
        bytes >= run->most.bytes || starts_line(to, size))
        return watch_piece(to, from, size);
    run->last = (uintptr_t)to;
    atomic_store_explicit(&run->bytes, bytes, memory_order_release);
    return memcpy(to, from, size);
}

/* ---- The plugin's side ---- */

static bool watching;

static void start_watching(void)
{
    int saved = errno;
    watching = !pthread_key_create(&exit_key, end_run) &&
               gw_redirect("libamdhip64", "memcpy", (void *)watched_memcpy);
    errno = saved;
}

void gw_watch_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_watching);
}

/* Registered memory has a second address, for the GPU. The CPU uses the first. */
static uint64_t for_cpu(uint64_t address)
{
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    if (!address || GW_HSA(hsa_amd_pointer_info)((void *)address, &info, NULL, NULL, NULL) ||
        info.type != HSA_EXT_POINTER_TYPE_LOCKED)
        return address;
    uint64_t offset = address - (uintptr_t)info.agentBaseAddress;
    return offset < info.sizeInBytes ? (uintptr_t)info.hostBaseAddress + offset : address;
}

void gw_watch_announce(const struct gw_announcement *announcement)
{
    int saved = errno;
    gw_watch_start();
    if (!watching)
        GW_NOTE_ONCE(HIP_NOT_WATCHED);
    struct gw_announcement seen = *announcement;
    seen.transfer.to = for_cpu(seen.transfer.to);
    seen.transfer.from = for_cpu(seen.transfer.from);
    pthread_mutex_lock(&lock);
    bool added = gw_announced_add(&seen);
    pthread_mutex_unlock(&lock);
    if (!added)
        note_no_memory();
    errno = saved;
}

void gw_watch_collect(enum gw_collect how)
{
    if (!runs)
        return;
    pthread_mutex_lock(&lock);
    for (struct run *run = runs; run; run = run->next)
        write_run(run, how == GW_COLLECT_ALL);
    pthread_mutex_unlock(&lock);
}
