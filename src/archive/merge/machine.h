/* machine.h - the nodes and GPUs that a job ran on */
#ifndef GW_MERGE_MACHINE_H
#define GW_MERGE_MACHINE_H

#include "archive/merge/ranks.h"

struct gw_node {
    uint32_t name;
    uint32_t cpus, gpus; /* 0 if unknown */
};

struct gw_device_def {
    uint32_t node, api;
    int64_t index;                     /* among all of the node's; -1 if unknown */
    uint32_t model, uuid, pci_address; /* names, as are these, which may be empty: */
    uint32_t card, package_counters;
};

/* A process's use of a device or, with GW_NONE, of a vendor's runtime alone. */
struct gw_gpu_context {
    uint32_t process, device, name;
};

struct gw_machine {
    GW_VEC(struct gw_node) nodes;
    GW_VEC(struct gw_device_def) devices;
    GW_VEC(struct gw_gpu_context) contexts;
    GW_VEC(uint32_t) node_of;    /* by input */
    GW_VEC(uint32_t) device_of;  /* by a device's number */
    GW_VEC(uint32_t) context_of; /* in the order of the ranks' locations; GW_NONE on the host */
};

struct gw_machine gw_machine_describe(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                                      struct gw_intern *names);
void gw_machine_free(struct gw_machine *machine);

/* Passes on GW_NONE. */
static inline uint32_t gw_device_id(const struct gw_machine *machine, const struct gw_input *input,
                                    uint32_t index)
{
    return index == GW_NONE ? GW_NONE : machine->device_of.at[input->first.devices + index];
}

#endif
