/* marker.h - ranges and marks that a program names, whichever library it makes them with */
#ifndef GW_MARKER_H
#define GW_MARKER_H

#include "probe/probe.h"

/* `api` is GW_API_ROCTX, _NVTX or _KOKKOS, and each has its own stack. A NULL name is an empty one.
 * A range is recorded whole or not at all, whenever recording pauses. */

/* Both return the level, from 0; a pop with nothing to close returns -1. */
int gw_marker_push(enum gw_api api, const char *name) GW_PLUGIN_API(marker_push);
int gw_marker_pop(enum gw_api api) GW_PLUGIN_API(marker_pop);

/* `id` must differ from that of any other open range. ROCTx's are small, and the others have a bit
 * each. */
#define GW_NVTX_RANGE (UINT64_C(1) << 61)
#define GW_KOKKOS_RANGE (UINT64_C(1) << 62)
void gw_marker_start(enum gw_api api, const char *name, uint64_t id) GW_PLUGIN_API(marker_start);
void gw_marker_stop(enum gw_api api, uint64_t id) GW_PLUGIN_API(marker_stop);

/* The site of the innermost pushed range of this thread, or 0; only with GW_MODE_RENAME. */
uint32_t gw_marker_innermost(void);

void gw_marker_mark(enum gw_api api, const char *name) GW_PLUGIN_API(marker_mark);

#endif
