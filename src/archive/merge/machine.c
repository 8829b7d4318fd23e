/* machine.c - the nodes and GPUs that a job ran on */
#include "archive/merge/machine.h"

#include "archive/merge/names.h"
#include "util/file.h"

/* A GPU is known by where it is plugged in: its index depends on what a process may see. */
static void add_device(struct gw_machine *m, struct gw_intern *keys, struct gw_intern *names,
                       const struct gw_part *part, const struct gw_part_device *device)
{
    static const char *const package_counters[] = {
        [GW_PACKAGE_NONE] = "", [GW_PACKAGE_POWER] = "power and energy", [GW_PACKAGE_ALL] = "all"};
    const struct gw_rec_device *is = &device->is;
    uint32_t node = GW_LAST(m->node_of);
    uint32_t key[] = {node, is->api, is->pci_domain, is->pci_bdf, is->driver_node, is->on_node};
    GW_PUSH(m->device_of, gw_intern(keys, key, sizeof key));
    if (GW_LAST(m->device_of) == m->devices.count)
        GW_PUSH(m->devices,
                {node, is->api, (int64_t)is->on_node - 1,
                 gw_name(names, gw_part_text(part, is->model)),
                 gw_name(names, gw_part_text(part, is->uuid)),
                 gw_name(names, GW_PATH(GW_PCI_FORMAT(gw_pci_key(is)))),
                 gw_name(names, device->card ? GW_PATH(GW_PCI_FORMAT(device->card)) : ""),
                 gw_name(names, package_counters[device->package])});
}

static uint32_t context_of(struct gw_machine *m, struct gw_intern *keys, struct gw_intern *names,
                           const struct gw_input *input, const struct gw_location *location)
{
    const struct gw_part_location *is = location->is;
    if (!is || (is->kind != GW_LOCATION_METRIC && is->kind != GW_LOCATION_STREAM))
        return GW_NONE;
    uint32_t key[] = {location->process, is->device, is->api};
    uint32_t id = gw_intern(keys, key, sizeof key);
    if (id < m->contexts.count)
        return id;
    const struct gw_part_device *used =
        is->device == GW_NONE ? NULL : &input->part.devices.at[is->device];
    const char *given = used ? gw_part_text(&input->part, used->name) : "";
    const char *api = gw_api_info(is->api)->label;
    const char *name =
        used ? GW_PATH("%s Context %u%s%.200s", api, used->is.index, *given ? " " : "", given)
             : GW_PATH("%s Host Context", api);
    return GW_PUSH(m->contexts,
                   {location->process, gw_device_id(m, input, is->device), gw_name(names, name)});
}

struct gw_machine gw_machine_describe(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                                      struct gw_intern *names)
{
    struct gw_machine m = {0};
    GW_RESERVE(m.device_of, inputs->total.devices);
    struct gw_map nodes = {0};
    struct gw_intern devices = {0}, contexts = {0};
    GW_EACH (input, inputs->all) {
        const struct gw_identity *identity = &input->part.head.identity;
        uint32_t name = gw_name(names, identity->host);
        GW_PUSH(m.node_of, GW_FIND_OR_PUSH(&nodes, name, m.nodes,
                                           {name, identity->node_cpus, identity->node_gpus}));
        GW_EACH (device, input->part.devices)
            add_device(&m, &devices, names, &input->part, device);
    }
    GW_EACH (location, ranks->locations)
        GW_PUSH(m.context_of, context_of(&m, &contexts, names,
                                         ranks->processes.at[location->process].input, location));
    gw_info("merge: %zu nodes and %zu GPUs", m.nodes.count, m.devices.count);
    gw_map_free(&nodes);
    gw_intern_free(&devices);
    gw_intern_free(&contexts);
    return m;
}

void gw_machine_free(struct gw_machine *m)
{
    GW_FREE_ALL(m->nodes.at, m->devices.at, m->contexts.at, m->node_of.at, m->device_of.at,
                m->context_of.at);
}
