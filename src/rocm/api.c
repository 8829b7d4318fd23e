/* api.c - tracing the HSA calls themselves, on request */
#include "rocm/plugin.h"

/* hsa_ext_control_directives_t, the one large structure that HSA takes by value. */
typedef struct {
    uint64_t words[18];
} gw_directives;

GW_GPU_PERSONALITY()
#define GW_REAL(call, function) (function)->real
#define GW_PLACE(symbol) .place = GW_SLOT_##symbol
#include "src/rocm/hsa.wrappers.h"

/* Comes after the other hooks, so that a call's time includes theirs. */
void gw_api_install(void)
{
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (gw_domains() & functions[i].domain)
            functions[i].real = gw_hook(functions[i].place, functions[i].wrapper);
}
