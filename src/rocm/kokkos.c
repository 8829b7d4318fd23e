/* kokkos.c - gpuwrap-kokkos.so: a Kokkos tool that turns regions and labels into markers
 *
 * A kernel's label is a range around its launch, so the HIP call within it leads to the kernel. */
#include <stdio.h>
#include <stdlib.h>

#include "probe/marker.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* The start of Kokkos_Tools_ToolSettings. */
struct settings {
    bool requires_global_fencing;
};

struct space {
    char name[64];
};

struct section {
    bool running;
    char name[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct section **sections; /* by Kokkos's id; NULL once destroyed */
static uint32_t section_count;

/* Otherwise Kokkos waits for the device before and after every kernel. */
GW_EXPORT void kokkosp_request_tool_settings(uint32_t count, struct settings *settings)
{
    settings->requires_global_fencing = false;
}

GW_EXPORT void kokkosp_push_profile_region(const char *name)
{
    gw_marker_push(GW_API_KOKKOS, name);
}

GW_EXPORT void kokkosp_pop_profile_region(void)
{
    gw_marker_pop(GW_API_KOKKOS);
}

#define LABELLED(construct)                                                                        \
    GW_EXPORT void kokkosp_begin_##construct(const char *label, uint32_t device, uint64_t *id)     \
    {                                                                                              \
        *id = gw_marker_push(GW_API_KOKKOS, label);                                                \
    }                                                                                              \
    GW_EXPORT void kokkosp_end_##construct(uint64_t id)                                            \
    {                                                                                              \
        gw_marker_pop(GW_API_KOKKOS);                                                              \
    }
LABELLED(parallel_for)
LABELLED(parallel_reduce)
LABELLED(parallel_scan)
LABELLED(fence)

GW_EXPORT void kokkosp_begin_deep_copy(struct space to_space, const char *to_label, const void *to,
                                       struct space from_space, const char *from_label,
                                       const void *from, uint64_t bytes)
{
    char name[512];
    snprintf(name, sizeof name, "Kokkos::deep_copy from %s to %s", from_label, to_label);
    gw_marker_push(GW_API_KOKKOS, name);
}

GW_EXPORT void kokkosp_end_deep_copy(void)
{
    gw_marker_pop(GW_API_KOKKOS);
}

GW_EXPORT void kokkosp_profile_event(const char *name)
{
    gw_marker_mark(GW_API_KOKKOS, name);
}

/* The lowest free id, or `section_count` if there is no memory for another. */
static uint32_t free_section_id(void)
{
    uint32_t id = 0;
    while (id < section_count && sections[id])
        id++;
    struct section **grown =
        id < section_count ? NULL : realloc(sections, (id + 1) * sizeof *grown);
    if (grown) {
        sections = grown;
        section_count++;
    }
    return id;
}

GW_EXPORT void kokkosp_create_profile_section(const char *name, uint32_t *id)
{
    pthread_mutex_lock(&lock);
    *id = free_section_id();
    if (*id == section_count)
        *id = UINT32_MAX;
    else if ((sections[*id] = calloc(1, sizeof(struct section) + strlen(name) + 1)))
        memcpy(sections[*id]->name, name, strlen(name) + 1);
    pthread_mutex_unlock(&lock);
}

static void set_running(uint32_t id, bool running, bool destroy)
{
    pthread_mutex_lock(&lock);
    struct section *section = id < section_count ? sections[id] : NULL;
    if (section && section->running != running) {
        section->running = running;
        if (running)
            gw_marker_start(GW_API_KOKKOS, section->name, GW_KOKKOS_RANGE | id);
        else
            gw_marker_stop(GW_API_KOKKOS, GW_KOKKOS_RANGE | id);
    }
    if (section && destroy) {
        free(section);
        sections[id] = NULL;
    }
    pthread_mutex_unlock(&lock);
}

GW_EXPORT void kokkosp_start_profile_section(uint32_t id)
{
    set_running(id, true, false);
}

GW_EXPORT void kokkosp_stop_profile_section(uint32_t id)
{
    set_running(id, false, false);
}

GW_EXPORT void kokkosp_destroy_profile_section(uint32_t id)
{
    set_running(id, false, true);
}
