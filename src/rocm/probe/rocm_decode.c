/* rocm_decode.c - rocDecode's entry points */
#include "rocm/probe/gpu_library.h"

#include "src/rocm/probe/rocm_decode.wrappers.h"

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

const struct gw_family gw_rocdecode_family = {
    .calls = "rocDecode", .includes = includes, .row = find_function, .bind = bind_function};
