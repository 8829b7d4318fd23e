/* inventory.c - the GPUs that a node's drivers have, whether or not this process may use them */
#include "counters/inventory.h"

#include <stdio.h>

#include "record/record.h"
#include "util/file.h"

static const struct gw_amd_model models[] = {
    {0x738c, GW_PACKAGE_NONE, true},  /* MI100 */
    {0x738e, GW_PACKAGE_NONE, true},  /* MI100 */
    {0x7408, GW_PACKAGE_POWER, true}, /* MI250X: two dies, each a GPU */
    {0x740c, GW_PACKAGE_POWER, true}, /* MI250X and MI250 */
    {0x740f, GW_PACKAGE_NONE, true},  /* MI210 */
    {0x74a0, GW_PACKAGE_POWER, true}, /* MI300A: with CPUs */
};

struct gw_amd_model gw_amd_model_at(const char *folder)
{
    char text[16];
    gw_read_text(GW_PATH("%s/device", folder), text, sizeof text);
    unsigned id = strtoul(text, NULL, 16);
    for (size_t i = 0; i < GW_LENGTH(models); i++)
        if (models[i].id == id)
            return models[i];
    return (struct gw_amd_model){.id = id};
}

static enum gw_package_scope amd_package(const char *folder)
{
    char mode[16];
    gw_read_text(GW_PATH("%s/current_compute_partition", folder), mode, sizeof mode);
    bool split = *mode && *mode != 'S' && !strncmp(mode + 1, "PX", 2); /* DPX, TPX, QPX or CPX */
    return split ? GW_PACKAGE_ALL : gw_amd_model_at(folder).package;
}

/* 0 unless the name is an address. */
static uint64_t pci_key_of(const char *name)
{
    char *end;
    struct gw_rec_device device = {.pci_domain = strtoul(name, &end, 16)};
    static const struct {
        char separator;
        int shift;
    } parts[] = {{':', 8}, {':', 3}, {'.', 0}};
    for (size_t i = 0; i < GW_LENGTH(parts); i++) {
        if (*end != parts[i].separator)
            return 0;
        device.pci_bdf |= strtoul(end + 1, &end, 16) << parts[i].shift;
    }
    return gw_pci_key(&device);
}

static int compare_addresses(const void *a, const void *b)
{
    return GW_COMPARE(((const struct gw_node_gpu *)a)->address,
                      ((const struct gw_node_gpu *)b)->address);
}

gw_inventory gw_inventory_take(const char *sysfs)
{
    gw_inventory gpus = {0};
    for (const struct gw_vendor *vendor = gw_vendors(); vendor->plugin; vendor++) {
        glob_t found = gw_glob(sysfs, GW_PATH("bus/pci/drivers/%s/*:*", vendor->driver));
        for (size_t j = 0; j < found.gl_pathc; j++) {
            const char *name = basename(found.gl_pathv[j]);
            const char *folder = GW_PATH("%s/bus/pci/devices/%s", sysfs, name);
            if (pci_key_of(name))
                GW_PUSH(gpus, {pci_key_of(name), vendor->api,
                               vendor->api == GW_API_HIP ? amd_package(folder) : GW_PACKAGE_NONE});
        }
        globfree(&found);
    }
    GW_SORT(gpus, compare_addresses);
    return gpus;
}
