/* probe.h - what the probe offers to the wrappers that run in the program
 *
 * Nothing here changes errno, calls malloc, or fails in a way that its caller must handle: what
 * can't be recorded is dropped and counted. A wrapper has one shape:
 *
 *     static const struct gw_region region = {"MPI_Send", GW_API_MPI, GW_CLASS_MPI_SEND};
 *     struct gw_call call = gw_enter(&region, GW_CALLER);
 *     int result = real(...);
 *     uint64_t end = gw_now();
 *     gw_resume(&call);
 *     if (call.thread && result == 0)
 *         GW_EMIT(call.thread, SEND, comm, call.start, .peer = dest, .tag = tag, .bytes = bytes);
 *     gw_leave(&call, end);
 *
 * A forked child is a new process to the recorder: ids from before the fork mean nothing in it. */
#ifndef GW_PROBE_H
#define GW_PROBE_H

#include <stdbool.h>

#include "record/domains.h"
#include "record/notes.h"
#include "record/plugin.h"
#include "record/record.h"
#include "record/ring.h"
#include "util/ticks.h"

#define GW_TLS __thread __attribute__((tls_model("initial-exec")))
#define GW_LIKELY(x) __builtin_expect(!!(x), 1)
#define GW_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define GW_INLINE static inline __attribute__((always_inline))
#define GW_CALLER __builtin_return_address(0)

/* The cheapest hash of an address or a handle. Only its upper half is well mixed. */
GW_INLINE uint64_t gw_scatter(uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15);
}

/* A function that is wrapped. Must have static storage: its address identifies it. */
struct gw_region {
    const char *name;
    enum gw_api api;
    enum gw_class cls;
};

enum { GW_SITE_CACHE_BITS = 8 };

/* Failed polls in a row: see poll.h. */
struct gw_run {
    uint64_t head; /* the ring's, just after the MISS */
    uint64_t start, missed,
        end;                 /* the times of the poll under way, the MISS and the last failure */
    uint32_t count, current; /* of `sites`, and that of the poll under way */
    bool polling;            /* in a call whose ENTER has not been written */
    uint32_t sites[GW_FOLD_SITES]; /* that have failed with nothing else in between */
    struct gw_rec_fold folds[GW_FOLD_SITES];
};

/* The ends of messages and collectives that wait for room in the ring: see ring.c. */
struct gw_backlog {
    uint64_t *words;       /* NULL unless there are any */
    uint32_t first, count; /* of the words: the next to be written, and all */
    bool gap_is_open;      /* the ring has a GAP that goes on */
    bool lost;             /* an end has been dropped in this gap */
};

/* A thread's writing end of its ring. */
struct gw_thread {
    struct gw_ring *ring;
    uint64_t head;
    uint64_t limit; /* a record that ends beyond this takes the slow path */
    uint64_t open;  /* the start of its innermost open call, or 0 */
    uint32_t mask, epoch;
    volatile bool busy;  /* amid a record, so a signal handler must not write another */
    _Atomic bool paused; /* this thread alone */
    bool between_periods;
    uint32_t tid;
    uint64_t next_reading; /* of its CPU counters, in ticks */
    uint64_t long_call;    /* the ticks from which a call gets its path; 0 after a new site */
    struct gw_run run;
    struct gw_thread *next_free;
    struct gw_site_cache {
        const struct gw_region *region;
        const void *caller;
        uint32_t site;
    } sites[1 << GW_SITE_CACHE_BITS];
    struct gw_backlog backlog;
    struct gw_tallies { /* see tally.h */
        uint32_t count;
        uint64_t first, due;   /* ticks */
        uint8_t by_site[1024]; /* a guess at the index */
    } tallies;
    struct gw_omp_thread *openmp;
    void (*on_end)(struct gw_thread *thread); /* optional: comes before a thread's last record */
};

struct gw_probe {
    enum gw_clock_source clock;
    _Atomic uint32_t off; /* GW_OFF_ bits: why no new call is recorded */
    uint32_t modes;       /* enum gw_mode bits; set once gw_domains() has been called */
    _Alignas(128) _Atomic uint64_t correlations; /* apart from what every thread reads */
};
enum { GW_OFF_PAUSED = 1, GW_OFF_DETACHED = 2, GW_OFF_PERIODIC = 4 /* it depends */ };

extern struct gw_probe gw_probe GW_PLUGIN_API(probe);
extern GW_TLS struct gw_thread *gw_self GW_PLUGIN_API(self);

/* ---- Settings ---- */

/* The enum gw_domain bits that the user chose; 0 if the process does not run under gpuwrap. */
uint32_t gw_domains(void) GW_PLUGIN_API(domains);

/* Pauses or resumes the whole process, or only the thread with the given tid. Calls that are open
 * at the time still end. Returns false if no recording thread has that tid. */
void gw_set_paused(bool paused) GW_PLUGIN_API(set_paused);
bool gw_set_thread_paused(uint32_t tid, bool paused);

/* ---- Definitions: slow, under a process-wide lock, and recorded even while paused ---- */

/* The next id for objects of a DEFINE record type; 0 once they have run out. */
uint32_t gw_new_id(enum gw_record_type type) GW_PLUGIN_API(new_id);

void gw_define(enum gw_record_type type, uint32_t id, const void *payload, size_t size)
    GW_PLUGIN_API(define);
#define GW_DEFINE(type, id, ...)                                                                   \
    gw_define(GW_REC_##type, id, &(gw_payload_##type){__VA_ARGS__}, GW_SIZE_##type)

/* Stores bytes of any length and returns their blob id. Recent equal ones share an id. */
uint32_t gw_blob(const void *data, size_t size) GW_PLUGIN_API(blob);
uint32_t gw_text(const char *text) GW_PLUGIN_API(text);

/* The site id of a region that the program names, such as a marker. Cheap for a recent name. */
uint32_t gw_named_site(const char *name, enum gw_api api, enum gw_class cls);

/* Puts a note in the job's summary: GW_NOTE(code, .subject = ...). See record/notes.h. */
#define GW_NOTE(name, ...) gw_note(#name, &(struct gw_note){.code = GW_NOTE_##name, __VA_ARGS__})
void gw_note(const char *name, const struct gw_note *note) GW_PLUGIN_API(note);

/* For --log-level info: a line on the program's stderr about a library or a plugin. */
void gw_probe_log(const char *what, const char *path);

/* A zeroed board (record/board.h), which is never freed. It is private memory if the recorder has
 * none to give, and NULL if there is none of that either. */
struct gw_board *gw_board_new(void) GW_PLUGIN_API(board_new);

/* Adds to gpuwrap's own share what a call has cost beyond its records. */
void gw_spend(uint64_t ticks) GW_PLUGIN_API(spend);

/* Says whether the process is between MPI_Init and MPI_Finalize. */
void gw_set_in_mpi(bool inside) GW_PLUGIN_API(set_in_mpi);

/* Tells the user where the records are, unless this rank has. Returns whether it wrote a line. */
bool gw_say_farewell(void) GW_PLUGIN_API(say_farewell);

/* Gives a note the first time that this place is reached. */
#define GW_NOTE_ONCE(...)                                                                          \
    do {                                                                                           \
        static _Atomic bool given;                                                                 \
        if (!atomic_exchange(&given, true))                                                        \
            GW_NOTE(__VA_ARGS__);                                                                  \
    } while (0)

/* An open call. `thread` is NULL if the call is not being recorded. */
struct gw_call {
    struct gw_thread *thread;
    uint64_t start, outer; /* its own start, and that of the call around it */
    uint32_t site;
};

/* ---- Calls that do not return: see jump.c ---- */

/* Ends all of the thread's open calls now. One that returns after all is mended by gw_resume(). */
void gw_jump(void) GW_PLUGIN_API(jump);

/* The unwinder calls a frame's personality routine as an exception or a cancellation passes it.
 * GW_PERSONALITY(name, statement) defines one, and GW_UNWINDS_WITH(name) gives it to the function
 * that it stands in. That needs no landing pad and no libgcc. */
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
#define GW_UNWINDS_WITH(name) __asm__ volatile(".cfi_personality 0x1b, " #name)
#else
#define GW_UNWINDS_WITH(name) /* without unwind tables, nothing can pass through */
#endif
#define GW_PERSONALITY(name, statement)                                                            \
    __attribute__((used)) int name(int version, int actions)                                       \
    {                                                                                              \
        enum { CLEANUP_PHASE = 2, CONTINUE_UNWIND = 8 };                                           \
        if (version == 1 && actions & CLEANUP_PHASE)                                               \
            statement;                                                                             \
        return CONTINUE_UNWIND;                                                                    \
    }

/* ---- Slow paths of the inline functions below ---- */

struct gw_thread *gw_lane_take(struct gw_thread *origin, uint64_t start, uint32_t site)
    GW_PLUGIN_API(lane_take);
void gw_thread_refuse(struct gw_thread *thread, enum gw_record_type type, uint64_t time)
    GW_PLUGIN_API(thread_refuse);
bool gw_thread_keep(struct gw_thread *thread, enum gw_record_type type, uint32_t argument,
                    uint64_t time, const void *payload, size_t size) GW_PLUGIN_API(thread_keep);
bool gw_in_period(void) GW_PLUGIN_API(in_period);
struct gw_thread *gw_thread_in_period(void) GW_PLUGIN_API(thread_in_period);
struct gw_thread *gw_thread_start(void) GW_PLUGIN_API(thread_start);
bool gw_thread_make_room(struct gw_thread *thread, size_t bytes, uint64_t time)
    GW_PLUGIN_API(thread_make_room);
void gw_cpu_counters_read(struct gw_thread *thread, uint64_t time) GW_PLUGIN_API(cpu_counters_read);
void gw_leave_slowly(struct gw_thread *thread, uint32_t site, uint64_t start, uint64_t end)
    GW_PLUGIN_API(leave_slowly);
uint32_t gw_site_lookup(struct gw_site_cache *slot, const struct gw_region *region,
                        const void *caller) GW_PLUGIN_API(site_lookup);

/* ---- Events: no lock, allocation or system call on the usual path ---- */

GW_INLINE uint64_t gw_now(void)
{
    return gw_ticks(gw_probe.clock);
}

/* For the end of a call that may have received data from another process. */
GW_INLINE uint64_t gw_now_ordered(void)
{
    return gw_ticks_ordered(gw_probe.clock);
}

/* This thread's writer, even while paused; NULL if the process can't record. */
GW_INLINE struct gw_thread *gw_thread_always(void)
{
    return GW_LIKELY(gw_self) ? gw_self : gw_thread_start();
}

/* This thread's writer; NULL if nothing new is to be recorded now. */
GW_INLINE struct gw_thread *gw_thread(void)
{
    uint32_t off = atomic_load_explicit(&gw_probe.off, memory_order_relaxed);
    if (GW_UNLIKELY(off))
        return off == GW_OFF_PERIODIC ? gw_thread_in_period() : NULL;
    struct gw_thread *thread = gw_thread_always();
    return GW_LIKELY(thread && !atomic_load_explicit(&thread->paused, memory_order_relaxed))
               ? thread
               : NULL;
}

/* The writer for a call that is not recorded, or NULL. Ranks do not pause or drop records in step,
 * and a message that lacked one end would shift the pairing of all later ones. So messages and
 * collectives go on being written, with no region around them. */
GW_INLINE struct gw_thread *gw_thread_for_ends(void)
{
    return gw_probe.off & GW_OFF_DETACHED ? NULL : gw_thread_always();
}

/* Whether nothing new is to be recorded now, for a thread that is not the program's. */
GW_INLINE bool gw_is_off(void)
{
    uint32_t off = gw_probe.off;
    return off == GW_OFF_PERIODIC ? !gw_in_period() : off;
}

/* Writes the head of a record for which there is room. Returns where its payload goes. */
GW_INLINE void *gw_put_head(struct gw_thread *thread, uint64_t word)
{
    uint64_t *at = (uint64_t *)(thread->ring->data + (thread->head & thread->mask));
    *at = word;
    return at + 1;
}

GW_INLINE void gw_publish(struct gw_thread *thread, size_t size)
{
    atomic_store_explicit(&thread->ring->head, thread->head += 8 + size, memory_order_release);
}

/* Appends a record for which there is room. */
GW_INLINE void gw_put(struct gw_thread *thread, uint64_t word, const void *payload, size_t size)
{
    memcpy(gw_put_head(thread, word), payload, size);
    gw_publish(thread, size);
}

/* Starts a record and returns where its payload goes, or NULL if it is dropped. */
GW_INLINE void *gw_emit_begin(struct gw_thread *thread, enum gw_record_type type, uint32_t argument,
                              uint64_t time, size_t size)
{
    if (GW_UNLIKELY(thread->busy)) {
        gw_thread_refuse(thread, type, time);
        return NULL;
    }
    thread->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (GW_LIKELY(thread->head + 8 + size <= thread->limit && time >> 32 == thread->epoch) ||
        gw_thread_make_room(thread, 8 + size, time))
        return gw_put_head(thread, gw_record_head(type, argument, time));
    thread->busy = false;
    return NULL;
}

GW_INLINE void gw_emit_end(struct gw_thread *thread, size_t size)
{
    gw_publish(thread, size);
    atomic_signal_fence(memory_order_seq_cst);
    thread->busy = false;
}

/* Returns false if the record was dropped. Then leave out what depends on it, such as the
 * completion of a request. */
GW_INLINE bool gw_emit(struct gw_thread *thread, enum gw_record_type type, uint32_t argument,
                       uint64_t time, const void *payload, size_t size)
{
    void *at = gw_emit_begin(thread, type, argument, time, size);
    if (GW_UNLIKELY(!at))
        return gw_record_is_end(type) &&
               gw_thread_keep(thread, type, argument, time, payload, size);
    if (size)
        memcpy(at, payload, size);
    gw_emit_end(thread, size);
    return true;
}

/* GW_EMIT(thread, RECV, comm, time, .peer = 1, ...); a type without a payload takes a lone 0.
 * The fields go straight to the ring: copying them through the stack stalls the processor. */
#define GW_EMIT(thread, type, argument, time, ...)                                                 \
    ({                                                                                             \
        struct gw_thread *thread_ = thread;                                                        \
        uint32_t argument_ = argument;                                                             \
        uint64_t time_ = time;                                                                     \
        gw_payload_##type payload_ = {__VA_ARGS__};                                                \
        gw_payload_##type *at_ =                                                                   \
            gw_emit_begin(thread_, GW_REC_##type, argument_, time_, GW_SIZE_##type);               \
        if (GW_LIKELY(at_)) {                                                                      \
            if (GW_SIZE_##type != 0)                                                               \
                *at_ = payload_;                                                                   \
            gw_emit_end(thread_, GW_SIZE_##type);                                                  \
        }                                                                                          \
        GW_LIKELY(at_) || (gw_record_is_end(GW_REC_##type) &&                                      \
                           gw_thread_keep(thread_, GW_REC_##type, argument_, time_,                \
                                          (gw_payload_##type[]){payload_}, GW_SIZE_##type));       \
    })

/* The time at which a region is entered or left now, with the CPU counters read if they are due. */
GW_INLINE uint64_t gw_now_counted(struct gw_thread *thread)
{
    uint64_t now = gw_now();
    if (GW_LIKELY(now < thread->next_reading))
        return now;
    gw_cpu_counters_read(thread, now);
    return gw_now();
}

GW_INLINE uint32_t gw_site(struct gw_thread *thread, const struct gw_region *region,
                           const void *caller)
{
    uint64_t key = gw_scatter((uintptr_t)caller + (uintptr_t)region);
    struct gw_site_cache *slot = &thread->sites[key >> (64 - GW_SITE_CACHE_BITS)];
    return GW_LIKELY(slot->region == region && slot->caller == caller)
               ? slot->site
               : gw_site_lookup(slot, region, caller);
}

GW_INLINE struct gw_call gw_open(struct gw_thread *thread, uint64_t start, uint32_t site)
{
    struct gw_call call = {thread, start, thread->open, site};
    thread->open = start;
    return call;
}

/* `caller` is the return address into the program, or NULL. */
GW_INLINE struct gw_call gw_enter(const struct gw_region *region, const void *caller)
{
    struct gw_thread *thread = gw_thread();
    if (GW_UNLIKELY(!thread))
        return (struct gw_call){0};
    uint32_t site = gw_site(thread, region, caller);
    uint64_t start = gw_now_counted(thread);
    return GW_EMIT(thread, ENTER, site, start, 0) ? gw_open(thread, start, site)
                                                  : (struct gw_call){.start = start};
}

/* gw_self, where the code may be on another thread than it was a moment ago. On AArch64 the
 * compiler would reuse the thread's address from before. */
GW_INLINE struct gw_thread *gw_self_afresh(void)
{
#ifdef __aarch64__
    char *thread;
    __asm__ volatile("mrs %0, tpidr_el0" : "=r"(thread) : : "memory");
    return *(struct gw_thread **)(thread + ((char *)&gw_self - (char *)__builtin_thread_pointer()));
#else
    return gw_self;
#endif
}

/* Follows the return of the real function, ahead of any record. With user-level threads, the call
 * may have come back on another thread, or before a call that began after it. It can't end on its
 * thread's timeline then, and moves to a lane: see lane.c. */
GW_INLINE void gw_resume(struct gw_call *call)
{
    struct gw_thread *thread = call->thread;
    if (GW_LIKELY(!thread || (thread == gw_self_afresh() && thread->open == call->start)))
        return;
    call->thread = gw_lane_take(thread, call->start, call->site);
    call->outer = 0;
}

/* For a lane, this also frees it. */
GW_INLINE void gw_close(const struct gw_call *call)
{
    __atomic_store_n(&call->thread->open, call->outer, __ATOMIC_RELEASE);
}

GW_INLINE void gw_leave(const struct gw_call *call, uint64_t end)
{
    if (GW_UNLIKELY(!call->thread))
        return;
    if (GW_UNLIKELY(end >= call->thread->next_reading ||
                    end - call->start >= call->thread->long_call))
        gw_leave_slowly(call->thread, call->site, call->start, end);
    else
        GW_EMIT(call->thread, LEAVE, call->site, end, 0);
    gw_close(call);
}

/* Says whom a recorded call that was just entered waits for, in case it never returns. */
GW_INLINE void gw_await(const struct gw_call *call, uint32_t comm, uint32_t peer, uint32_t tag)
{
    struct gw_ring *ring = call->thread->ring;
    if (GW_UNLIKELY(!call->thread->limit)) /* inherited through fork */
        return;
    atomic_store_explicit(&ring->await[0], gw_record_head(GW_REC_AWAIT, comm, call->start),
                          memory_order_release);
    atomic_store_explicit(&ring->await[1], peer | (uint64_t)tag << 32, memory_order_release);
    atomic_store_explicit(&ring->await_at, call->thread->head, memory_order_release);
}

/* Gives a call that was just entered the id that its GPU operations will carry; 0 if the call is
 * not being recorded. */
GW_INLINE uint64_t gw_correlate(const struct gw_call *call)
{
    if (!call->thread)
        return 0;
    uint64_t id = atomic_fetch_add_explicit(&gw_probe.correlations, 1, memory_order_relaxed) + 1;
    return GW_EMIT(call->thread, CORRELATION, 0, call->start, id) ? id : 0;
}

#endif
