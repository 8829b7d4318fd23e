/* papi.h - what gpuwrap-papi.so offers: to the probe, which counts, and the recorder, which checks
 */
#ifndef GW_PAPI_H
#define GW_PAPI_H

#include <stddef.h>

#include "record/plugin.h"

/* What the wrapper tells the probe: "<the program's pid>,<event>,<event>...". */
#define GW_PAPI_VARIABLE "GPUWRAP_PROBE_PAPI"
#define GW_PAPI_PLUGIN_FILE "gpuwrap-papi.so"

enum { GW_PAPI_MOST_EVENTS = 32 };

struct gw_papi_event {
    char units[128], description[1024];
};

/* Those that return text return NULL, or why they failed. */
struct gw_papi {
    const char *(*load)(void);

    /* Starts to count for the calling thread. If an event is at fault, `culprit` is its index. */
    const char *(*start)(const char *const *events, size_t count, int *set, size_t *culprit);
    const char *(*read)(int set, long long *values);
    void (*stop)(int set);

    const char *(*describe)(const char *name, struct gw_papi_event *event);

    /* Gives the name of each event that this machine has. */
    void (*list)(void (*take)(void *context, const char *name), void *context);
};

#endif
