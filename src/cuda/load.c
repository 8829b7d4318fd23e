/* load.c - the plugin's life: injection, CUPTI's callback, fork and exit */
#include <errno.h>
#include <stdlib.h>

#include "cuda/counters.h"
#include "cuda/guest.h"
#include "cuda/probe/cupti.h"

#define LINKED_IN "the program has a CUPTI of its own linked in; link the shared one"

_Atomic bool gw_cuda_running, gw_cuda_exiting;
uint32_t gw_cupti_version;
__thread bool gw_cuda_inside;

static _Atomic pid_t owner; /* 0 once its exit has begun */
static _Atomic bool tried, attached;
static pthread_mutex_t attaching = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void begin_collecting(void);

static void take_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
        gw_calls_captured();
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        begin_collecting();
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
    gw_turns_tick();
    bool in_flight = gw_activity_collect(how);
    gw_counters_collect(how == GW_COLLECT_ALL);
    if (how == GW_COLLECT_ALL) /* the program may have chosen one since */
        gw_nvtx_note_rival();
    gw_cuda_inside = before;
    return in_flight;
}

/* Exit handlers run last to first, so this one runs while the driver is still up. */
static void on_exit_begins(void)
{
    pid_t self = getpid();
    if (!atomic_compare_exchange_strong(&owner, &self, 0))
        return;
    gw_cuda_exiting = true;
    gw_guest_exit_begins();
    gw_collector_await();
    gw_collector_finish();
}

static void after_fork_in_child(void)
{
    gw_cuda_running = false;
}

static CUptiResult start(void)
{
    static const CUpti_CallbackId resources[] = {CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
                                                 CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                                 CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED};
    CUptiResult result = gw_subscriber_start(on_callback);
    if (result)
        return result;
    GW_CUPTI(GetVersion, &gw_cupti_version);
    gw_counters_start();
    result =
        gw_origins_start() && gw_calls_enable() ? gw_activity_start() : CUPTI_ERROR_OUT_OF_MEMORY;
    if (result) {
        gw_activity_stop();
        gw_subscriber_stop();
        return result;
    }
    if (gw_domains() & GW_DOMAIN_ALLOCATION)
        gw_memory_enable();
    for (size_t i = 0; i < sizeof resources / sizeof *resources; i++)
        gw_subscriber_enable(CUPTI_CB_DOMAIN_RESOURCE, resources[i]);
    gw_cupti_forget_error();
    gw_gpu.calls_count = gw_domains() & GW_DOMAIN_KERNEL;
    gw_cuda_running = true;
    return CUPTI_SUCCESS;
}

/* A guest may come before CUDA starts, or while another thread is starting it. */
bool gw_cuda_attach(void *function)
{
    pthread_mutex_lock(&attaching);
    if (!atomic_exchange(&tried, true)) {
        const char *obstacle = gw_cupti_is_linked_in() ? LINKED_IN : gw_cuda_open(function);
        CUptiResult result = obstacle ? CUPTI_SUCCESS : start();
        if (obstacle || result)
            GW_NOTE(CUDA_NOT_TRACED, .cause = obstacle ? obstacle : gw_cupti_explain(result));
        attached = gw_cuda_running;
    }
    pthread_mutex_unlock(&attaching);
    return attached;
}

void gw_cuda_detach(const char *cause)
{
    pthread_mutex_lock(&attaching);
    if (gw_cuda_running) {
        GW_NOTE(CUPTI_GIVEN_UP, .cause = cause);
        gw_gpu.calls_count = false;
        gw_turns_end();
        gw_activity_stop();
        on_exit_begins();
        gw_subscriber_stop();
        GW_CUPTI(Finalize);
        gw_cupti_stop_sharing(gw_cupti_in_open_copy);
        attached = false;
        gw_cuda_running = false;
    }
    pthread_mutex_unlock(&attaching);
}

/* This waits for CUDA to start, since until then a process may fork and go on in the child. */
static void begin_collecting(void)
{
    static _Atomic bool begun;
    if (!gw_cuda_running || atomic_exchange(&begun, true))
        return;
    owner = getpid();
    atexit(on_exit_begins);
    pthread_atfork(NULL, NULL, after_fork_in_child);
    gw_collector_start();
    /* Only the last flush gives what shares a buffer with a kernel that is still running. */
    gw_gpu.before_exit = on_exit_begins;
    at_quick_exit(on_exit_begins);
}

/* The driver calls this, through CUDA_INJECTION64_PATH. */
GW_EXPORT int InitializeInjection(void)
{
    int saved = errno;
    gw_cuda_injected = true;
    gw_nvtx_note_rival();
    if (gw_domains() && !tried)
        gw_cuda_attach(NULL);
    begin_collecting();
    errno = saved;
    return 1;
}
