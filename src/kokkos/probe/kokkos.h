/* kokkos.h - what the probe's two ways into Kokkos share: see kokkos/events.h */
#ifndef GW_PROBE_KOKKOS_H
#define GW_PROBE_KOKKOS_H

#include "kokkos/events.h"
#include "probe/library.h"

#pragma GCC visibility push(hidden)

/* Loads it, and gives its file's path if that is asked for. NULL if Kokkos is not to be traced. */
const struct gw_kokkos_plugin *gw_kokkos_plugin(const char **path);

/* Prepares for a Kokkos that may be linked into this module, which has just been loaded. */
void gw_kokkos_watch(const struct gw_module *module);

#pragma GCC visibility pop

#endif
