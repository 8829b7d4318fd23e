/* shared.h - reading the counters of the node and of its GPUs, which ranks share
 *
 * One recorder of a node reads each, and another takes over if it ends. Drivers may be slow or
 * hang, so reading has threads of its own. */
#ifndef GW_COUNTERS_SHARED_H
#define GW_COUNTERS_SHARED_H

#include "journal/counters.h"

struct gw_shared;
typedef GW_VEC(struct gw_sample) gw_samples;

/* The result lasts until the process ends, and so must `sysfs`. */
struct gw_shared *gw_shared_create(struct gw_schedule schedule, enum gw_clock_source clock,
                                   uint64_t launch_key, const char *sysfs);

/* Adds a GPU, as gw_pci_key() names it, to those that this rank offers to read. */
void gw_shared_offer(struct gw_shared *shared, uint64_t device);

/* Starts to read what was offered and has no reader, the node included. */
void gw_shared_volunteer(struct gw_shared *shared);

/* The samples since the last call. The caller frees `at`. */
gw_samples gw_shared_take(struct gw_shared *shared);

/* Leaves the reading to other ranks. */
void gw_shared_stop(struct gw_shared *shared);

#endif
