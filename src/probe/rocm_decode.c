/* rocm_decode.c - rocDecode's entry points */
#include "probe/gpu_library.h"

#include "src/probe/rocm_decode.wrappers.h"

static bool includes(const struct gw_module *module)
{
    return !gw_module_is_program(module) && gw_module_find(module, "rocDecDecodeFrame");
}

GW_FUNCTION_FINDER(find_function)

static void *bind_function(struct gw_stub *stub)
{
    const struct gw_function *function = stub->row;
    return gw_function_bind(stub, gw_domains() & function->domain);
}

const struct gw_family gw_rocdecode_family = {"rocDecode", includes, find_function, bind_function,
                                              NULL};
