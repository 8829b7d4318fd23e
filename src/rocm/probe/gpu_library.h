/* gpu_library.h - leading a GPU library's stubs to its generated wrappers
 *
 * A file includes this, then its wrappers, and defines its struct gw_family. */
#ifndef GW_GPU_LIBRARY_H
#define GW_GPU_LIBRARY_H

#include <stdlib.h>

#include "probe/gpu.h"

GW_GPU_PERSONALITY()
#define GW_PLACE(name) .symbol = #name
#define GW_REAL(call, function) gw_function_real(call, function)

/* A process may have several copies of a library, and all share the wrappers. */
GW_INLINE void *gw_function_real(struct gw_gpu_call *call, const struct gw_function *function)
{
    const struct gw_stub *stub = gw_stub_called;
    if (GW_UNLIKELY(stub->row != function)) /* a signal handler has just made another call */
        stub = function->latest;
    call->library = stub->library;
    return stub->real;
}

static inline int gw_function_compare(const void *symbol, const void *function)
{
    return strcmp(symbol, ((const struct gw_function *)function)->symbol);
}

/* Defines a family's `row`. The generated table is sorted by symbol. */
#define GW_FUNCTION_FINDER(finder)                                                                 \
    static const void *finder(struct gw_library *library, const char *name)                        \
    {                                                                                              \
        (void)library;                                                                             \
        return bsearch(name, functions, sizeof functions / sizeof *functions, sizeof *functions,   \
                       gw_function_compare);                                                       \
    }

/* Binds the stub to its wrapper or, at no further cost, straight to the library. */
static inline void *gw_function_bind(struct gw_stub *stub, bool wrap)
{
    struct gw_function *function = (struct gw_function *)stub->row;
    function->latest = stub;
    stub->data = function->wrapper;
    return gw_stub_set(stub, wrap ? (void *)gw_stub_announce : stub->real);
}

#endif
