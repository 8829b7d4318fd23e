/* signal.c - following the program's signals, so that it reads the times it would have read */
#include "rocm/plugin.h"

#include <sched.h>

#include "probe/wordmap.h"

enum { OPERATION, START, END }; /* the values of an entry; the first is 0 once the times are in */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gw_wordmap displaced; /* signals that one of ours stood in for, at their last use */

void gw_signal_expect(hsa_signal_t signal, const void *operation)
{
    pthread_mutex_lock(&lock);
    struct gw_wordmap_entry *entry = gw_wordmap_add(&displaced, signal.handle);
    if (entry)
        entry->values[OPERATION] = (uintptr_t)operation;
    pthread_mutex_unlock(&lock);
}

void gw_signal_set_times(hsa_signal_t signal, const void *operation, struct gw_hsa_span span)
{
    pthread_mutex_lock(&lock);
    struct gw_wordmap_entry *entry = gw_wordmap_find(&displaced, signal.handle);
    if (entry && entry->values[OPERATION] == (uintptr_t)operation)
        *entry = (struct gw_wordmap_entry){signal.handle, {[START] = span.start, [END] = span.end}};
    pthread_mutex_unlock(&lock);
}

void gw_signal_reuse(hsa_signal_t signal)
{
    gw_copy_release_signal(signal);
    if (!displaced.count)
        return;
    pthread_mutex_lock(&lock);
    gw_wordmap_remove(&displaced, gw_wordmap_find(&displaced, signal.handle));
    pthread_mutex_unlock(&lock);
}

/* A copy of the signal's entry; its key is 0 if there is none. */
static struct gw_wordmap_entry look_up(hsa_signal_t signal)
{
    struct gw_wordmap_entry found = {0};
    if (!displaced.count)
        return found;
    pthread_mutex_lock(&lock);
    const struct gw_wordmap_entry *entry = gw_wordmap_find(&displaced, signal.handle);
    if (entry)
        found = *entry;
    pthread_mutex_unlock(&lock);
    return found;
}

bool gw_signal_times(hsa_signal_t signal, uint64_t *start, uint64_t *end)
{
    struct gw_wordmap_entry entry = look_up(signal);
    if (!entry.key || entry.values[OPERATION])
        return false;
    *start = entry.values[START];
    *end = entry.values[END];
    return true;
}

/* The SDK's report of a kernel may come just after the program has seen the kernel end. */
static void await_report(hsa_signal_t signal)
{
    int64_t deadline = gw_clock_ns(CLOCK_MONOTONIC) + 100 * GW_NS_PER_MS;
    while (!gw_reports_kernels && look_up(signal).values[OPERATION] &&
           gw_signal_value(signal) <= 0 && gw_clock_ns(CLOCK_MONOTONIC) < deadline)
        sched_yield();
}

static bool displaced_times(hsa_signal_t signal, uint64_t *start, uint64_t *end)
{
    if (look_up(signal).values[OPERATION])
        gw_queues_collect(GW_COLLECT_ENDED);
    if (gw_sdk)
        await_report(signal);
    return gw_signal_times(signal, start, end);
}

static hsa_status_t get_dispatch_time(hsa_agent_t agent, hsa_signal_t signal,
                                      hsa_amd_profiling_dispatch_time_t *time)
{
    if (time && gw_hsa_device_of(agent) && displaced_times(signal, &time->start, &time->end))
        return HSA_STATUS_SUCCESS;
    return GW_HSA(hsa_amd_profiling_get_dispatch_time)(agent, signal, time);
}

static hsa_status_t get_copy_time(hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t *time)
{
    if (time && displaced_times(signal, &time->start, &time->end))
        return HSA_STATUS_SUCCESS;
    return GW_HSA(hsa_amd_profiling_get_async_copy_time)(signal, time);
}

static hsa_status_t destroy_signal(hsa_signal_t signal)
{
    gw_signal_reuse(signal);
    return GW_HSA(hsa_signal_destroy)(signal);
}

/* A signal that is set again no longer shows that its copy has ended. Doorbells, which are stored
 * to as well, are never at 0. On the SDK's queues, this is the only sign that a barrier may come to
 * use the signal. */
static void before_store(hsa_signal_t signal)
{
    if (!signal.handle || gw_signal_value(signal) != 0)
        return;
    if (gw_sdk)
        gw_signal_reuse(signal);
    else
        gw_copy_release_signal(signal);
}

#define STORES(X)                                                                                  \
    X(store_relaxed) X(store_screlease) X(silent_store_relaxed) X(silent_store_screlease)
#define X(name)                                                                                    \
    static void name(hsa_signal_t signal, hsa_signal_value_t value)                                \
    {                                                                                              \
        before_store(signal);                                                                      \
        if (GW_LIKELY(!gw_doorbells_guarded) || !gw_doorbell_ring_guarded(signal))                 \
            GW_HSA(hsa_signal_##name)(signal, value);                                              \
    }
STORES(X)
#undef X

void gw_signals_install(void)
{
    gw_wordmap_clear(&displaced);
    GW_HOOK(hsa_amd_profiling_get_dispatch_time, get_dispatch_time);
    GW_HOOK(hsa_amd_profiling_get_async_copy_time, get_copy_time);
    GW_HOOK(hsa_signal_destroy, destroy_signal);
#define X(name) GW_HOOK(hsa_signal_##name, name);
    STORES(X)
#undef X
}
