/* lookup.c - finding the functions behind the stubs, the probe's own imports, and its plugins */
#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <stdio.h>

#include "probe/library.h"

bool gw_is_in_probe(const void *address)
{
    /* The linker defines the start, and puts writable data after the code. */
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    static char after_code;
    return (uintptr_t)address - (uintptr_t)__ehdr_start <
           (uintptr_t)&after_code - (uintptr_t)__ehdr_start;
}

void *gw_symbol_in(const struct gw_module *module, const char *name)
{
    const gw_symbol *symbol = gw_module_find(module, name);
    return symbol ? gw_behind_stub(gw_symbol_address(module, symbol)) : NULL;
}

struct search {
    const char *name;
    void *address;
    bool after_probe;
};

static bool search_program(const struct gw_module *module, void *data)
{
    struct search *search = data;
    search->address = gw_symbol_in(module, search->name);
    return true;
}

void *gw_symbol_in_program(const char *name)
{
    struct search search = {.name = name};
    gw_modules_visit(search_program, &search);
    return search.address;
}

static bool search_after_probe(const struct gw_module *module, void *data)
{
    struct search *search = data;
    if (search->after_probe)
        search->address = gw_symbol_in(module, search->name);
    search->after_probe |= gw_is_in_probe(module->segments);
    return search->address;
}

void *gw_symbol_next(const char *name)
{
    struct search search = {.name = name};
    gw_modules_visit(search_after_probe, &search);
    return search.address;
}

/* loosen-imports.py has made all imports weak, so the loader leaves a missing one as 0. */
static void *count_missing(const char *name, void *held, void *missing)
{
    bool is_optional = !strncmp(name, "_ITM_", strlen("_ITM_")); /* GCC's start-up files ask */
    *(size_t *)missing += !held && !is_optional;
    return held;
}

bool gw_libc_suffices(void)
{
    static _Atomic enum { UNKNOWN, YES, NO } answer;
    if (answer == UNKNOWN) {
        struct gw_module probe;
        size_t missing = 0;
        gw_module_at((void *)gw_libc_suffices, &probe);
        gw_module_rebind(&probe, count_missing, &missing);
        /* musl lacks the function that is called here. */
        answer = !missing && gnu_get_libc_version() ? YES : NO;
    }
    return answer == YES;
}

void gw_probe_log(const char *what, const char *path)
{
    if (gw_domains() && gw_probe.modes & GW_MODE_LOG)
        dprintf(STDERR_FILENO, "gpuwrap: [probe %d] %s: %s\n", getpid(), what, path);
}

const void *gw_plugin_open(const char *file)
{
    int saved = errno;
    char path[PATH_MAX];
    struct gw_module probe;
    gw_module_at((void *)gw_plugin_open, &probe);
    const char *slash = strrchr(probe.path, '/');
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - probe.path) : 0, probe.path,
             file);
    void *plugin = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    const void *const *table = plugin ? dlsym(plugin, GW_PLUGIN_TABLE) : NULL;
    if (table)
        gw_probe_log("plugin", path);
    else
        GW_NOTE(PLUGIN_NOT_LOADED, .cause = dlerror());
    errno = saved;
    return table ? *table : NULL;
}
