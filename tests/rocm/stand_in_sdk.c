/* stand_in_sdk.c - plays librocprofiler-sdk, as far as its clients here can tell
 *
 * It finds clients by the SDK's rules, takes the queues, and while a client asks for them replaces
 * the signals of kernels and copies. STAND_IN_SDK_VERSION chooses its version, and so its records.
 * With STAND_IN_SDK_COUNT, it says in the end how many kernels it reported.
 */
#include <dlfcn.h>
#include <hsa/hsa_ext_amd.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "require.h"
#include "rocm/packet.h"
#include "rocm/sdk/interface.h"
#include "rocm/table.h"

enum { MOST = 16, FIRST_CONTEXT = 700 };

static uint32_t version = GW_SDK_1;
static gw_sdk_configure *configures[MOST];
static struct gw_sdk_client *clients[MOST];
static size_t client_count, context_count;
static gw_sdk_table_callback *table_callback;
static bool initialized;
static struct context {
    void *callbacks[GW_SDK_MEMORY_COPY + 1];
    _Atomic bool active;
} contexts[MOST];

static void *runtime[GW_SLOT_COUNT];
#define HSA(name) ((__typeof__(name) *)runtime[GW_SLOT_##name])

/* ---- Clients ---- */

static void add_client(gw_sdk_configure *configure)
{
    for (size_t i = 0; i < client_count; i++)
        if (configures[i] == configure)
            return;
    if (configure)
        configures[client_count++] = configure;
}

static void find_clients(void)
{
    char *listed = strdup(getenv("ROCP_TOOL_LIBRARIES") ?: "");
    if (strrchr(listed, ':')) /* as the real one does, it loses what follows the last colon */
        *strrchr(listed, ':') = 0;
    for (char *rest = listed, *path; (path = strsep(&rest, ":")) && *path;)
        add_client(dlsym(dlopen(path, RTLD_LAZY), "rocprofiler_configure"));
    free(listed);
    gw_sdk_configure *visible = dlsym(RTLD_DEFAULT, "rocprofiler_configure");
    add_client(visible);
    for (const struct link_map *map = _r_debug.r_map->l_next; visible && map; map = map->l_next) {
        void *library = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
        add_client(library ? dlsym(library, "rocprofiler_configure") : NULL);
    }
}

static _Atomic size_t in_flight;
static _Atomic uint64_t dispatches;

static void await_reports(void)
{
    while (in_flight)
        usleep(100);
}

static void finalize(void)
{
    await_reports();
    if (getenv("STAND_IN_SDK_COUNT"))
        printf("%lu kernels reported\n", dispatches);
    for (size_t i = 0; i < client_count; i++)
        if (clients[i])
            clients[i]->finalize(clients[i]->data);
}

static void initialize(void)
{
    if (initialized)
        return;
    initialized = true;
    version = atoi(getenv("STAND_IN_SDK_VERSION") ?: "10000");
    find_clients();
    for (size_t i = 0; i < client_count; i++)
        clients[i] = configures[i](version, "of the stand-in", i, (uint64_t[3]){0});
    for (size_t i = 0; i < client_count; i++)
        if (clients[i])
            clients[i]->initialize(NULL, clients[i]->data);
    atexit(finalize);
}

int rocprofiler_force_configure(gw_sdk_configure *configure)
{
    if (initialized)
        return GW_SDK_ERROR;
    add_client(configure);
    initialize();
    return GW_SDK_SUCCESS;
}

int rocprofiler_create_context(uint64_t *context)
{
    *context = FIRST_CONTEXT + context_count++;
    return GW_SDK_SUCCESS;
}

int rocprofiler_start_context(uint64_t context)
{
    contexts[context - FIRST_CONTEXT].active = true;
    return GW_SDK_SUCCESS;
}

int rocprofiler_stop_context(uint64_t context)
{
    contexts[context - FIRST_CONTEXT].active = false;
    return GW_SDK_SUCCESS;
}

int rocprofiler_context_is_active(uint64_t context, int *is_active)
{
    if (context - FIRST_CONTEXT >= context_count)
        return GW_SDK_ERROR;
    *is_active = contexts[context - FIRST_CONTEXT].active;
    return GW_SDK_SUCCESS;
}

int rocprofiler_configure_callback_tracing_service(uint64_t context, int kind,
                                                   const uint32_t *operations, size_t count,
                                                   void *callback, void *data)
{
    REQUIRE(!operations && !count && !data);
    contexts[context - FIRST_CONTEXT].callbacks[kind] = callback;
    return GW_SDK_SUCCESS;
}

int rocprofiler_at_intercept_table_registration(gw_sdk_table_callback *callback, int tables,
                                                void *data)
{
    REQUIRE(tables == GW_SDK_HSA_TABLE && !data && !table_callback);
    table_callback = callback;
    return GW_SDK_SUCCESS;
}

/* ---- Work ---- */

struct work {
    struct work *next;
    uint32_t kind, listeners; /* a bit for each context */
    uint64_t words[MOST];
    hsa_signal_t signal, theirs;
    struct gw_sdk_dispatch payload;
};

static uint32_t listeners_of(uint32_t kind)
{
    uint32_t listeners = 0;
    for (size_t i = 0; i < context_count; i++)
        listeners |= (contexts[i].active && contexts[i].callbacks[kind]) << i;
    return listeners;
}

/* NULL if nobody asks for that kind. */
static struct work *new_work(uint32_t kind, uint64_t signal_attributes)
{
    uint32_t listeners = listeners_of(kind);
    struct work *work = listeners ? calloc(1, sizeof *work) : NULL;
    if (!work)
        return NULL;
    work->kind = kind;
    work->listeners = listeners;
    OK(HSA(hsa_amd_signal_create)(1, 0, NULL, signal_attributes, &work->signal));
    in_flight++;
    return work;
}

static void tell(struct work *work, uint32_t operation, uint32_t phase)
{
    struct gw_sdk_event event = {work->kind, operation, phase, &work->payload};
    for (size_t i = 0; i < context_count; i++) {
        void *callback = work->listeners >> i & 1 ? contexts[i].callbacks[work->kind] : NULL;
        if (callback && version < GW_SDK_1)
            ((void (*)(struct gw_sdk_record_0, uint64_t *))callback)(
                (struct gw_sdk_record_0){.event = event}, &work->words[i]);
        else if (callback)
            ((void (*)(struct gw_sdk_record_1, uint64_t *))callback)(
                (struct gw_sdk_record_1){.event = event}, &work->words[i]);
    }
}

static void free_work(struct work *work)
{
    OK(HSA(hsa_signal_destroy)(work->signal));
    free(work);
    in_flight--;
}

/* ---- Kernels ---- */

struct queue {
    uint64_t id;
    hsa_agent_t agent;
    pthread_mutex_t lock;
    struct work *oldest, **end;
};

/* Reports come late, and from another thread. */
static void *report_kernels(void *data)
{
    for (struct queue *queue = data;;) {
        pthread_mutex_lock(&queue->lock);
        struct work *work = queue->oldest;
        bool ended = work && !HSA(hsa_signal_load_scacquire)(work->signal);
        if (ended && !(queue->oldest = work->next))
            queue->end = &queue->oldest;
        pthread_mutex_unlock(&queue->lock);
        if (!ended) {
            usleep(1000);
            continue;
        }
        hsa_amd_profiling_dispatch_time_t time;
        OK(HSA(hsa_amd_profiling_get_dispatch_time)(queue->agent, work->signal, &time));
        work->payload.times = (struct gw_sdk_times){.start = time.start, .end = time.end};
        tell(work, GW_SDK_COMPLETE, 0);
        free_work(work);
    }
    return NULL;
}

static void on_packets(const union gw_aql_packet *in, uint64_t count, uint64_t index,
                       struct queue *queue, void (*write)(const void *, uint64_t))
{
    if (!listeners_of(GW_SDK_KERNEL_DISPATCH)) {
        write(in, count);
        return;
    }
    union gw_aql_packet *packets = malloc(2 * count * sizeof *packets), *out = packets;
    (void)index;
    for (const union gw_aql_packet *packet = in; packet < in + count; packet++) {
        *out++ = *packet;
        struct work *work = gw_packet_is_kernel(packet)
                                ? new_work(GW_SDK_KERNEL_DISPATCH, HSA_AMD_SIGNAL_AMD_GPU_ONLY)
                                : NULL;
        if (!work)
            continue;
        work->payload.queue = queue->id;
        work->payload.dispatch = ++dispatches;
        gw_packet_grid(packet, work->payload.grid);
        for (int i = 0; i < 3; i++)
            work->payload.workgroup[i] = packet->extended.workgroup[i];
        tell(work, GW_SDK_ENQUEUE, GW_SDK_ENTER);
        tell(work, GW_SDK_ENQUEUE, GW_SDK_EXIT);
        out[-1].kernel.completion_signal = work->signal;
        if (packet->kernel.completion_signal.handle)
            out++->barrier = (hsa_barrier_and_packet_t){
                HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER,
                .completion_signal = packet->kernel.completion_signal};
        pthread_mutex_lock(&queue->lock);
        *queue->end = work;
        queue->end = &work->next;
        pthread_mutex_unlock(&queue->lock);
    }
    write(packets, out - packets);
    free(packets);
}

static hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                 void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                                 uint32_t scratch, uint32_t lds, hsa_queue_t **hsa)
{
    __typeof__(hsa_queue_create) *create = runtime[GW_SLOT_hsa_amd_queue_intercept_create];
    hsa_status_t (*add_handler)(hsa_queue_t *, void *, void *) =
        runtime[GW_SLOT_hsa_amd_queue_intercept_register];
    struct queue *queue = malloc(sizeof *queue);
    pthread_t thread;
    OK(create(agent, size, type, on_error, data, scratch, lds, hsa));
    *queue = (struct queue){(*hsa)->id, agent, PTHREAD_MUTEX_INITIALIZER, NULL, &queue->oldest};
    OK(HSA(hsa_amd_profiling_set_profiler_enabled)(*hsa, true));
    OK(add_handler(*hsa, (void *)on_packets, queue));
    OK(pthread_create(&thread, NULL, report_kernels, queue));
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t destroy_queue(hsa_queue_t *hsa)
{
    if (HSA(hsa_queue_load_write_index_relaxed)(hsa))
        await_reports();
    return HSA(hsa_queue_destroy)(hsa);
}

/* ---- Copies ---- */

static bool on_copied(hsa_signal_value_t value, void *data)
{
    struct work *work = data;
    hsa_amd_profiling_async_copy_time_t time;
    OK(HSA(hsa_amd_profiling_get_async_copy_time)(work->signal, &time));
    work->payload.times = (struct gw_sdk_times){.start = time.start, .end = time.end};
    tell(work, 0, GW_SDK_EXIT);
    HSA(hsa_signal_store_screlease)(work->theirs, value);
    free_work(work);
    return false;
}

/* Replaces the copy's signal, if anyone listens. */
static struct work *begin_copy(hsa_signal_t *done)
{
    struct work *work = new_work(GW_SDK_MEMORY_COPY, 0);
    if (work) {
        work->theirs = *done;
        *done = work->signal;
        tell(work, 0, GW_SDK_ENTER);
    }
    return work;
}

/* HIP 7 tries engines that the runtime refuses. Such a copy never ends. */
static hsa_status_t end_copy(struct work *work, hsa_status_t status)
{
    if (work && status)
        free_work(work);
    else if (work)
        OK(HSA(hsa_amd_signal_async_handler)(work->signal, HSA_SIGNAL_CONDITION_LT, 1, on_copied,
                                             work));
    return status;
}

static hsa_status_t copy(void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent,
                         size_t bytes, uint32_t count, const hsa_signal_t *waits, hsa_signal_t done)
{
    struct work *work = begin_copy(&done);
    return end_copy(work, HSA(hsa_amd_memory_async_copy)(to, to_agent, from, from_agent, bytes,
                                                         count, waits, done));
}

static hsa_status_t copy_on_engine(void *to, hsa_agent_t to_agent, const void *from,
                                   hsa_agent_t from_agent, size_t bytes, uint32_t count,
                                   const hsa_signal_t *waits, hsa_signal_t done, int engine,
                                   bool force)
{
    __typeof__(copy_on_engine) *next = runtime[GW_SLOT_hsa_amd_memory_async_copy_on_engine];
    struct work *work = begin_copy(&done);
    return end_copy(work,
                    next(to, to_agent, from, from_agent, bytes, count, waits, done, engine, force));
}

int rocprofiler_set_api_table(const char *name, uint64_t library_version, uint64_t instance,
                              void **tables, uint64_t count)
{
    REQUIRE(!strcmp(name, "hsa"));
    initialize();
    for (enum gw_hsa_slot slot = 0; slot < GW_SLOT_COUNT; slot++)
        runtime[slot] = gw_hsa_slot(*tables, slot) ? *gw_hsa_slot(*tables, slot) : NULL;
    OK(HSA(hsa_amd_profiling_async_copy_enable)(true));
    *gw_hsa_slot(*tables, GW_SLOT_hsa_queue_create) = create_queue;
    *gw_hsa_slot(*tables, GW_SLOT_hsa_queue_destroy) = destroy_queue;
    *gw_hsa_slot(*tables, GW_SLOT_hsa_amd_memory_async_copy) = copy;
    *gw_hsa_slot(*tables, GW_SLOT_hsa_amd_memory_async_copy_on_engine) = copy_on_engine;
    if (table_callback)
        table_callback(GW_SDK_HSA_TABLE, library_version, instance, tables, count, NULL);
    return GW_SDK_SUCCESS;
}
