/* calls.c - the runtime's and the driver's calls, as regions and as the origins of operations */
#include <fnmatch.h>
#include <stdlib.h>

#include "cuda/counters.h"
#include "cuda/plugin.h"
#include "record/settings.h"

enum { ISSUES = GW_FUNCTION_ISSUES };

/* The first pattern that fits a name without its "cuda" or "cu" holds. Any other function only
 * reads or sets state, and is traced when the runtime is asked for by name. */
static const struct rule {
    const char *pattern;
    enum gw_class cls;
    uint32_t flags;
} rules[] = {
    {"LaunchHostFunc", GW_CLASS_GPU_CALL, 0},
    {"Launch*", GW_CLASS_GPU_LAUNCH, ISSUES},
    {"GraphLaunch", GW_CLASS_GPU_LAUNCH, ISSUES | GW_FUNCTION_GRAPH},
    {"Mem[cs][pe][yt]*Async", GW_CLASS_GPU_ASYNC_COPY, ISSUES},
    {"Mem[cs][pe][yt]*", GW_CLASS_GPU_COPY, ISSUES},
    {"MemPrefetch*", GW_CLASS_GPU_ASYNC_COPY, ISSUES},
    {"*Synchronize", GW_CLASS_GPU_SYNC, 0},
    {"Malloc*", GW_CLASS_GPU_ALLOCATE, 0},
    {"MemAlloc*", GW_CLASS_GPU_ALLOCATE, 0},
    {"*HostAlloc", GW_CLASS_GPU_ALLOCATE, 0},
    {"MemCreate", GW_CLASS_GPU_ALLOCATE, 0},
    {"Free", GW_CLASS_GPU_SYNC_FREE, 0},
    {"MemFree", GW_CLASS_GPU_SYNC_FREE, 0},
    {"Free*", GW_CLASS_GPU_FREE, 0},
    {"MemFree*", GW_CLASS_GPU_FREE, 0},
    {"MemRelease", GW_CLASS_GPU_FREE, 0},
    {"*HostRegister", GW_CLASS_GPU_CALL, 0},
    {"*HostUnregister", GW_CLASS_GPU_CALL, 0},
    {"EventRecord*", GW_CLASS_GPU_CALL, 0},
    {"StreamWait*", GW_CLASS_GPU_CALL, 0},
    {"StreamAddCallback", GW_CLASS_GPU_CALL, 0},
    {"GraphInstantiate*", GW_CLASS_GPU_CALL, 0},
    {"GraphUpload", GW_CLASS_GPU_CALL, 0},
    {"ModuleLoad*", GW_CLASS_GPU_CALL, 0},
    {"DeviceReset", GW_CLASS_GPU_CALL, 0},
    {"EventQuery", GW_CLASS_GPU_QUERY, 0},
    {"StreamQuery", GW_CLASS_GPU_QUERY, 0},
};

struct function {
    struct gw_function is;
    bool shows_ends; /* when it returns, the program may know that work has ended */
    char name[];
};

static struct function *functions[2][GW_CALLBACK_IDS]; /* the driver's, then the runtime's */

/* The runtime calls the driver, and only the outermost call is the program's. */
static __thread struct open_call {
    unsigned depth;
    struct gw_gpu_call call;
    struct gw_cuda_origin *origin;
    bool captured;
} current;

/* CUPTI's names have suffixes for versions and for per-thread streams: cudaMalloc_v3020. */
static struct function *describe(const char *symbol)
{
    symbol += strspn(symbol, "_");
    size_t length = strcspn(symbol, "_");
    struct function *described = calloc(1, sizeof *described + length + 1);
    if (!described)
        return NULL;
    struct gw_function *function = &described->is;
    char *name = memcpy(described->name, symbol, length);
    *function = (struct gw_function){
        {name, GW_API_CUDA, GW_CLASS_GPU_CALL}, GW_API_CUDA, .domain = GW_DOMAIN_HIP_QUERY};
    const char *stem = name + (!strncmp(name, "cuda", 4) ? 4 : !strncmp(name, "cu", 2) ? 2 : 0);
    for (const struct rule *rule = rules; rule < rules + sizeof rules / sizeof *rules; rule++)
        if (!fnmatch(rule->pattern, stem, 0)) {
            function->region.cls = rule->cls;
            function->flags = rule->flags;
            if (rule->cls != GW_CLASS_GPU_QUERY)
                function->domain = GW_DOMAIN_HIP_RUNTIME;
            break;
        }
    enum gw_class cls = function->region.cls;
    described->shows_ends = cls == GW_CLASS_GPU_SYNC || cls == GW_CLASS_GPU_QUERY ||
                            (cls == GW_CLASS_GPU_COPY && !strncmp(stem, "Memcpy", 6));
    return described;
}

bool gw_calls_enable(void)
{
    for (int runtime = 0; runtime < 2; runtime++) {
        CUpti_CallbackDomain domain =
            runtime ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
        const char *symbol;
        for (CUpti_CallbackId id = 1; id < GW_CALLBACK_IDS; id++) {
            if (GW_CUPTI(GetCallbackName, domain, id, &symbol) || !symbol || !strstr(symbol, "cu"))
                continue;
            const struct function *described = functions[runtime][id] = describe(symbol);
            if (!described)
                return false;
            const struct gw_function *function = &described->is;
            /* The runtime asks the driver for much on its own behalf, outside any call. */
            bool chatter = !runtime && function->domain == GW_DOMAIN_HIP_QUERY &&
                           function->region.cls != GW_CLASS_GPU_QUERY;
            if (function->flags & ISSUES || (described->shows_ends && !runtime) ||
                (gw_domains() & function->domain && !chatter))
                gw_subscriber_enable(domain, id);
        }
    }
    return true;
}

static bool launches_one_kernel(const struct gw_function *function)
{
    return function->region.cls == GW_CLASS_GPU_LAUNCH && !(function->flags & GW_FUNCTION_GRAPH);
}

static void enter(struct open_call *open, const struct gw_function *function,
                  const CUpti_CallbackData *data)
{
    gw_gpu_begin(&open->call, function, NULL, GW_STREAM_UNKNOWN);
    open->captured = false;
    open->origin = NULL;
    if (open->call.issuer != &open->call)
        return;
    bool launches = function->region.cls == GW_CLASS_GPU_LAUNCH;
    enum gw_timing timing =
        launches ? atomic_load_explicit(&gw_kernel_timing, memory_order_relaxed) : GW_TIMING_ALWAYS;
    if (launches && gw_probe.modes & GW_MODE_TURNS && !open->call.origin.muted)
        atomic_fetch_add_explicit(&gw_launches[timing], 1, memory_order_relaxed);
    if (timing != GW_TIMING_OFF)
        gw_activity_expect(launches);
    /* The kernel may be seen to end before the call returns, so its waiter is held from now. */
    if (!gw_gpu.calls_count || !launches_one_kernel(function))
        open->call.origin.waiter = NULL;
    gw_waiter_hold(open->call.origin.waiter);
    open->origin = gw_origin_keep(data->correlationId, &open->call.origin, timing);
}

static void leave(struct open_call *open, const CUpti_CallbackData *data)
{
    struct gw_gpu_call *call = &open->call;
    bool polls = call->function->region.cls == GW_CLASS_GPU_QUERY;
    bool may_return_text = call->function->domain == GW_DOMAIN_HIP_QUERY && !polls;
    int result = may_return_text ? 0 : *(const int *)data->functionReturnValue;
    call->missed = polls && result == GW_NOT_READY;
    if (open->origin && (result || open->captured)) {
        gw_waiter_release(atomic_exchange(&open->origin->waiter, NULL), false);
        open->origin->used = true;
        call->unsure = true;
    } else if (open->origin && call->origin.waiter) {
        call->issued++;
    }
    if (open->origin && open->origin->timing == GW_TIMING_OFF) { /* no kernel will be seen to end */
        if (call->origin.waiter)
            gw_waiter_release(atomic_exchange(&open->origin->waiter, NULL), false);
        atomic_store_explicit(&open->origin->used, true, memory_order_relaxed);
    }
    if (open->origin && !open->origin->used && GW_UNLIKELY(gw_cuda_exiting))
        GW_NOTE_ONCE(ISSUED_DURING_EXIT);
    if (open->origin) {
        open->origin->is_kernel = launches_one_kernel(call->function);
        atomic_store_explicit(&open->origin->returned, true, memory_order_release);
    }
    gw_gpu_end(call);
}

void gw_calls_take(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    const struct function *described = id < GW_CALLBACK_IDS ? functions[runtime][id] : NULL;
    struct open_call *open = &current;
    bool entering = data->callbackSite == CUPTI_API_ENTER;
    if (!described || (!entering && !open->depth)) /* CUDA started within this call */
        return;
    const struct gw_function *function = &described->is;
    if (entering && !open->depth++)
        enter(open, function, data);
    if (runtime) {
        /* The driver's call within it does the work. */
    } else if (gw_class_has(function->region.cls, GW_ALLOCATES)) {
        gw_memory_take(id, data);
    } else if (GW_UNLIKELY(gw_counters_watch_launches) &&
               function->region.cls == GW_CLASS_GPU_LAUNCH && open->origin) {
        if (entering)
            gw_counters_before_launch(id, data, open->origin, launches_one_kernel(function));
        else
            gw_counters_after_launch(data);
    }
    if (entering || --open->depth)
        return;
    leave(open, data);
    if (described->shows_ends && *(const int *)data->functionReturnValue != GW_NOT_READY)
        gw_activity_catch_up();
    else if (open->origin && open->origin->timing != GW_TIMING_OFF)
        gw_activity_issued();
}

void gw_calls_captured(void)
{
    current.captured = current.depth && !(current.call.function->flags & GW_FUNCTION_GRAPH);
}
