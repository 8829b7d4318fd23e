/* load.c - the plugin's life: injection, CUPTI's callback, fork and exit */
#include <errno.h>
#include <stdlib.h>

#include "cuda/counters.h"
#include "cuda/plugin.h"

_Atomic bool gw_cuda_running;
__thread bool gw_cuda_inside;

static pid_t owner;

static void take_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
        gw_calls_captured();
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        gw_cuda_context_created(data->context);
        gw_counters_open(data->context);
    } else {
        gw_counters_close(data->context);
    }
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)unused;
    if (gw_cuda_inside || !atomic_load_explicit(&gw_cuda_running, memory_order_relaxed))
        return;
    int saved = errno;
    gw_cuda_inside = true;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        take_resource(id, data);
    else
        gw_calls_take(domain, id, data);
    gw_cuda_inside = false;
    errno = saved;
}

bool gw_plugin_collect(enum gw_collect how)
{
    bool before = gw_cuda_inside;
    gw_cuda_inside = true;
    bool in_flight = gw_activity_collect(how);
    gw_counters_collect(how == GW_COLLECT_ALL);
    gw_cuda_inside = before;
    return in_flight;
}

/* Exit handlers run last to first, so this one runs while the driver is still up. */
static void on_exit_begins(void)
{
    if (owner != getpid())
        return;
    gw_collector_await();
    gw_collector_finish();
}

static void after_fork_in_child(void)
{
    gw_cuda_running = false;
}

/* Subscribing also keeps a profiler that starts later from taking the buffers over. */
static CUptiResult start(void)
{
    static const CUpti_CallbackId resources[] = {CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
                                                 CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                                 CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED};
    CUpti_SubscriberHandle subscriber;
    CUptiResult result = GW_CUPTI(Subscribe, &subscriber, on_callback, NULL);
    if (result)
        return result;
    gw_counters_start();
    if (!gw_origins_start() || !gw_calls_enable(subscriber))
        return CUPTI_ERROR_OUT_OF_MEMORY;
    if ((result = gw_activity_start()))
        return result;
    if (gw_domains() & GW_DOMAIN_ALLOCATION)
        gw_memory_enable(subscriber);
    for (size_t i = 0; i < sizeof resources / sizeof *resources; i++)
        GW_CUPTI(EnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resources[i]);

    owner = getpid();
    atexit(on_exit_begins);
    pthread_atfork(NULL, NULL, after_fork_in_child);
    gw_gpu.calls_count = gw_domains() & GW_DOMAIN_KERNEL;
    gw_cuda_running = true;
    gw_collector_start();
    return CUPTI_SUCCESS;
}

/* The driver calls this, through CUDA_INJECTION64_PATH. */
GW_EXPORT int InitializeInjection(void)
{
    static _Atomic bool tried;
    if (!gw_domains() || atomic_exchange(&tried, true))
        return 1;
    int saved = errno;
    const char *obstacle = gw_cuda_open();
    CUptiResult result = obstacle ? CUPTI_SUCCESS : start();
    if (obstacle || result)
        gw_note(true, 0, "CUDA calls and kernels are not traced: %s",
                obstacle ? obstacle : gw_cupti_explain(result));
    errno = saved;
    return 1;
}
