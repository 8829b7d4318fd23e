/* ompt.c - LLVM's and Intel's runtimes, through OpenMP's interface for tools
 *
 * A runtime takes one tool, which it finds by calling ompt_start_tool(). Every definition of that
 * name gets a stub, the runtime's own among them, and we answer only where nobody else has. The
 * numbers and types here are those of the OpenMP 5 standard. */
#include <stdlib.h>

#include "openmp/visits.h"
#include "probe/library.h"

/* The callbacks' parameters are the standard's, and most take more than is needed. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

typedef void *slot; /* ompt_data_t: a word that the runtime keeps for us */

enum { SCOPE_BEGIN = 1, IMPLICIT_TASK = 2, LEAGUE = 0x40000000 };
enum { OLD_IMPLICIT_BARRIER = 2, TASKWAIT = 5, TASKGROUP, REDUCTION, CLOSING_BARRIER = 9, TEAMS };
enum { LOCK = 1, NEST_LOCK = 3, CRITICAL = 5, ATOMIC, ORDERED };
enum { TASK_YIELD = 2, TASK_SWITCH = 7 };

static struct gw_module runtime; /* the latest to have started */

/* The runtime's helper threads form a team of its own, which lasts as long as the process. */
static void on_parallel_begin(slot *task, const void *frame, slot *parallel, unsigned wanted,
                              int flags, const void *caller)
{
    bool is_helpers =
        gw_module_contains(&runtime, caller) && gw_omp_state().cls == GW_CLASS_FUNCTION;
    *parallel =
        flags & LEAGUE || is_helpers ? NULL : (void *)gw_omp_fork(caller, (struct gw_omp_body){0});
}

static void on_parallel_end(slot *parallel, slot *task, int flags, const void *caller)
{
    if (parallel && *parallel)
        gw_omp_join(*parallel);
}

static void on_implicit_task(int scope, slot *parallel, slot *task, unsigned size, unsigned index,
                             int flags)
{
    gw_omp_work_is_near();
    if (scope == SCOPE_BEGIN && flags & IMPLICIT_TASK && parallel && *parallel)
        gw_omp_work_begin(*parallel, index, size);
}

/* Where a runtime has lost a call's address, it gives one of its own, or that of the region. */
static const void *site_of(const void *caller)
{
    return gw_module_contains(&runtime, caller) || caller == gw_omp_state().key ? NULL : caller;
}

/* Older runtimes have one kind for all implicit barriers. They give the closing one the region's
 * own address on the master, and none on a worker. */
static void on_wait(int kind, int scope, slot *parallel, slot *task, const void *caller)
{
    struct gw_omp_state state = gw_omp_state();
    const struct gw_region *region =
        kind == TASKWAIT || kind == TASKGROUP ? &gw_omp_task_wait : &gw_omp_barrier;
    if (kind == REDUCTION || kind == TEAMS || state.cls == GW_CLASS_FUNCTION)
        return;
    if (scope != SCOPE_BEGIN)
        gw_omp_end(region->cls);
    else if (kind == CLOSING_BARRIER ||
             (kind == OLD_IMPLICIT_BARRIER && (!caller || caller == state.key)))
        gw_omp_work_end();
    else
        gw_omp_begin(region, site_of(caller), 0, NULL);
}

/* Some runtimes announce a mere attempt like this too, and then say nothing if it fails. */
static GW_TLS uint64_t asked_at;

static void on_acquire(int kind, unsigned hint, unsigned method, uint64_t lock, const void *caller)
{
    asked_at = gw_now();
}

static void on_acquired(int kind, uint64_t lock, const void *caller)
{
    const struct gw_region *region = kind == LOCK || kind == NEST_LOCK ? &gw_omp_lock
                                     : kind == CRITICAL                ? &gw_omp_critical
                                     : kind == ATOMIC                  ? &gw_omp_atomic
                                     : kind == ORDERED                 ? &gw_omp_ordered
                                                                       : NULL;
    if (!region)
        return;
    gw_omp_begin(region, site_of(caller), asked_at, NULL);
    if (gw_omp_end(GW_CLASS_OMP_LOCK) && kind <= CRITICAL)
        gw_omp_acquired((void *)lock);
}

static void on_released(int kind, uint64_t lock, const void *caller)
{
    gw_omp_released((void *)lock);
}

static void on_task_create(slot *parent, const void *frame, slot *task, int flags, int dependent,
                           const void *caller)
{
    *task = (void *)caller;
}

/* A task that runs amid work is part of that work. A visit's key is the task that it interrupts. */
static void on_task_schedule(slot *prior, int status, slot *next)
{
    struct gw_omp_state state = gw_omp_state();
    if (state.cls == GW_CLASS_OMP_TASK && next && state.key == next)
        gw_omp_end(GW_CLASS_OMP_TASK);
    else if (gw_class_kind(state.cls) == GW_REGION_THREAD_WAIT && next &&
             (status == TASK_SWITCH || status == TASK_YIELD))
        gw_omp_begin(&gw_omp_task, *next, 0, prior);
}

static int initialize(void *(*look_up)(const char *name), int device, slot *own)
{
    static const struct {
        int event;
        void *function;
    } callbacks[] = {{3, on_parallel_begin}, {4, on_parallel_end},  {5, on_task_create},
                     {6, on_task_schedule},  {7, on_implicit_task}, {16, on_wait},
                     {17, on_released},      {26, on_acquire},      {27, on_acquired}};
    int (*set_callback)(int event, void *function) = look_up("ompt_set_callback");
    if (!set_callback || !gw_module_at((void *)look_up, &runtime))
        return false;
    for (size_t i = 0; i < sizeof callbacks / sizeof *callbacks; i++)
        set_callback(callbacks[i].event, callbacks[i].function);
    return true;
}

static void finalize(slot *own)
{
}

/* The runtime looks for these only if the first call has found no tool. */
static bool has_later_tool(void)
{
    const char *libraries = getenv("OMP_TOOL_LIBRARIES");
    return (libraries && *libraries) || gw_symbol_in_program("__tsan_init") ||
           gw_symbol_next("__tsan_init");
}

static void *start_tool(unsigned version, const char *description)
{
    static struct {
        void *initialize, *finalize;
        slot own;
    } ours = {initialize, finalize, NULL};
    static GW_TLS bool is_asking; /* one definition may call the next */
    void *(*real)(unsigned, const char *) = gw_stub_called->real;
    if (is_asking)
        return real(version, description);
    is_asking = true;
    void *other = real(version, description);
    is_asking = false;
    if (!other && !has_later_tool())
        return &ours;
    GW_NOTE_ONCE(OPENMP_OTHER_TOOL);
    return other;
}

static bool includes(const struct gw_module *module)
{
    return gw_module_find(module, "ompt_start_tool");
}

static const void *row_of(struct gw_library *library, const char *name)
{
    return strcmp(name, "ompt_start_tool") ? NULL : library;
}

static void *bind_function(struct gw_stub *stub)
{
    stub->data = start_tool;
    return gw_stub_set(stub,
                       gw_domains() & GW_DOMAIN_OPENMP ? (void *)gw_stub_announce : stub->real);
}

const struct gw_family gw_ompt_family = {
    .calls = "OpenMP", .includes = includes, .row = row_of, .bind = bind_function};
