/* hip_entries.c - HIP's entry points */
#include "config.h"

#include "probe/gpu_library.h"
#include "probe/hip.h"

#include "src/probe/hip.wrappers.h"

enum { ERROR_NO_DEVICE = 100 };

static int absent(void)
{
    return ERROR_NO_DEVICE;
}

static int absent_count(int *count)
{
    if (count)
        *count = 0;
    return ERROR_NO_DEVICE;
}

static const char *absent_text(void)
{
    return "HIP is not loaded";
}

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

static void *bind_function(struct gw_stub *stub)
{
    struct gw_function *function = gw_function_of(stub, functions);
    uint32_t wanted_by = function->domain;
    if (function->domain == GW_DOMAIN_HIP_RUNTIME) /* operations learn their stream from these */
        wanted_by |= GW_DOMAIN_KERNEL | GW_DOMAIN_COPY | GW_DOMAIN_ALLOCATION;
    void *target = gw_function_bind(stub, function, gw_domains() & wanted_by);
    if (target) {
        load_plugin();
        return target;
    }
    if (function->flags & GW_FUNCTION_TEXT)
        return (void *)absent_text;
    return function->flags & GW_FUNCTION_COUNTS ? (void *)absent_count : (void *)absent;
}
