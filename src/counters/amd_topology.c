/* amd_topology.c - an AMD GPU's number on its node, which no variable or control group changes
 *
 * The driver lists CPUs and GPUs as numbered nodes. One that a control group hides keeps its
 * number there, but can't be read; the runtime leaves it out, and numbers the others anew. */
#include "counters/amd_topology.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NODES = 1024 };

struct node {
    bool readable;
    unsigned long simd_count, domain, location;
};

/* Returns false if there is no such node. */
static bool read_node(const char *nodes, unsigned number, struct node *node)
{
    char path[PATH_MAX], line[128];
    snprintf(path, sizeof path, "%s/%u/properties", nodes, number);
    FILE *file = fopen(path, "re");
    *node = (struct node){0};
    if (!file)
        return errno == EPERM;
    const struct {
        const char *name;
        unsigned long *value;
    } wanted[] = {{"simd_count ", &node->simd_count},
                  {"domain ", &node->domain},
                  {"location_id ", &node->location}};
    while (fgets(line, sizeof line, file)) {
        node->readable = true;
        for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++)
            if (!strncmp(line, wanted[i].name, strlen(wanted[i].name)))
                *wanted[i].value = strtoul(line + strlen(wanted[i].name), NULL, 10);
    }
    fclose(file);
    return true;
}

uint32_t gw_kfd_place_on_node(const char *nodes, const struct gw_rec_device *device)
{
    uint32_t gpus = 0, runtime_number = 0, found = 0;
    struct node node;
    for (unsigned number = 0; number < MOST_NODES && read_node(nodes, number, &node); number++) {
        gpus += !node.readable || node.simd_count;
        /* Some drivers give all partitions of a card one address. */
        if (node.simd_count && node.domain == device->pci_domain &&
            node.location == device->pci_bdf && (!found || runtime_number == device->driver_node))
            found = gpus;
        runtime_number += node.readable;
    }
    return found;
}

bool gw_kfd_has_gpu(const char *nodes)
{
    struct node node;
    for (unsigned number = 0; number < MOST_NODES && read_node(nodes, number, &node); number++)
        if (node.simd_count)
            return true;
    return false;
}
