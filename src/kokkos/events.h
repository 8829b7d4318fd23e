/* events.h - gpuwrap-kokkos.so, as the probe sees it
 *
 * Kokkos takes one tool, whose functions replace all callbacks that the program has set. So we do
 * not ask to be that tool. A shared Kokkos has its own functions wrapped (kokkos/probe/shared.c).
 * One that is linked in has our callbacks put in front of whichever it has ended up with (tool.c).
 */
#ifndef GW_KOKKOS_EVENTS_H
#define GW_KOKKOS_EVENTS_H

#include "probe/marker.h"
#include "probe/module.h"

#define GW_KOKKOS_PLUGIN_FILE "gpuwrap-kokkos.so"

/* Kokkos_Profiling_SpaceHandle */
struct gw_kokkos_space {
    char name[64];
};

/* The program's tool chooses a section's id. This is put in its place first, in case none does. */
#define GW_KOKKOS_NO_ID UINT32_MAX

enum gw_section_event { GW_SECTION_STARTS, GW_SECTION_STOPS, GW_SECTION_GOES };

/* The events that are more than a marker's push, pop or mark, and the way into a linked-in Kokkos.
 */
struct gw_kokkos_plugin {
    void (*begin_copy)(const char *to, const char *from);
    void (*section_created)(const char *name, uint32_t *id);
    void (*section)(uint32_t id, enum gw_section_event event);

    /* The Kokkos in `module` is starting. Unless this fails, what dlsym finds in that one's tool,
     * which may be this plugin, must now pass through look_up(), until that sets `*is_done`. */
    bool (*expect)(const struct gw_module *module);
    void *(*look_up)(const char *name, void *function, bool is_plugin, bool *is_done);
};

extern const struct gw_kokkos_plugin gw_kokkos_events;

#endif
