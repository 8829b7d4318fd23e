/* cpu_counters.c - a thread's PAPI counters, read where it enters and leaves calls and ranges
 *
 * Only with --papi does any of this go beyond a thread's first call. It then loads the plugin,
 * which unlike the probe allocates memory and keeps descriptors. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "probe/internal.h"
#include "probe/library.h"
#include "record/papi.h"

/* Readings are at least this far apart, so that short calls cost next to nothing. */
#define SPACING_NS GW_NS_PER_MS

static char setting[4096];
static const char *events[GW_PAPI_MOST_EVENTS];
static uint32_t ids[GW_PAPI_MOST_EVENTS];
static size_t event_count;
static pid_t owner; /* a forked child does not count: its sets are its parent's threads' */
static const struct gw_papi *papi;

static GW_TLS struct {
    enum { UNTRIED, COUNTING, OVER } state;
    int set;
    uint64_t first_ticks;
    int64_t first_ns;
} own;

static void on_exit_begins(void)
{
    if (gw_self && own.state == COUNTING)
        gw_cpu_counters_read(gw_self, gw_now());
}

static void load_plugin(void)
{
    if (dlsym(RTLD_DEFAULT, "PAPI_library_init")) {
        GW_NOTE(PAPI_IN_USE);
        return;
    }
    const struct gw_papi *found = gw_plugin_open(GW_PAPI_PLUGIN_FILE);
    const char *cause = found ? found->load() : NULL;
    if (cause)
        GW_NOTE(PAPI_FAILED, .cause = cause);
    if (cause || !found)
        return;
    for (size_t i = 0; i < event_count; i++) {
        struct gw_papi_event event;
        found->describe(events[i], &event);
        ids[i] = gw_new_id(GW_REC_COUNTER);
        GW_DEFINE(COUNTER, ids[i], gw_text(events[i]), gw_text(event.units),
                  gw_text(event.description), GW_SCOPE_THREAD, GW_CUMULATIVE);
    }
    atexit(on_exit_begins);
    papi = found;
}

static void start_counting(void)
{
    /* No thread waits for the one that loads: it may hold the loader's lock. */
    static _Atomic enum { UNLOADED, LOADING, LOADED } stage;
    __typeof__(+stage) expected = UNLOADED;
    if (atomic_compare_exchange_strong(&stage, &expected, LOADING)) {
        load_plugin();
        stage = LOADED;
    }
    if (stage != LOADED)
        return;
    own.first_ticks = gw_now();
    own.first_ns = gw_clock_ns(CLOCK_MONOTONIC);
    const char *cause = papi ? papi->start(events, event_count, &own.set, &(size_t){0}) : NULL;
    own.state = papi && !cause ? COUNTING : OVER;
    if (cause)
        GW_NOTE(PAPI_THREADS_UNCOUNTED, .cause = cause, .count = 1);
}

void gw_cpu_counters_read(struct gw_thread *thread, uint64_t time)
{
    thread->next_reading = UINT64_MAX;
    if (!event_count || owner != getpid())
        return;
    int saved = errno;
    long long values[GW_PAPI_MOST_EVENTS];
    if (own.state == UNTRIED)
        start_counting();
    const char *cause = own.state == COUNTING ? papi->read(own.set, values) : NULL;
    if (cause) {
        own.state = OVER;
        GW_NOTE(PAPI_THREADS_CUT, .cause = cause, .count = 1);
    }
    if (own.state == COUNTING) {
        for (size_t i = 0; i < event_count; i++)
            GW_EMIT(thread, READING, ids[i], time, .value = values[i], .time = time);
        uint64_t now = gw_now();
        double ns = gw_clock_ns(CLOCK_MONOTONIC) - own.first_ns + 1;
        thread->next_reading = now + (uint64_t)((now - own.first_ticks) / ns * SPACING_NS);
    } else if (own.state == UNTRIED) {
        thread->next_reading = 0;
    }
    errno = saved;
}

void gw_cpu_counters_end(struct gw_thread *thread)
{
    if (own.state == COUNTING && owner == getpid()) {
        gw_cpu_counters_read(thread, gw_now());
        papi->stop(own.set);
    }
    own.state = OVER;
    thread->next_reading = 0;
}

/* The program that gpuwrap started counts from its start, so even if it makes no traced call. */
__attribute__((constructor)) static void on_load(void)
{
    const char *text = getenv(GW_PAPI_VARIABLE);
    if (!text || strlen(text) >= sizeof setting)
        return;
    memcpy(setting, text, strlen(text) + 1);
    owner = getpid();
    for (char *at = setting; event_count < GW_PAPI_MOST_EVENTS && (at = strchr(at, ','));) {
        *at++ = 0;
        events[event_count++] = at;
    }
    /* A library's constructor may have made a call already. */
    struct gw_thread *thread = strtol(setting, NULL, 10) == owner ? gw_thread() : gw_self;
    if (thread)
        gw_cpu_counters_read(thread, gw_now());
}
