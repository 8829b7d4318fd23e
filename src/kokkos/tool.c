/* tool.c - finding the table of callbacks in a Kokkos that is linked in
 *
 * Kokkos fills the table from its tool, by dlsym, and then calls the tool's first function. We give
 * it ours for that one, and so learn where the table is and when it is complete. If the program has
 * no tool, Kokkos is offered this plugin, which has none of a tool's functions. That empties the
 * table of the program's own callbacks, so they are saved before and put back after. */
#include <dlfcn.h>

#include "kokkos/callbacks.h"

typedef void init_function(int sequence, uint64_t version, uint32_t device_count, void *devices);

static struct gw_module kokkos;
static void *their_init, *their_request;
static bool is_expected, is_own_tool;
static pid_t process;

bool gw_tool_expect(const struct gw_module *module)
{
    kokkos = *module;
    is_expected = true;
    process = getpid();
    return gw_variables_save(module);
}

/* Stands in until the table has been found, and for good if it is not. */
static void request_settings(uint32_t count, bool *needs_fences)
{
    if (their_request)
        ((void (*)(uint32_t, bool *))their_request)(count, needs_fences);
}

static void init(int sequence, uint64_t version, uint32_t device_count, void *devices)
{
    void **table =
        gw_variables_find(&kokkos, (void *)init, GW_REQUEST_SETTINGS, (void *)request_settings);
    if (table) {
        table[GW_INIT] = their_init;
        table[GW_REQUEST_SETTINGS] = their_request;
        for (size_t i = 0; is_own_tool && i < GW_CALLBACKS; i++)
            table[i] = gw_variables_saved(&table[i]);
        their_init = table[GW_INIT];
    }
    gw_variables_forget();
    if (their_init)
        ((init_function *)their_init)(sequence, version, device_count, devices);
    if (table) {
        gw_callbacks_join(table);
        is_expected = false;
    }
}

void *gw_tool_look_up(const char *name, void *function, bool is_plugin, bool *is_done)
{
    is_own_tool = is_plugin;
    if (!strcmp(name, "kokkosp_init_library")) {
        their_init = function;
        return (void *)init;
    }
    if (!strcmp(name, "kokkosp_request_tool_settings")) {
        their_request = function;
        *is_done = true;
        return (void *)request_settings;
    }
    return function;
}

__attribute__((destructor)) static void note_absence(void)
{
    Dl_info plugin;
    if (is_expected && process == getpid() && dladdr(&kokkos, &plugin))
        GW_NOTE(KOKKOS_LOADED_NO_TOOL, .subject = plugin.dli_fname);
}
