/* rocm_decode.c - rocDecode's entry points */
#include "probe/gpu_library.h"

#include "src/probe/rocm_decode.wrappers.h"

static int absent(void)
{
    return -3; /* ROCDEC_RUNTIME_ERROR */
}

static const char *absent_text(void)
{
    return "rocDecode is not loaded";
}

static void *bind_function(struct gw_stub *stub)
{
    struct gw_function *function = gw_function_of(stub, functions);
    void *target = gw_function_bind(stub, function, gw_domains() & function->domain);
    if (target)
        return target;
    return function->flags & GW_FUNCTION_TEXT ? (void *)absent_text : (void *)absent;
}
