/* gomp.c - GCC's runtime, libgomp, which has no interface for tools
 *
 * Its functions get stubs. The body of a region or a task is swapped for one of ours, which runs
 * it.
 */
#include "openmp/visits.h"
#include "probe/library.h"

typedef uintptr_t word;
struct entry;
typedef word runner(const struct entry *entry, word *args, const void *caller);

struct row {
    const char *name;
    runner *run;
    void (*gather)(void);
    const struct gw_region *region;
    const char *attempt; /* for a lock: the function that takes it only if it is free */
};

/* One function of one copy of the library. */
struct entry {
    runner *run;
    void *real;
    const struct gw_region *region;
    const struct gw_library *library;
    int (*attempt)(word lock);
    int (*thread_number)(void), (*team_size)(void);
};

static word pass_on(const struct entry *entry, const word *a)
{
    return ((word(*)(word, word))entry->real)(a[0], a[1]);
}

/* ---- Parallel regions. Each function starts with the body and its data. ---- */

static word pass_on_8(const struct entry *entry, const word *a)
{
    return ((word(*)(word, word, word, word, word, word, word, word))entry->real)(
        a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
}

static void begin_share(const struct gw_omp_team *team)
{
    const struct entry *entry = team->body.runtime;
    gw_omp_work_begin(team, entry->thread_number(), entry->team_size());
}

static void run_share(void *data)
{
    const struct gw_omp_team *team = data;
    gw_omp_work_is_near();
    begin_share(team);
    team->body.function(team->body.data);
    gw_omp_work_end();
}

/* The construct goes by its body, since the call that starts it is often a jump. */
static const struct gw_omp_team *fork_team(const struct entry *entry, word *args, void *first_word)
{
    const struct gw_omp_team *team = gw_omp_fork(
        (const char *)args[0] + 1,
        (struct gw_omp_body){first_word, (void (*)(void *))args[0], (void *)args[1], entry});
    if (team) {
        args[0] = (word)run_share;
        args[1] = (word)team;
    }
    return team;
}

static word run_team(const struct entry *entry, word *args, void *first_word)
{
    const struct gw_omp_team *team = fork_team(entry, args, first_word);
    word result = pass_on_8(entry, args);
    if (team)
        gw_omp_join(team);
    return result;
}

/* The runners' parameters are the stubs', and most need only some. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define RUNNER(name)                                                                               \
    static word run_##name(const struct entry *entry, word *args, const void *caller)

RUNNER(parallel)
{
    return run_team(entry, args, NULL);
}

RUNNER(reductions)
{
    return run_team(entry, args, *(void **)args[1]);
}

/* Up to GCC 4.8, the master runs the body itself, between these two. */
RUNNER(start)
{
    const struct gw_omp_team *team = fork_team(entry, args, NULL);
    word result = pass_on_8(entry, args);
    if (team)
        begin_share(team);
    return result;
}

RUNNER(end)
{
    const struct gw_omp_team *team = gw_omp_state().team;
    if (team)
        gw_omp_work_end();
    pass_on(entry, args);
    if (team)
        gw_omp_join(team);
    return 0;
}

/* ---- Waits ---- */

RUNNER(wait)
{
    gw_omp_begin(entry->region, caller, 0, NULL);
    word result = pass_on(entry, args);
    gw_omp_end(entry->region->cls);
    return result;
}

static word acquire(const struct entry *entry, word *args, const void *caller, const void *lock)
{
    if (entry->attempt && gw_omp_folds_waits() && entry->attempt(args[0])) {
        gw_omp_count(entry->region, caller);
        return 0;
    }
    gw_omp_begin(entry->region, caller, 0, NULL);
    pass_on(entry, args);
    if (gw_omp_end(GW_CLASS_OMP_LOCK))
        gw_omp_acquired(lock);
    return 0;
}

RUNNER(acquire)
{
    return acquire(entry, args, caller, (void *)args[0]);
}

RUNNER(release)
{
    gw_omp_released((void *)args[0]);
    return pass_on(entry, args);
}

/* Each copy of the library has one lock for critical sections with no name. */
RUNNER(acquire_own)
{
    return acquire(entry, args, caller, entry->library);
}

RUNNER(release_own)
{
    gw_omp_released(entry->library);
    return pass_on(entry, args);
}

/* ---- Tasks. The runtime copies a task's data, so each body has a function of ours. ---- */

enum { TASK_BITS = 9, TASK_BODIES = 1 << TASK_BITS };
typedef void task_body(void *data);
static task_body *_Atomic task_bodies[TASK_BODIES];

/* A task that runs amid work is part of that work. */
static __attribute__((noinline)) void run_body(void *data, size_t index)
{
    task_body *body = atomic_load_explicit(&task_bodies[index], memory_order_relaxed);
    if (gw_class_kind(gw_omp_state().cls) != GW_REGION_THREAD_WAIT) {
        body(data);
        return;
    }
    gw_omp_begin(&gw_omp_task, (const char *)body + 1, 0, NULL);
    body(data);
    gw_omp_end(GW_CLASS_OMP_TASK);
}

/* The digits make an octal number. */
/* clang-format off */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n)                                                                           \
    EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) EIGHT(X, n##4) EIGHT(X, n##5)      \
    EIGHT(X, n##6) EIGHT(X, n##7)
#define EACH_BODY(X)                                                                               \
    SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02) SIXTY_FOUR(X, 03) SIXTY_FOUR(X, 04)      \
    SIXTY_FOUR(X, 05) SIXTY_FOUR(X, 06) SIXTY_FOUR(X, 07)
/* clang-format on */
#define X(n)                                                                                       \
    static void task_##n(void *data)                                                               \
    {                                                                                              \
        run_body(data, n);                                                                         \
    }
EACH_BODY(X)
#undef X

static task_body *stand_in_for(task_body *body)
{
    size_t first = gw_scatter((word)body) >> (64 - TASK_BITS);
    for (size_t i = 0; i < TASK_BODIES; i++) {
        size_t index = (first + i) % TASK_BODIES;
        task_body *held = atomic_load_explicit(&task_bodies[index], memory_order_relaxed);
        if (!held && atomic_compare_exchange_strong(&task_bodies[index], &held, body))
            held = body;
#define X(n) task_##n,
        static task_body *const stand_ins[TASK_BODIES] = {EACH_BODY(X)};
#undef X
        if (held == body)
            return stand_ins[index];
    }
    GW_NOTE_ONCE(OPENMP_TASKS_UNSEEN, .number = TASK_BODIES);
    return body;
}

RUNNER(task)
{
    const word *a = args;
    return ((word(*)(task_body *, word, word, word, word, word, word, word, word, word, word,
                     word))entry->real)(stand_in_for((task_body *)a[0]), a[1], a[2], a[3], a[4],
                                        a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
}

/* ---- The family ---- */

/* clang-format off */
#define TEAM(name, runner) {"GOMP_parallel" name, run_##runner, gw_stub_gather_8, NULL, NULL}
#define TASK(name) {"GOMP_task" name, run_task, gw_stub_gather_14, NULL, NULL}
#define CALL(name, runner, region, attempt) {name, run_##runner, gw_stub_gather_6, region, attempt}
#define WAIT(name, region) CALL("GOMP_" name, wait, &gw_omp_##region, NULL)
#define LOCK(suffix, attempt)                                                                      \
    CALL("omp_set" suffix, acquire, &gw_omp_lock, attempt),                                        \
    CALL("omp_unset" suffix, release, NULL, NULL)
static const struct row rows[] = {
    TEAM("", parallel), TEAM("_sections", parallel), TEAM("_reductions", reductions),
    TEAM("_loop_static", parallel), TEAM("_loop_dynamic", parallel), TEAM("_loop_guided", parallel),
    TEAM("_loop_runtime", parallel), TEAM("_loop_nonmonotonic_dynamic", parallel),
    TEAM("_loop_nonmonotonic_guided", parallel), TEAM("_loop_nonmonotonic_runtime", parallel),
    TEAM("_loop_maybe_nonmonotonic_runtime", parallel),
    TEAM("_start", start), TEAM("_sections_start", start), TEAM("_loop_static_start", start),
    TEAM("_loop_dynamic_start", start), TEAM("_loop_guided_start", start),
    TEAM("_loop_runtime_start", start), TEAM("_end", end),
    TASK(""), TASK("loop"), TASK("loop_ull"),
    WAIT("barrier", barrier), WAIT("barrier_cancel", barrier), WAIT("loop_end", barrier),
    WAIT("loop_end_cancel", barrier), WAIT("sections_end", barrier),
    WAIT("sections_end_cancel", barrier), WAIT("single_copy_start", barrier),
    WAIT("single_copy_end", barrier), WAIT("taskwait", task_wait), WAIT("taskgroup_end", task_wait),
    WAIT("taskwait_depend", task_wait), WAIT("ordered_start", ordered), WAIT("atomic_start", atomic),
    CALL("GOMP_critical_start", acquire_own, &gw_omp_critical, NULL),
    CALL("GOMP_critical_end", release_own, NULL, NULL),
    CALL("GOMP_critical_name_start", acquire, &gw_omp_critical, NULL),
    CALL("GOMP_critical_name_end", release, NULL, NULL),
    LOCK("_lock", "omp_test_lock"), LOCK("_lock_", "omp_test_lock_"),
    LOCK("_nest_lock", NULL), LOCK("_nest_lock_", NULL),
};
/* clang-format on */
enum { ROW_COUNT = sizeof rows / sizeof *rows };

/* LLVM's runtime has these functions too, and tells of their calls through OMPT. */
static bool includes(const struct gw_module *module)
{
    return gw_module_find(module, "GOMP_parallel_start") &&
           gw_module_find(module, "omp_get_thread_num") &&
           gw_module_find(module, "omp_get_num_threads") &&
           !gw_module_find(module, "__kmpc_fork_call");
}

static const void *row_of(struct gw_library *library, const char *name)
{
    for (const struct row *row = rows; row < rows + ROW_COUNT; row++)
        if (!strcmp(name, row->name))
            return row;
    return NULL;
}

static void *bind_function(struct gw_stub *stub)
{
    static struct entry entries[GW_MOST_LIBRARIES][ROW_COUNT];
    const struct row *row = stub->row;
    const struct gw_module *module = &stub->library->module;
    /* The locks of OpenMP 2.5 are older versions of the same names. */
    if (!(gw_domains() & GW_DOMAIN_OPENMP) || stub->real != gw_symbol_in(module, row->name))
        return gw_stub_set(stub, stub->real);
    struct entry *entry = &entries[stub->library - gw_libraries][row - rows];
    entry->run = row->run; /* other threads may be storing the same */
    entry->real = stub->real;
    entry->region = row->region;
    entry->library = stub->library;
    entry->attempt = row->attempt ? gw_symbol_in(module, row->attempt) : NULL;
    entry->thread_number = gw_symbol_in(module, "omp_get_thread_num");
    entry->team_size = gw_symbol_in(module, "omp_get_num_threads");
    stub->data = entry;
    return gw_stub_set(stub, (void *)row->gather);
}

const struct gw_family gw_gomp_family = {
    .calls = "OpenMP", .includes = includes, .row = row_of, .bind = bind_function};
