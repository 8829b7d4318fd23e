/* hip_entries.c - HIP's entry points */
#include "config.h"

#include "rocm/probe/gpu_library.h"
#include "rocm/probe/hip.h"

#include "src/rocm/probe/hip.wrappers.h"

/* From ROCm 5.3, the runtime finds a plugin that is already loaded even if the program has dropped
 * HSA_TOOLS_LIB. */
static void load_plugin(void)
{
#ifdef HAVE_ROCM
    static _Atomic bool loaded;
    if (gw_domains() && !atomic_exchange(&loaded, true))
        gw_plugin_open("gpuwrap-rocm.so");
#endif
}

static bool includes(const struct gw_module *module)
{
    return !gw_module_is_program(module) && gw_module_find(module, "hipMalloc") &&
           gw_module_find(module, "__hipRegisterFatBinary");
}

GW_FUNCTION_FINDER(find_function)

static void *bind_function(struct gw_stub *stub)
{
    const struct gw_function *function = stub->row;
    uint32_t wanted_by = function->domain;
    if (function->domain == GW_DOMAIN_HIP_RUNTIME) /* operations learn their stream from these */
        wanted_by |= GW_DOMAIN_KERNEL | GW_DOMAIN_COPY | GW_DOMAIN_ALLOCATION;
    if (function->region.cls ==
        GW_CLASS_GPU_QUERY) /* one that succeeds is a time to collect them */
        wanted_by |= GW_DOMAIN_KERNEL | GW_DOMAIN_COPY;
    load_plugin();
    return gw_function_bind(stub, gw_domains() & wanted_by);
}

const struct gw_family gw_hip_family = {
    .calls = "HIP", .includes = includes, .row = find_function, .bind = bind_function};
