/* cupti.c - leading the program's own CUPTI client to the CUDA plugin, which shares CUPTI with it
 */
#include "config.h"

#include "cuda/probe/cupti.h"

#ifdef HAVE_CUDA
#include <dlfcn.h>
#include <stdlib.h>

#include "probe/library.h"
#include "record/cuda_tool.h"

#define VARIABLE "CUDA_INJECTION64_PATH"

enum { SHARED = 1, LEFT_ALONE }; /* a library's flags */

_Atomic bool gw_cuda_injected;

static bool is_wanted(void)
{
    return gw_domains() & ~GW_DOMAIN_MPI;
}

/* The tool that the driver loads in place of the plugin; empty if it loads none, NULL if that. */
static const char *rival(void)
{
    const char *tool = getenv(VARIABLE), *slash = tool ? strrchr(tool, '/') : NULL;
    return slash && !strcmp(slash + 1, GW_CUDA_PLUGIN_FILE) ? NULL : tool ? tool : "";
}

void *gw_cupti_itself(void *function)
{
    return gw_behind_stub(function);
}

static bool includes(const struct gw_module *module)
{
    return !gw_module_is_program(module) && gw_module_find(module, "cuptiSubscribe") &&
           gw_module_find(module, "cuptiActivityGetNextRecord");
}

static const void *row(struct gw_library *library, const char *name)
{
#define X(function) "cupti" #function,
    static const char *const names[] = {GW_CUPTI_SHARED(X) GW_CUPTI_UNSHARED(X)};
#undef X
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (!strcmp(name, names[i]))
            return names[i];
    /* All functions of a second copy lead to the copy that is in use. */
    GW_EACH_LIBRARY (other, &gw_cupti_family)
        if (other != library && !strncmp(name, "cupti", strlen("cupti")))
            return name;
    return NULL;
}

/* Once one function of a library is shared, all must be. */
static void *bind_function(struct gw_stub *stub)
{
    unsigned undecided = 0;
    atomic_compare_exchange_strong(&stub->library->flags, &undecided,
                                   is_wanted() && !rival() ? SHARED : LEFT_ALONE);
    gw_cupti_sharer *share = stub->library->flags == SHARED
                                 ? (gw_cupti_sharer *)gw_plugin_open(GW_CUDA_PLUGIN_FILE)
                                 : NULL;
    return gw_stub_set(stub, share ? share(stub->row, stub->real) : stub->real);
}

void gw_cupti_stop_sharing(gw_cupti_sharer *choose)
{
    GW_EACH_LIBRARY (library, &gw_cupti_family) {
        library->flags = LEFT_ALONE;
        for (struct gw_stub *stub = gw_stubs; stub < gw_stubs + gw_stubs_used; stub++)
            if (stub->library == library)
                gw_stub_set(stub, choose(stub->row, stub->real));
    }
}

const struct gw_family gw_cupti_family = {.includes = includes, .row = row, .bind = bind_function};

__attribute__((destructor)) static void note_rival(void)
{
    if (gw_libc_suffices() && is_wanted() && !gw_cuda_injected && rival() &&
        gw_symbol_next("cuInit"))
        GW_NOTE(CUDA_NOT_INJECTED,
                .cause = *rival() ? "another tool has " VARIABLE "; run without it"
                                  : VARIABLE
                             " was dropped from the program's environment; keep it");
}
#endif
