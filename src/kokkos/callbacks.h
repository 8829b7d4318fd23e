/* callbacks.h - the table of callbacks in a Kokkos that is linked in, and what works on it */
#ifndef GW_KOKKOS_CALLBACKS_H
#define GW_KOKKOS_CALLBACKS_H

#include "kokkos/events.h"

/* The places in Kokkos_Profiling_EventSet, which has had this layout since Kokkos 3.4. */
enum gw_callback {
    GW_INIT,
    GW_BEGIN_FOR = 4,
    GW_END_FOR,
    GW_BEGIN_REDUCE,
    GW_END_REDUCE,
    GW_BEGIN_SCAN,
    GW_END_SCAN,
    GW_PUSH_REGION,
    GW_POP_REGION,
    GW_CREATE_SECTION = 14,
    GW_START_SECTION,
    GW_STOP_SECTION,
    GW_DESTROY_SECTION,
    GW_EVENT,
    GW_BEGIN_COPY,
    GW_END_COPY,
    GW_BEGIN_FENCE,
    GW_END_FENCE,
    GW_PROVIDE_ACTIONS = 26,
    GW_REQUEST_SETTINGS,
    GW_CALLBACKS = 275,
};

/* ---- callbacks.c ---- */

/* Puts ours in front of those in the table, before Kokkos asks the tool for its settings. */
void gw_callbacks_join(void **table);

/* ---- tool.c: see struct gw_kokkos_plugin ---- */

bool gw_tool_expect(const struct gw_module *module);
void *gw_tool_look_up(const char *name, void *function, bool is_plugin, bool *is_done);

/* ---- search.c: a module's variables, whose names may have been stripped ---- */

/* Copies them, and returns false if it can't. */
bool gw_variables_save(const struct gw_module *module);
void *gw_variables_saved(void *const *variable);
void gw_variables_forget(void);

/* The variable that holds `first`, and is followed by `second` that many words on; or NULL. */
void **gw_variables_find(const struct gw_module *module, const void *first, size_t words,
                         const void *second);

#endif
