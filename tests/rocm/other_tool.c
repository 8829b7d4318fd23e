/* other_tool.c - an HSA tool that replaces hsa_queue_create or, by OTHER_TOOL=future, makes the
 * tables look like those of a release that does not exist yet. With OTHER_TOOL=intercept, its
 * queues are intercepted ones, as rocprofv3's are; for each it leaves a file whose name is
 * OTHER_TOOL_GPUS followed by the GPU's number. */
#include <fcntl.h>
#include <hsa/hsa.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rocm/table.h"

static __typeof__(hsa_queue_create) *next;
static __typeof__(hsa_agent_get_info) *get_info;

static hsa_status_t create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                           void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                           uint32_t scratch, uint32_t lds, hsa_queue_t **queue)
{
    puts("queue");
    char path[4096];
    uint32_t node;
    if (get_info && getenv("OTHER_TOOL_GPUS") && !get_info(agent, HSA_AGENT_INFO_NODE, &node)) {
        snprintf(path, sizeof path, "%s%u", getenv("OTHER_TOOL_GPUS"), node - 1);
        close(creat(path, 0666));
    }
    return next(agent, size, type, on_error, data, scratch, lds, queue);
}

bool OnLoad(struct gw_hsa_root *root)
{
    const char *mode = getenv("OTHER_TOOL");
    void **slot = &root->parts[GW_HSA_CORE]->slots[GW_SLOT_hsa_queue_create];
    if (mode && !strcmp(mode, "future")) {
        root->version.major = 99;
    } else if (mode && !strcmp(mode, "intercept")) {
        next = *gw_hsa_slot(root, GW_SLOT_hsa_amd_queue_intercept_create);
        get_info = *gw_hsa_slot(root, GW_SLOT_hsa_agent_get_info);
        *slot = create;
    } else {
        next = *slot;
        *slot = create;
    }
    return true;
}
