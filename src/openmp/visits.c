/* visits.c - a thread's visits to OpenMP's constructs */
#include "openmp/visits.h"

#include <errno.h>
#include <sys/mman.h>

#include "probe/library.h"
#include "probe/tally.h"

#define REGION(name, cls)                                                                          \
    {                                                                                              \
        name, GW_API_OPENMP, GW_CLASS_OMP_##cls                                                    \
    }
static const struct gw_region parallel = REGION("omp parallel", PARALLEL),
                              work = REGION("omp work", WORK),
                              closing = REGION("omp closing barrier", BARRIER);
const struct gw_region gw_omp_barrier = REGION("omp barrier", BARRIER),
                       gw_omp_task_wait = REGION("omp taskwait", TASK_WAIT),
                       gw_omp_task = REGION("omp task (while waiting)", TASK),
                       gw_omp_lock = REGION("omp lock", LOCK),
                       gw_omp_critical = REGION("omp critical", LOCK),
                       gw_omp_atomic = REGION("omp atomic", LOCK),
                       gw_omp_ordered = REGION("omp ordered", LOCK);

enum {
    FREE_VISITS = 50000,
    FIRST_LEAST_NS = 10000, /* the shortest visit that is shown after those */
    NS_PER_VISIT = 50,      /* and what each further one adds to that */
    MOST_DEPTH = 256,
    MOST_HELD = 8,
    JOINS = 64,
    OUTER_TEAMS = 251,
    LENGTH_BITS = 12,
};

/* A worker sees no end of its closing barrier, and finds it here when it next runs. Its master has
 * one for each size of team, which it overwrites only after the same workers have begun again. */
struct join {
    _Alignas(64) _Atomic uint64_t serial; /* how many teams have ended here */
    _Atomic uint64_t time;
};

struct visit {
    uint64_t start, inner; /* ticks; the second in the visits directly within it */
    uint64_t head;         /* the ring's, at the start */
    uint32_t site;         /* 0 if it is not recorded */
    enum gw_class cls;
    bool shown;
    bool lingers; /* it is a worker's closing barrier */
    const void *key;
    /* Only for work, and its closing barrier: */
    const struct gw_omp_team *own_team; /* NULL in a worker */
    uint32_t wait_site, size;
    uint64_t serial; /* that `join` will have */
    struct join *join;
};

struct gw_omp_thread {
    struct gw_thread *writer;
    uint32_t depth; /* may pass MOST_DEPTH; such visits count as part of the one around them */
    uint32_t held_count;
    struct held {
        const void *lock;
        uint32_t order;
    } held[MOST_HELD]; /* whose acquisition was shown */
    struct join joins[JOINS];
    struct visit visits[MOST_DEPTH];
    struct gw_omp_team outer_teams[OUTER_TEAMS], inner_teams[MOST_DEPTH];
};

/* ---- Which visits are shown. Regions and waits do not use up each other's share. ---- */

static struct share {
    _Alignas(64) _Atomic uint64_t least; /* ticks */
    _Alignas(64) _Atomic uint64_t spent;
} of_regions, of_waits;

/* A region's length is not known at its fork, so it goes by its last. Constructs may share one. */
static _Atomic uint64_t last_lengths[1 << LENGTH_BITS];
static _Atomic uint32_t shown_teams;

static uint64_t least_of(struct share *share)
{
    return atomic_load_explicit(&share->least, memory_order_relaxed);
}

static void spend(struct share *share, uint64_t visits)
{
    uint64_t spent = atomic_fetch_add_explicit(&share->spent, visits, memory_order_relaxed);
    if (spent > FREE_VISITS && !(gw_probe.modes & GW_MODE_NO_FOLD))
        atomic_store_explicit(
            &share->least,
            gw_rough_ticks(gw_probe.clock, FIRST_LEAST_NS + NS_PER_VISIT * (spent - FREE_VISITS)),
            memory_order_relaxed);
}

static _Atomic uint64_t *last_length_of(const void *place)
{
    return &last_lengths[gw_scatter((uintptr_t)place) >> (64 - LENGTH_BITS)];
}

bool gw_omp_folds_waits(void)
{
    return least_of(&of_waits);
}

/* ---- The stack of visits ---- */

static struct visit *innermost(struct gw_omp_thread *self)
{
    return self && self->depth - 1 < MOST_DEPTH ? &self->visits[self->depth - 1] : NULL;
}

/* Tallies belong to the shown visit that they were made in, so none may pass its start or end. */
static void write_tallies(struct gw_omp_thread *self)
{
    if (GW_UNLIKELY(self->writer->tallies.count))
        spend(&of_regions, gw_tallies_write(self->writer));
}

/* There must be room for it. */
static struct visit *push(struct gw_omp_thread *self, enum gw_class cls, uint32_t site,
                          uint64_t start, bool shown)
{
    struct visit *visit = &self->visits[self->depth++];
    if (shown) {
        write_tallies(self);
        GW_EMIT(self->writer, ENTER, site, start, 0);
    }
    visit->start = start;
    visit->inner = 0;
    visit->head = self->writer->head;
    visit->site = site;
    visit->cls = cls;
    visit->shown = shown;
    visit->lingers = false;
    visit->key = NULL;
    visit->own_team = NULL;
    return visit;
}

static void pop(struct gw_omp_thread *self, uint64_t end)
{
    const struct visit *visit = &self->visits[--self->depth];
    uint64_t length = end > visit->start ? end - visit->start : 0;
    if (!visit->site)
        return;
    if (self->depth)
        self->visits[self->depth - 1].inner += length;
    if (visit->shown) {
        write_tallies(self);
        GW_EMIT(self->writer, LEAVE, visit->site, end, 0);
    } else {
        gw_tally(self->writer, visit->site, end,
                 (struct gw_rec_tally){!visit->lingers, length,
                                       length > visit->inner ? length - visit->inner : 0});
    }
}

/* Ends a worker's closing barrier. One that is shown gets its end in the conversion. */
static void settle(struct gw_omp_thread *self, uint64_t now)
{
    const struct visit *visit = innermost(self);
    if (!visit || !visit->lingers)
        return;
    if (visit->shown) {
        write_tallies(self);
        self->depth--;
        return;
    }
    uint64_t before = visit->join->serial, time = visit->join->time;
    uint64_t after = visit->join->serial;
    pop(self, after > visit->serial                  ? visit->start + visit->inner /* unknown */
              : before < visit->serial || time > now ? now
                                                     : time);
}

static void on_thread_end(struct gw_thread *writer)
{
    struct gw_omp_thread *self = writer->openmp;
    settle(self, gw_now());
    self->depth = self->held_count = 0;
}

static void after_fork_in_child(void)
{
    shown_teams = 0;
}

__attribute__((constructor)) static void on_load(void)
{
    if (gw_domains() & GW_DOMAIN_OPENMP)
        pthread_atfork(NULL, NULL, after_fork_in_child);
}

/* It stays with the writer, for the threads that have that later. */
static __attribute__((noinline)) struct gw_omp_thread *start_thread(void)
{
    struct gw_thread *writer = gw_thread_for_ends();
    if (!writer || writer->openmp)
        return writer ? writer->openmp : NULL;
    int saved = errno;
    struct gw_omp_thread *self =
        mmap(NULL, sizeof *self, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved;
    if (self == MAP_FAILED) {
        GW_NOTE_ONCE(OPENMP_NO_ROOM);
        return NULL;
    }
    self->writer = writer;
    writer->on_end = on_thread_end;
    return writer->openmp = self;
}

static struct gw_omp_thread *own_if_started(void)
{
    return gw_self ? gw_self->openmp : NULL;
}

static struct gw_omp_thread *own(void)
{
    struct gw_omp_thread *self = own_if_started();
    return GW_LIKELY(self) ? self : start_thread();
}

/* ---- Parallel regions ---- */

const struct gw_omp_team *gw_omp_fork(const void *place, struct gw_omp_body body)
{
    struct gw_omp_thread *self = own();
    if (!self || self->depth + 2 > MOST_DEPTH)
        return NULL;
    struct gw_thread *writer = gw_thread();
    uint32_t site = writer ? gw_site(writer, &parallel, place) : 0;
    uint64_t last = atomic_load_explicit(last_length_of(place), memory_order_relaxed);
    bool shown = site && (!last || last >= least_of(&of_regions));
    const struct gw_omp_team wanted = {body,
                                       self,
                                       place,
                                       site ? gw_site(writer, &work, place) : 0,
                                       site ? gw_site(writer, &closing, place) : 0,
                                       shown ? atomic_fetch_add(&shown_teams, 1) + 1 : 0,
                                       self->depth};
    /* One that is as it was last time stays in the workers' caches. */
    struct gw_omp_team *team =
        self->depth ? &self->inner_teams[self->depth] : &self->outer_teams[site % OUTER_TEAMS];
    if (memcmp(team, &wanted, sizeof wanted)) /* NOLINT: it has no padding */
        *team = wanted;
    uint64_t start = gw_now();
    push(self, GW_CLASS_OMP_PARALLEL, site, start, shown)->join = NULL;
    if (shown)
        GW_EMIT(writer, TEAM_FORK, 0, start, .team = team->number);
    return team;
}

void gw_omp_join(const struct gw_omp_team *team)
{
    struct gw_omp_thread *self = own_if_started();
    if (self != team->master || self->depth <= team->depth) /* in a forked child */
        return;
    uint64_t end = gw_now();
    const struct visit *visit = &self->visits[team->depth];
    if (visit->join) {
        atomic_store_explicit(&visit->join->time, end, memory_order_release);
        atomic_store_explicit(&visit->join->serial, visit->serial, memory_order_release);
    }
    self->depth = self->depth < MOST_DEPTH ? self->depth : MOST_DEPTH;
    while (self->depth > team->depth + 1)
        pop(self, end);
    if (team->number)
        GW_EMIT(self->writer, TEAM_JOIN, 0, end, .team = team->number);
    atomic_store_explicit(last_length_of(team->place), (end - visit->start) | 1,
                          memory_order_relaxed);
    pop(self, end);
}

void gw_omp_work_is_near(void)
{
    const struct visit *visit = innermost(own_if_started());
    if (visit && visit->lingers && !visit->shown)
        __builtin_prefetch(visit->join);
}

void gw_omp_work_begin(const struct gw_omp_team *team, uint32_t index, uint32_t size)
{
    struct gw_omp_thread *self = own();
    if (!self)
        return;
    uint64_t start = gw_now();
    if (index)
        settle(self, start);
    if (self->depth >= MOST_DEPTH)
        return;
    uint32_t site = !index || gw_thread() ? team->work_site : 0;
    bool shown = site && team->number;
    struct join *join = &team->master->joins[(size + 29 * team->depth) % JOINS];
    if (!index && shown)
        spend(&of_regions, size);
    uint64_t serial = shown ? 0 : atomic_load_explicit(&join->serial, memory_order_relaxed) + 1;
    if (!index && !shown && size > 1) {
        self->visits[team->depth].join = join;
        self->visits[team->depth].serial = serial;
    }
    if (shown) {
        write_tallies(self);
        GW_EMIT(self->writer, TEAM_BEGIN, 0, start, .team = team->number, .index = index);
    }
    struct visit *visit = push(self, GW_CLASS_OMP_WORK, site, start, shown);
    visit->key = team->place;
    visit->own_team = index ? NULL : team;
    visit->wait_site = site ? team->wait_site : 0;
    visit->size = size;
    visit->serial = serial;
    visit->join = join;
}

void gw_omp_work_end(void)
{
    struct gw_omp_thread *self = own_if_started();
    struct visit *visit = innermost(self);
    if (!visit || visit->cls != GW_CLASS_OMP_WORK)
        return;
    uint64_t now = gw_now();
    bool is_worker = !visit->own_team;
    pop(self, now);
    if (visit->size < 2)
        return;
    push(self, GW_CLASS_OMP_BARRIER, visit->wait_site, now, visit->shown); /* in the same place */
    visit->key = &closing;
    visit->lingers = is_worker;
    if (is_worker && visit->shown)
        GW_EMIT(self->writer, TEAM_WAIT, visit->site, now, 0);
    else if (is_worker && visit->site) /* it may never run again */
        gw_tally(self->writer, visit->site, now, (struct gw_rec_tally){.calls = 1});
}

/* ---- What lies within them ---- */

struct gw_omp_state gw_omp_state(void)
{
    const struct visit *visit = innermost(own_if_started());
    return visit ? (struct gw_omp_state){visit->cls, visit->key, visit->own_team}
                 : (struct gw_omp_state){.cls = GW_CLASS_FUNCTION};
}

/* A call that ends a construct's body may be a jump, and so seem to come from our wrapper. */
static uint32_t site_of(struct gw_omp_thread *self, const struct gw_region *region,
                        const void *caller)
{
    if (!gw_thread())
        return 0;
    const struct visit *around = innermost(self);
    if (GW_UNLIKELY(!caller || gw_is_in_probe(caller)))
        caller = around && around->cls == GW_CLASS_OMP_WORK ? around->key : NULL;
    return gw_site(self->writer, region, caller);
}

void gw_omp_begin(const struct gw_region *region, const void *caller, uint64_t start,
                  const void *key)
{
    struct gw_omp_thread *self = own();
    if (!self)
        return;
    if (self->depth >= MOST_DEPTH) {
        self->depth++;
        return;
    }
    uint32_t site = site_of(self, region, caller);
    bool shown = site && !least_of(&of_waits);
    if (shown)
        spend(&of_waits, 1);
    push(self, region->cls, site, start ? start : gw_now(), shown)->key = key;
}

bool gw_omp_end(enum gw_class cls)
{
    struct gw_omp_thread *self = own_if_started();
    struct visit *visit = innermost(self);
    if (self && self->depth > MOST_DEPTH)
        self->depth--;
    if (!visit || visit->cls != cls || visit->key == &closing)
        return false;
    uint64_t end = gw_now();
    if (visit->shown || !visit->site || visit->inner || visit->head != self->writer->head ||
        end - visit->start < least_of(&of_waits)) {
        pop(self, end);
        return visit->shown;
    }
    /* It was long, and nothing has happened within it. */
    spend(&of_waits, 1);
    GW_EMIT(self->writer, ENTER, visit->site, visit->start, 0);
    GW_EMIT(self->writer, LEAVE, visit->site, end, 0);
    if (--self->depth)
        visit[-1].inner += end - visit->start;
    return true;
}

void gw_omp_count(const struct gw_region *region, const void *caller)
{
    struct gw_omp_thread *self = own();
    uint32_t site = self ? site_of(self, region, caller) : 0;
    if (site)
        gw_tally(self->writer, site, 0, (struct gw_rec_tally){.calls = 1});
}

/* Locks are four bytes or more. */
static uint32_t lock_id(const void *lock)
{
    return (uintptr_t)lock >> 2;
}

void gw_omp_acquired(const void *lock)
{
    static _Atomic uint32_t acquisitions;
    struct gw_omp_thread *self = own_if_started();
    if (!self || self->held_count == MOST_HELD)
        return;
    uint32_t order = atomic_fetch_add_explicit(&acquisitions, 1, memory_order_relaxed);
    if (GW_EMIT(self->writer, LOCK_ACQUIRE, 0, gw_now(), .lock = lock_id(lock), .order = order))
        self->held[self->held_count++] = (struct held){lock, order};
}

void gw_omp_released(const void *lock)
{
    struct gw_omp_thread *self = own_if_started();
    for (uint32_t i = self ? self->held_count : 0; i--;)
        if (self->held[i].lock == lock) {
            GW_EMIT(self->writer, LOCK_RELEASE, 0, gw_now(), .lock = lock_id(lock),
                    .order = self->held[i].order);
            self->held[i] = self->held[--self->held_count];
            return;
        }
}
