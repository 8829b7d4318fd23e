/* linked.c - noticing the start of a Kokkos that is linked in, and may have no symbols
 *
 * It gives itself away by asking for two variables. The environment itself stays as it is: Kokkos
 * aborts, or drops the program's own tool, if what it finds there disagrees with the program. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "kokkos/probe/kokkos.h"

#define OLD_VARIABLE "KOKKOS_PROFILE_LIBRARY" /* asked for first, and alone before Kokkos 3.7 */
#define VARIABLE "KOKKOS_TOOLS_LIBS"

static struct gw_module kokkos;
static const struct gw_kokkos_plugin *plugin;
static GW_TLS const char *offer; /* a tool, for the question that comes next */

static __typeof__(getenv) *_Atomic real_getenv;
static __typeof__(dlsym) *real_dlsym;

/* A program that takes a function's address may lend that name to its own jump to the function,
 * which is about to lead here. */
static void *behind(const char *name, void *function)
{
    struct gw_module module;
    bool is_jump = gw_module_at(function, &module) && !gw_module_find(&module, name);
    return is_jump ? gw_symbol_next(name) : function;
}

__attribute__((noinline)) static void *look_up_in_tool(void *tool, const char *name)
{
    bool is_done = false;
    const void *const *table = real_dlsym(tool, GW_PLUGIN_TABLE);
    bool is_plugin = table && *table == plugin;
    void *function = plugin->look_up(name, real_dlsym(tool, name), is_plugin, &is_done);
    if (is_done)
        gw_module_redirect(&kokkos, "dlsym", (void *)real_dlsym);
    return function;
}

/* It ends in a jump, so dlsym still knows its caller. */
static void *look_up(void *handle, const char *name)
{
    if (!strncmp(name, "kokkosp_", strlen("kokkosp_")))
        return look_up_in_tool(handle, name);
    return real_dlsym(handle, name);
}

/* Searches the segment that has `near`. */
static bool has_text(const struct gw_module *module, const char *near, const char *text)
{
    for (const ElfW(Phdr) *p = module->segments; p < module->segments + module->segment_count; p++)
        if (p->p_type == PT_LOAD && (uintptr_t)near - module->base - p->p_vaddr < p->p_filesz)
            for (const char *at = (char *)(module->base + p->p_vaddr), *end = at + p->p_filesz;
                 at + strlen(text) <= end; at++)
                if (*at == *text && at[1] == text[1] && !strncmp(at, text, strlen(text)))
                    return true;
    return false;
}

/* Returns the tool to offer, if there is one. */
static const char *on_start(const char *question)
{
    struct gw_module module;
    const char *own_tool;
    if (gw_library_at(&gw_kokkos_family, question) || !gw_module_at(question, &module) ||
        !has_text(&module, question, "KokkosP library"))
        return NULL;
    if (plugin || !has_text(&module, question, "kokkosp_request_tool_settings")) {
        if (module.start != kokkos.start)
            GW_NOTE(KOKKOS_TOO_OLD);
        return NULL;
    }
    kokkos = module;
    if (!(plugin = gw_kokkos_plugin(&own_tool)))
        return NULL;
    real_dlsym = behind("dlsym", (void *)dlsym);
    bool is_ready = plugin->expect(&module) &&
                    gw_module_redirect(&module, "dlsym", (void *)look_up) == GW_REDIRECTED;
    return is_ready && !real_getenv(OLD_VARIABLE) ? own_tool : NULL;
}

static char *answer(const char *name)
{
    char *value = real_getenv(name);
    const char *offered = offer;
    offer = NULL;
    if (*name == 'K' && !strcmp(name, OLD_VARIABLE)) {
        int saved = errno;
        offer = on_start(name);
        errno = saved;
    }
    return offered && !strcmp(name, VARIABLE) && !(value && *value) ? (char *)offered : value;
}

void gw_kokkos_watch(const struct gw_module *module)
{
    static const char *const needed[] = {"dlopen", "dlerror", "dlsym", "getenv", "__cxa_atexit"};
    for (size_t i = 0; i < sizeof needed / sizeof *needed; i++)
        if (!gw_module_imports(module, needed[i]))
            return;
    if (!real_getenv)
        real_getenv = behind("getenv", (void *)getenv);
    if (gw_domains() & GW_DOMAIN_KOKKOS)
        gw_module_redirect(module, "getenv", (void *)answer);
}
