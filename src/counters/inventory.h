/* inventory.h - the GPUs that a node's drivers have, whether or not this process may use them */
#ifndef GW_INVENTORY_H
#define GW_INVENTORY_H

#include "journal/journal.h"
#include "util/vec.h"

/* The caller frees `at`. */
typedef GW_VEC(struct gw_node_gpu) gw_inventory;
gw_inventory gw_inventory_take(const char *sysfs);

/* What is known of an AMD accelerator from its PCI device id. */
struct gw_amd_model {
    unsigned id;
    enum gw_package_scope package;
    bool counts_energy; /* in the units that later layouts of gpu_metrics define */
};

/* `folder` is the PCI device's. The id is 0 if it can't be read. */
struct gw_amd_model gw_amd_model_at(const char *folder);

#endif
