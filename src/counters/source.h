/* source.h - where the counters of a node or a GPU come from */
#ifndef GW_COUNTERS_SOURCE_H
#define GW_COUNTERS_SOURCE_H

#include "journal/counters.h"

/* Either function may block: that costs only its own series. Several threads may read at once, but
 * never the same counter of one handle. A handle lasts until the process ends. */
struct gw_counter_source {
    /* NULL if the device is not this source's. `pci_address` is as in "0000:c1:00.0", or NULL for
     * the node. `sysfs` is where that file system is mounted. */
    void *(*open)(const char *sysfs, const char *pci_address);

    /* In the counter's units; NaN if it is unknown. A cumulative one may have any origin. */
    double (*read)(void *handle, enum gw_counter counter);
};

extern const struct gw_counter_source gw_node_source, gw_amdgpu_source, gw_nvml_source;

/* For a GPU, each is tried in turn. */
#define GW_GPU_SOURCES &gw_amdgpu_source, &gw_nvml_source

#endif
