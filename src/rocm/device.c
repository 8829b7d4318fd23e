/* device.c - the GPUs that the process sees, and whose memory is whose */
#include "rocm/plugin.h"

#include <stdlib.h>

#include "counters/amd_topology.h"
#include "util/hash.h"

enum { MAX_DEVICES = 128, MAX_POOLS = 8 };

/* Written only while the runtime starts. */
static struct known_device {
    struct gw_hsa_device device;
    uint64_t pools[MAX_POOLS];
    size_t pool_count;
} devices[MAX_DEVICES];
static size_t device_count;

static uint32_t number(hsa_agent_t agent, int attribute)
{
    uint32_t value = 0;
    GW_HSA(hsa_agent_get_info)(agent, attribute, &value);
    return value;
}

static hsa_status_t add_pool(hsa_amd_memory_pool_t pool, void *data)
{
    struct known_device *known = data;
    if (known->pool_count < MAX_POOLS)
        known->pools[known->pool_count++] = pool.handle;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t add_device(hsa_agent_t agent, void *unused)
{
    (void)unused;
    if (number(agent, HSA_AGENT_INFO_DEVICE) != HSA_DEVICE_TYPE_GPU || device_count == MAX_DEVICES)
        return HSA_STATUS_SUCCESS;
    struct known_device *known = &devices[device_count];
    struct gw_hsa_device *device = &known->device;
    struct gw_hsa_device before = *device;
    char model[65] = "";
    *known = (struct known_device){.device.agent = agent};
    GW_HSA(hsa_agent_get_info)(agent, HSA_AGENT_INFO_NAME, device->target);
    GW_HSA(hsa_agent_get_info)(agent, (int)HSA_AMD_AGENT_INFO_UUID, device->uuid);
    GW_HSA(hsa_agent_get_info)(agent, (int)HSA_AMD_AGENT_INFO_PRODUCT_NAME, model);
    GW_HSA(hsa_amd_agent_iterate_memory_pools)(agent, add_pool, known);

    /* A runtime that is started again finds the same GPUs. */
    bool has_uuid = *device->uuid && strcmp(device->uuid, "GPU-XX");
    if (before.id && has_uuid && !strcmp(before.uuid, device->uuid)) {
        device->id = before.id;
        device->place = before.place;
    } else {
        device->id = gw_new_id(GW_REC_DEVICE);
        struct gw_rec_device record = {
            .api = GW_API_HIP,
            .index = device_count,
            .model = gw_text(*model ? model : device->target),
            .uuid = has_uuid ? gw_text(device->uuid) : 0,
            .pci_domain = number(agent, HSA_AMD_AGENT_INFO_DOMAIN),
            .pci_bdf = number(agent, HSA_AMD_AGENT_INFO_BDFID),
            .driver_node = number(agent, HSA_AMD_AGENT_INFO_DRIVER_NODE_ID),
        };
        record.on_node = gw_kfd_place_on_node(GW_KFD_NODES, &record);
        device->place = gw_hash_word(gw_pci_key(&record), record.on_node);
        gw_define(GW_REC_DEVICE, device->id, &record, sizeof record);
    }
    device_count++;
    return HSA_STATUS_SUCCESS;
}

void gw_devices_load(void)
{
    static pid_t process; /* ids from before a fork mean nothing */
    if (process != getpid())
        memset(devices, 0, device_count * sizeof *devices);
    process = getpid();
    device_count = 0;
    GW_HSA(hsa_iterate_agents)(add_device, NULL);
}

const struct gw_hsa_device *gw_hsa_device_of(hsa_agent_t agent)
{
    for (size_t i = 0; i < device_count; i++)
        if (devices[i].device.agent.handle == agent.handle)
            return &devices[i].device;
    return NULL;
}

uint32_t gw_device_id_of_agent(uint64_t agent)
{
    const struct gw_hsa_device *device = gw_hsa_device_of((hsa_agent_t){agent});
    return device ? device->id : 0;
}

/* HIP numbers the GPUs that its variable lists, each by index or by the start of its UUID. */
uint32_t gw_device_id_of_ordinal(int ordinal)
{
    const char *list = getenv("HIP_VISIBLE_DEVICES");
    if (!list || !*list)
        list = getenv("CUDA_VISIBLE_DEVICES");
    size_t index = ordinal;
    if (list && *list) {
        for (; list && ordinal > 0; ordinal--)
            if ((list = strchr(list, ',')))
                list++;
        if (!list)
            return 0;
        char *end;
        size_t length = strcspn(list, ",");
        index = strtoul(list, &end, 10);
        if (end == list)
            for (index = 0; index < device_count; index++)
                if (length && !strncmp(devices[index].device.uuid, list, length))
                    break;
    }
    return index < device_count ? devices[index].device.id : 0;
}

uint32_t gw_device_id_of_pool(uint64_t pool)
{
    for (size_t i = 0; i < device_count; i++)
        for (size_t j = 0; j < devices[i].pool_count; j++)
            if (devices[i].pools[j] == pool)
                return devices[i].device.id;
    return 0;
}

uint32_t gw_device_id_at(uint64_t address, uint32_t unknown)
{
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    if (GW_HSA(hsa_amd_pointer_info)((void *)address, &info, NULL, NULL, NULL) ||
        info.type == HSA_EXT_POINTER_TYPE_UNKNOWN)
        return unknown;
    return info.type == HSA_EXT_POINTER_TYPE_LOCKED ? 0
                                                    : gw_device_id_of_agent(info.agentOwner.handle);
}
