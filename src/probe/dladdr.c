/* dladdr.c - keeping dladdr() truthful about functions that have stubs
 *
 * Programs ask it about one of a library's functions to find that library's folder. So once any
 * library has stubs, the C library's dladdr() gets one too. */
#include <dlfcn.h>

#include "probe/library.h"

static int (*_Atomic real_dladdr1)(const void *address, Dl_info *info, void **extra, int flags);

/* The stub of the function that contains `address`, or NULL. */
static const struct gw_stub *stub_around(const void *address, const void *module_start)
{
    for (const struct gw_stub *stub = gw_stubs; stub < gw_stubs + gw_stubs_used; stub++) {
        const struct gw_library *library = stub->library;
        if (library && gw_module_contains(&library->module, module_start) &&
            (stub->real == address ||
             (uintptr_t)address - (uintptr_t)stub->real < stub->symbol->st_size))
            return stub;
    }
    return NULL;
}

static int true_dladdr1(const void *address, Dl_info *info, void **extra, int flags)
{
    const struct gw_stub *asked = gw_stub_at(address);
    if (asked)
        address = asked->real;
    const gw_symbol *symbol = NULL;
    if (!real_dladdr1(address, info, (void **)&symbol, RTLD_DL_SYMENT))
        return 0;
    /* The loader no longer sees a stub's symbol there. Of several names, it gives the first. */
    const struct gw_stub *stub = stub_around(address, info->dli_fbase);
    if (stub && (!symbol || stub->symbol < symbol)) {
        symbol = stub->symbol;
        info->dli_sname = gw_stub_name(stub);
        info->dli_saddr = stub->real;
    }
    if (asked && info->dli_saddr == address)
        info->dli_saddr = gw_stub_code(asked);
    if (flags == RTLD_DL_SYMENT)
        *extra = (void *)symbol;
    else if (flags)
        real_dladdr1(address, &(Dl_info){0}, extra, flags);
    return 1;
}

static int true_dladdr(const void *address, Dl_info *info)
{
    return true_dladdr1(address, info, NULL, 0);
}

static bool includes(const struct gw_module *module)
{
    return gw_module_find(module, "dladdr1") && gw_module_find(module, "dlmopen");
}

static const void *row(struct gw_library *library, const char *name)
{
    (void)library;
    return !strcmp(name, "dladdr")    ? (void *)true_dladdr
           : !strcmp(name, "dladdr1") ? (void *)true_dladdr1
                                      : NULL;
}

static void *bind_function(struct gw_stub *stub)
{
    real_dladdr1 = gw_symbol_in(&stub->library->module, "dladdr1");
    return gw_stub_set(stub, (void *)stub->row);
}

const struct gw_family gw_loader_family = {.includes = includes, .row = row, .bind = bind_function};
