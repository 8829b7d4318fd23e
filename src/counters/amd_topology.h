/* amd_topology.h - an AMD GPU's number on its node, which no variable or control group changes */
#ifndef GW_AMD_TOPOLOGY_H
#define GW_AMD_TOPOLOGY_H

#include <stdbool.h>

#include "record/record.h"

#define GW_KFD_NODES "/sys/devices/virtual/kfd/kfd/topology/nodes"

/* What struct gw_rec_device calls `on_node`, from the device's address and driver node. `nodes` is
 * GW_KFD_NODES, but for tests. */
uint32_t gw_kfd_place_on_node(const char *nodes, const struct gw_rec_device *device);

/* Whether there is a GPU that no control group hides. */
bool gw_kfd_has_gpu(const char *nodes);

#endif
