/* load.c - the plugin's life: the runtime's tool interface, and the end of the process */
#include "rocm/plugin.h"

#include <errno.h>
#include <stdlib.h>

/* By this symbol, ROCm 5.3 and later find the plugin among the libraries already loaded. */
GW_EXPORT const uint32_t HSA_AMD_TOOL_PRIORITY = 100;

void *gw_hsa_next[GW_SLOT_COUNT];
struct gw_hsa_habits gw_hsa_habits;
const struct gw_sdk *gw_sdk;

static const struct gw_hsa_root *tables;
static pid_t owner; /* a forked child has no runtime, and must touch nothing of its parent's */

static bool is_tracing(void)
{
    return owner == getpid();
}

static void collect(void)
{
    int saved = errno;
    gw_queues_collect(GW_COLLECT_OLDEST);
    gw_copies_collect(GW_COLLECT_OLDEST);
    gw_watch_collect(GW_COLLECT_OLDEST);
    errno = saved;
}

bool gw_plugin_collect(enum gw_collect how)
{
    gw_watch_collect(how);
    bool kernels = gw_queues_collect(how), reported = gw_reported_collect(how),
         copies = gw_copies_collect(how);
    if (how == GW_COLLECT_ENDED) {
        gw_queues_tend();
        gw_timers_tend();
    }
    return kernels || reported || copies;
}

static const struct gw_gpu_backend backend = {
    .collect = collect,
    .count = gw_queues_count,
    .watch = gw_watch_start,
    .cpu_transfer = gw_copy_by_cpu,
    .announce = gw_watch_announce,
    .managed_allocated = gw_memory_managed_allocated,
    .managed_freeing = gw_memory_managed_freeing,
    .device_of_agent = gw_device_id_of_agent,
    .device_of_ordinal = gw_device_id_of_ordinal,
};

void *gw_hook(enum gw_hsa_slot slot, void *function)
{
    void **place = gw_hsa_slot(tables, slot), *previous = place ? *place : NULL;
    /* Events have no handler until a tool gives one; an empty function slot must stay empty. */
    if (previous || (place && slot >= GW_SLOT_hsa_amd_tool_scratch_event_alloc_start))
        *place = function;
    return previous;
}

/* The variable is read as HIP reads it. */
static bool direct_dispatch(void)
{
    const char *value = getenv("AMD_DIRECT_DISPATCH");
    return !value || !strcmp(value, "true") || strtol(value, NULL, 10);
}

/* Exit handlers run last to first, so this one runs while HIP still has its kernels loaded. */
static void on_exit_begins(void)
{
    if (is_tracing())
        gw_collector_await();
}

/* The child has neither our thread nor our signals, and may have inherited a held lock. Its exit
 * handlers still call the runtime, so they must find no hook. */
static void after_fork_in_child(void)
{
    for (enum gw_hsa_slot slot = 0; owner && slot < GW_SLOT_COUNT; slot++) {
        void **place = gw_hsa_slot(tables, slot);
        if (place)
            *place = gw_hsa_next[slot];
    }
    gw_gpu.backend = NULL;
    gw_gpu.sees_work = false;
}

/* By the time that ROCm 7.2 unloads its tools, it refuses to tell any times. */
static hsa_status_t shut_down(void)
{
    int saved = errno;
    gw_queues_collect(GW_COLLECT_ENDED);
    gw_copies_collect(GW_COLLECT_ENDED);
    errno = saved;
    return GW_HSA(hsa_shut_down)();
}

static void register_handlers(void)
{
    atexit(on_exit_begins);
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

static void install(const struct gw_hsa_root *root, const struct gw_sdk *sdk)
{
    uint32_t domains = gw_domains();
    tables = root;
    gw_sdk = sdk;
    gw_hsa_habits = gw_hsa_habits_of(root);
    for (enum gw_hsa_slot slot = 0; slot < GW_SLOT_COUNT; slot++) {
        void **place = gw_hsa_slot(root, slot);
        gw_hsa_next[slot] = place ? *place : NULL;
    }
    gw_devices_load();
    gw_operations_load();
    gw_gpu.direct = direct_dispatch();
    gw_gpu.sees_work = domains & (GW_DOMAIN_KERNEL | GW_DOMAIN_COPY);
    if (gw_gpu.sees_work) {
        gw_kernels_install();
        gw_signals_install();
        gw_timers_load();
        gw_copies_install();
        gw_blocking_install();
        GW_HOOK(hsa_shut_down, shut_down);
        gw_queues_install(root);
    }
    if (domains & GW_DOMAIN_ALLOCATION)
        gw_memory_install();
    if (domains & GW_DOMAIN_SCRATCH)
        gw_scratch_install();
    gw_api_install();

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handlers);
    owner = getpid();
    gw_gpu.backend = &backend;
    gw_marker_name_devices();
}

/* Runs at each first hsa_init: from the SDK's plugin if that is at work, and from the runtime. */
static void load(const struct gw_hsa_root *root, const struct gw_sdk *sdk)
{
    int saved = errno;
    if (!gw_domains() || is_tracing()) {
        /* Not under gpuwrap, or found by two routes. */
    } else if (gw_hsa_known(root)) {
        install(root, sdk);
    } else {
        GW_NOTE(HSA_TABLES_UNKNOWN, .number = root->version.major);
    }
    errno = saved;
}

GW_EXPORT bool OnLoad(const struct gw_hsa_root *root, uint64_t version, uint64_t failure_count,
                      const char *const *failures)
{
    (void)version, (void)failure_count, (void)failures;
    load(root, NULL);
    return true;
}

/* Runs at the last hsa_shut_down, which HIP before 6.2 never calls. */
GW_EXPORT void OnUnload(void)
{
    if (!is_tracing())
        return;
    int saved = errno;
    owner = 0;
    gw_gpu.backend = NULL;
    gw_collector_finish();
    gw_queues_unload();
    gw_timers_unload();
    errno = saved;
}

/* The hooks stay in place, since later destructors may still use the GPU. */
__attribute__((destructor)) static void on_exit_ends(void)
{
    if (is_tracing())
        gw_collector_finish();
}

static const struct gw_bridge bridge = {
    .is_tracing = is_tracing,
    .load = load,
    .finish = on_exit_ends,
    .kernel_enqueued = gw_reported_enqueued,
    .kernel_ended = gw_reported_ended,
    .copy_submitted = gw_copy_submitted,
    .copy_ended = gw_copy_reported,
};
GW_PLUGIN_OFFERS(bridge);
