/* papi_check.c - trying the events of --papi in the recorder, before the program starts */
#include <dlfcn.h>

#include "config.h"
#include "counters/near.h"
#include "counters/papi_check.h"
#include "record/papi.h"
#include "util/vec.h"

typedef GW_VEC(const char *) name_list;

static void take_name(void *context, const char *name)
{
    GW_PUSH(*(name_list *)context, gw_format("%s", name));
}

void gw_papi_check(const char *const *events, size_t count)
{
#ifndef HAVE_PAPI
    gw_usage_error("--papi: this gpuwrap was built without PAPI");
#endif
    if (count > GW_PAPI_MOST_EVENTS)
        gw_usage_error("--papi takes at most %d events", GW_PAPI_MOST_EVENTS);
    void *plugin = dlopen("$ORIGIN/" GW_PAPI_PLUGIN_FILE, RTLD_NOW);
    const void *const *table = plugin ? dlsym(plugin, GW_PLUGIN_TABLE) : NULL;
    const struct gw_papi *papi = table ? *table : NULL;
    const char *cause = papi ? papi->load() : dlerror();
    if (cause || !papi)
        gw_usage_error("--papi: can't load PAPI: %s", cause);
    for (size_t i = 0; i < count; i++) {
        if (!papi->describe(events[i], &(struct gw_papi_event){{0}, {0}}))
            continue;
        name_list names = {0};
        papi->list(take_name, &names);
        gw_usage_error("--papi: this machine has no event %s%s", events[i],
                       names.count ? gw_near_names(events[i], names.at, names.count)
                                   : ", nor any other; see kernel.perf_event_paranoid");
    }
    int set;
    size_t culprit;
    if ((cause = papi->start(events, count, &set, &culprit)))
        gw_usage_error("--papi: this machine can't count %s%s: %s",
                       culprit < count ? events[culprit] : "these events",
                       culprit && culprit < count ? " beside the events before it" : "", cause);
    papi->stop(set);
}
