/* table.h - the function tables that the HSA runtime hands to a tool
 *
 * AMD's header for them is C++ only and describes one release, so they are declared here. */
#ifndef GW_ROCM_TABLE_H
#define GW_ROCM_TABLE_H

#include <stdbool.h>
#include <stdint.h>

struct gw_hsa_version {
    uint32_t major, bytes, step, reserved;
};

struct gw_hsa_table {
    struct gw_hsa_version version;
    void *slots[];
};

enum gw_hsa_part { GW_HSA_CORE, GW_HSA_AMD, GW_HSA_FINALIZER, GW_HSA_IMAGE, GW_HSA_TOOLS };

struct gw_hsa_root {
    struct gw_hsa_version version;
    struct gw_hsa_table *parts[];
};

enum gw_hsa_slot {
#include "src/rocm/hsa.slots.h"
    GW_SLOT_COUNT
};

/* Whether the core and AMD tables have a layout that is known. */
bool gw_hsa_known(const struct gw_hsa_root *root);

/* How a release's intercepted queues behave. */
struct gw_hsa_habits {
    bool keeps_back;       /* packets for which the hardware has no room wait their turn */
    bool mishandles_wraps; /* a batch of packets that wraps around the ring's end is unsafe */
};
struct gw_hsa_habits gw_hsa_habits_of(const struct gw_hsa_root *root);

/* Where this runtime keeps a function; NULL if it has no such slot, or its layout is unknown. */
void **gw_hsa_slot(const struct gw_hsa_root *root, enum gw_hsa_slot slot);

#endif
