/* events.c - Kokkos's deep copies and sections, as markers */
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "kokkos/callbacks.h"

struct section {
    uint32_t id;
    bool running;
    char name[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *sections; /* a tree */

static void begin_copy(const char *to, const char *from)
{
    char name[512];
    snprintf(name, sizeof name, "Kokkos::deep_copy from %s to %s", from, to);
    gw_marker_push(GW_API_KOKKOS, name);
}

static int compare(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static void section(uint32_t id, enum gw_section_event event)
{
    pthread_mutex_lock(&lock);
    struct section **node = tfind(&id, &sections, compare), *found = node ? *node : NULL;
    if (found && found->running != (event == GW_SECTION_STARTS)) {
        found->running = !found->running;
        if (found->running)
            gw_marker_start(GW_API_KOKKOS, found->name, GW_KOKKOS_RANGE | id);
        else
            gw_marker_stop(GW_API_KOKKOS, GW_KOKKOS_RANGE | id);
    }
    if (found && event == GW_SECTION_GOES) {
        tdelete(&id, &sections, compare);
        free(found);
    }
    pthread_mutex_unlock(&lock);
}

static void section_created(const char *name, uint32_t *id)
{
    static _Atomic uint32_t next_id;
    if (*id == GW_KOKKOS_NO_ID)
        *id = next_id++;
    section(*id, GW_SECTION_GOES); /* a tool may give an id again */
    struct section *created = calloc(1, sizeof *created + strlen(name) + 1);
    if (!created)
        return;
    created->id = *id;
    memcpy(created->name, name, strlen(name) + 1);
    pthread_mutex_lock(&lock);
    struct section **node = tsearch(created, &sections, compare);
    if (!node || *node != created)
        free(created);
    pthread_mutex_unlock(&lock);
}

const struct gw_kokkos_plugin gw_kokkos_events = {begin_copy, section_created, section,
                                                  gw_tool_expect, gw_tool_look_up};
GW_PLUGIN_OFFERS(gw_kokkos_events);
