/* gpu_library.h - exporting the generated wrappers of a GPU library from the probe
 *
 * A file includes this, then its wrappers, and defines the binder bind_function(). */
#ifndef GW_GPU_LIBRARY_H
#define GW_GPU_LIBRARY_H

#include "probe/gpu.h"

static gw_binder bind_function;
GW_GPU_PERSONALITY()
#define GW_ENTRY(symbol) GW_STUB(symbol, bind_function)
#define GW_PLACE(symbol) .place = (uintptr_t)&gw_stub_##symbol

/* The entry of `functions` that has this stub. */
static inline struct gw_function *gw_function_of(const struct gw_stub *stub,
                                                 struct gw_function *functions)
{
    while (functions->place != (uintptr_t)stub)
        functions++;
    return functions;
}

/* Binds the stub to the wrapper or, at no further cost, straight to the library. Returns that
 * target, or NULL if no loaded library has the function. */
static inline void *gw_function_bind(struct gw_stub *stub, struct gw_function *function, bool wrap)
{
    void *real = gw_symbol_next(stub->name);
    if (!real)
        return NULL;
    function->real = real;
    return gw_stub_set(stub, wrap ? function->wrapper : real);
}

#endif
