/* papi_plugin.c - gpuwrap-papi.so: all that needs libpapi, which only --papi loads */
#include <papi.h>
#include <pthread.h>
#include <stdio.h>

#include "record/papi.h"

static const char *failure(int code)
{
    const char *text = code == PAPI_OK ? NULL : PAPI_strerror(code);
    return text || code == PAPI_OK ? text : "unknown error";
}

static unsigned long thread_id(void)
{
    return pthread_self();
}

static const char *load(void)
{
    int version = PAPI_library_init(PAPI_VER_CURRENT);
    if (version != PAPI_VER_CURRENT)
        return version > 0 ? "gpuwrap was built for another release of PAPI" : failure(version);
    return failure(PAPI_thread_init(thread_id));
}

static void stop(int set)
{
    PAPI_stop(set, NULL);
    PAPI_cleanup_eventset(set);
    PAPI_destroy_eventset(&set);
    PAPI_unregister_thread();
}

static const char *start(const char *const *events, size_t count, int *set, size_t *culprit)
{
    *set = PAPI_NULL;
    int code = PAPI_create_eventset(set);
    for (*culprit = 0; code == PAPI_OK && *culprit < count; *culprit += code == PAPI_OK)
        code = PAPI_add_named_event(*set, events[*culprit]);
    if (code == PAPI_OK)
        code = PAPI_start(*set);
    if (code != PAPI_OK)
        stop(*set);
    return failure(code);
}

static const char *read_set(int set, long long *values)
{
    return failure(PAPI_read(set, values));
}

static const char *describe(const char *name, struct gw_papi_event *event)
{
    int id, code = PAPI_event_name_to_code(name, &id);
    PAPI_event_info_t info;
    if (code == PAPI_OK)
        code = PAPI_get_event_info(id, &info);
    if (code == PAPI_OK && IS_PRESET(id) && !info.count)
        code = PAPI_ENOEVNT;
    snprintf(event->units, sizeof event->units, "%.100s",
             code == PAPI_OK && *info.units ? info.units : "count");
    snprintf(event->description, sizeof event->description, "%.1000s",
             code == PAPI_OK ? info.long_descr : name);
    return failure(code);
}

static void list(void (*take)(void *context, const char *name), void *context)
{
    static const int firsts[] = {PAPI_PRESET_MASK, PAPI_NATIVE_MASK};
    for (size_t i = 0; i < sizeof firsts / sizeof *firsts; i++) {
        int id = firsts[i];
        PAPI_event_info_t info;
        for (int code = PAPI_enum_event(&id, PAPI_ENUM_FIRST); code == PAPI_OK;
             code = PAPI_enum_event(&id, PAPI_ENUM_EVENTS))
            if (PAPI_get_event_info(id, &info) == PAPI_OK && (!IS_PRESET(id) || info.count))
                take(context, info.symbol);
    }
}

static const struct gw_papi papi = {load, start, read_set, stop, describe, list};
GW_PLUGIN_OFFERS(papi);
