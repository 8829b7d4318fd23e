/* client.c - gpuwrap-rocm-sdk.so: a client of rocprofiler-sdk, beside the program's own
 *
 * The probe loads it only into a process that has the SDK: see rocm/probe/sdk.c. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "probe/gpu.h"
#include "record/rocprofv3.h"
#include "rocm/bridge.h"
#include "rocm/sdk/interface.h"

#define X(name, parameters) int(*name) parameters;
static struct {
    GW_SDK_FUNCTIONS(X)
} sdk;
#undef X

static const struct gw_bridge *bridge;
static uint64_t contexts[GW_WORK_KINDS]; /* ours */
static void *callback;

/* ---- Kernels and copies ---- */

static void on_dispatch(const struct gw_sdk_event *event)
{
    const struct gw_sdk_dispatch *dispatch = event->payload;
    struct gw_reported_kernel kernel = {.queue = dispatch->queue, .dispatch = dispatch->dispatch};
    memcpy(kernel.workgroup, dispatch->workgroup, sizeof kernel.workgroup);
    memcpy(kernel.grid, dispatch->grid, sizeof kernel.grid);
    if (event->operation == GW_SDK_ENQUEUE && event->phase == GW_SDK_ENTER)
        bridge->kernel_enqueued(&kernel);
    else if (event->operation == GW_SDK_COMPLETE)
        bridge->kernel_ended(&kernel, dispatch->times.start, dispatch->times.end);
}

/* The SDK keeps `word` from one phase to the next. */
static void on_copy(const struct gw_sdk_event *event, uint64_t *word)
{
    const struct gw_sdk_times *times = event->payload;
    if (event->phase == GW_SDK_ENTER)
        *word = bridge->copy_submitted();
    else if (event->phase == GW_SDK_EXIT && *word)
        bridge->copy_ended(*word, times->start, times->end);
}

static void on_event(const struct gw_sdk_event *event, uint64_t *word)
{
    int saved = errno;
    if (event->kind == GW_SDK_KERNEL_DISPATCH)
        on_dispatch(event);
    else if (event->kind == GW_SDK_MEMORY_COPY)
        on_copy(event, word);
    errno = saved;
}

static void on_record_0(struct gw_sdk_record_0 record, uint64_t *word)
{
    on_event(&record.event, word);
}

static void on_record_1(struct gw_sdk_record_1 record, uint64_t *word)
{
    on_event(&record.event, word);
}

/* ---- When to ask the SDK for reports ----
 *
 * Besides its cost for kernels, the SDK completes the signal of a copy that it reports on the
 * runtime's event thread. That is slower, and hangs if a host callback is waiting there for the
 * copy.
 *
 * The SDK does not tell what other clients trace, only whether their contexts are started. An idle
 * profiler, such as PyTorch's, has one started for the names of kernels, and others stopped.
 * Whether anyone traces kernels shows with a queue's first packet. Unless nobody does, a client
 * that does not look idle is presumed to trace copies too. But once the program has host callbacks,
 * nothing short of a copy that has lost its times to the SDK counts as proof. */

enum { MOST_OTHERS = 8 };
static uint64_t stopped[MOST_OTHERS]; /* the others' contexts that were stopped at first */
static size_t stopped_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool started[GW_WORK_KINDS], for_good[GW_WORK_KINDS], finalized;
static _Atomic bool copies_presumed;

/* The SDK numbers contexts as they are made. */
static void survey_others(void)
{
    size_t started_count = 0;
    int is_active;
    uint64_t context = contexts[GW_KERNELS];
    while (!sdk.context_is_active(context - 1, &is_active))
        context--;
    for (stopped_count = 0; !sdk.context_is_active(context, &is_active); context++) {
        if (context == contexts[GW_KERNELS] || context == contexts[GW_COPIES])
            continue;
        if (is_active || stopped_count == MOST_OTHERS)
            started_count++;
        else
            stopped[stopped_count++] = context;
    }
    copies_presumed = started_count > 1 || !stopped_count;
}

static bool another_has_started(void)
{
    int is_active = 0;
    for (size_t i = 0; i < stopped_count && !is_active; i++)
        sdk.context_is_active(stopped[i], &is_active);
    return is_active;
}

static void set_started(enum gw_work work, bool wanted)
{
    int saved = errno;
    pthread_mutex_lock(&lock);
    if (started[work] != wanted && !finalized &&
        !(wanted ? sdk.start_context : sdk.stop_context)(contexts[work]))
        started[work] = wanted;
    pthread_mutex_unlock(&lock);
    errno = saved;
}

static bool is_wanted(enum gw_work work)
{
    if (for_good[work])
        return true;
    if (work == GW_KERNELS)
        return another_has_started();
    return !gw_gpu.calls_back && (copies_presumed || another_has_started());
}

static void rest_from(enum gw_work work)
{
    if (started[work] && !finalized && !is_wanted(work))
        set_started(work, false);
}

static bool reports(enum gw_work work)
{
    if (work == GW_COPIES && gw_gpu.calls_back)
        rest_from(work);
    if (!started[work] && !finalized && is_wanted(work))
        set_started(work, true);
    return started[work];
}

static void insist(enum gw_work work)
{
    for_good[work] = true;
    set_started(work, true);
}

static void learn(bool at_work)
{
    if (at_work) {
        insist(GW_KERNELS);
    } else {
        copies_presumed = false;
        rest_from(GW_COPIES);
    }
}

static void rest(void)
{
    for (enum gw_work work = 0; work < GW_WORK_KINDS; work++)
        rest_from(work);
}

/* ---- The client's life ---- */

static void on_tables(int table, uint64_t version, uint64_t instance, void **tables, uint64_t count,
                      void *data)
{
    static const struct gw_sdk offer = {reports, insist, learn, rest};
    (void)version, (void)instance, (void)data;
    if (table == GW_SDK_HSA_TABLE && count) {
        survey_others();
        bridge->load(tables[0], &offer);
    }
}

static bool make_context(enum gw_work work, int kind)
{
    return !sdk.create_context(&contexts[work]) &&
           !sdk.configure_callback_tracing_service(contexts[work], kind, NULL, 0, callback, NULL);
}

static int initialize(void *finalize, void *data)
{
    (void)finalize, (void)data;
    if (make_context(GW_KERNELS, GW_SDK_KERNEL_DISPATCH) &&
        make_context(GW_COPIES, GW_SDK_MEMORY_COPY) &&
        !sdk.at_intercept_table_registration(on_tables, GW_SDK_HSA_TABLE, NULL))
        return 0;
    GW_NOTE(SDK_REFUSED);
    return -1;
}

static void finalize(void *data)
{
    (void)data;
    finalized = true;
    started[GW_KERNELS] = started[GW_COPIES] = false;
    bridge->finish();
}

static bool find_functions(void)
{
#define X(name, parameters)                                                                        \
    if (!(sdk.name = gw_symbol_next("rocprofiler_" #name)))                                        \
        return false;
    GW_SDK_FUNCTIONS(X)
#undef X
    return true;
}

/* The SDK finds the client by itself. The probe needs only an address, to learn this file's path.
 */
GW_PLUGIN_OFFERS(bridge);

GW_EXPORT gw_sdk_configure rocprofiler_configure;
struct gw_sdk_client *rocprofiler_configure(uint32_t version, const char *version_text,
                                            uint32_t priority, void *id)
{
    static struct gw_sdk_client client = {sizeof client, initialize, finalize, NULL};
    (void)priority, (void)id;
    /* The HSA plugin works with a rocprofv3 that gpuwrap has started. */
    if (!(gw_domains() & (GW_DOMAIN_KERNEL | GW_DOMAIN_COPY)) || getenv(GW_ROCPROFV3_VARIABLE))
        return NULL;
    if (version < GW_SDK_OLDEST || version >= GW_SDK_UNKNOWN || !find_functions()) {
        GW_NOTE(SDK_RELEASE_UNKNOWN, .subject = version_text);
        return NULL;
    }
    bridge = gw_plugin_open(GW_HSA_PLUGIN_FILE);
    callback = version < GW_SDK_1 ? (void *)on_record_0 : (void *)on_record_1;
    return bridge && !bridge->is_tracing() ? &client : NULL;
}
