/* node.c - the bytes that pass a node's network and InfiniBand ports */
#include <glob.h>
#include <math.h>

#include "counters/pseudo_file.h"
#include "counters/source.h"
#include "util/file.h"

/* Only hardware has a `device`; bridges and bonds would count its bytes again. InfiniBand counts
 * words of four bytes. */
static const struct {
    const char *class, *proof, *file;
    int bytes;
} places[] = {
    [0] = {"net", "device", "statistics/rx_bytes", 1},
    [GW_COUNTER_NET_SENT - GW_COUNTER_NET_RECEIVED] = {"net", "device", "statistics/tx_bytes", 1},
    [GW_COUNTER_IB_RECEIVED -
        GW_COUNTER_NET_RECEIVED] = {"infiniband", "ports/*", "counters/port_rcv_data", 4},
    [GW_COUNTER_IB_SENT -
        GW_COUNTER_NET_RECEIVED] = {"infiniband", "ports/*", "counters/port_xmit_data", 4},
};

struct port {
    struct gw_pseudo_file file;
    double last;
};

struct total {
    GW_VEC(struct port) ports;
    double bytes;
};

static void *open_node(const char *sysfs, const char *pci_address)
{
    (void)pci_address;
    struct total *totals = gw_zalloc(GW_LENGTH(places), sizeof *totals);
    for (size_t i = 0; i < GW_LENGTH(places); i++) {
        glob_t found = gw_glob(sysfs, GW_PATH("class/%s/*/%s", places[i].class, places[i].proof));
        for (size_t j = 0; j < found.gl_pathc; j++) {
            char *folder = found.gl_pathv[j];
            if (!strchr(places[i].proof, '*'))
                *strrchr(folder, '/') = 0;
            GW_PUSH(totals[i].ports,
                    {gw_pseudo_file(GW_PATH("%s/%s", folder, places[i].file)), NAN});
        }
        globfree(&found);
    }
    return totals;
}

/* Adds up each port's growth, so that one that vanishes or is reset does not disturb the others. */
static double read_node(void *handle, enum gw_counter counter)
{
    int index = counter - GW_COUNTER_NET_RECEIVED;
    struct total *total = (struct total *)handle + index;
    bool known = false;
    GW_EACH (port, total->ports) {
        double now = gw_pseudo_number(&port->file);
        if (isnan(now))
            continue;
        if (now > port->last)
            total->bytes += (now - port->last) * places[index].bytes;
        port->last = now;
        known = true;
    }
    return known ? total->bytes : NAN;
}

const struct gw_counter_source gw_node_source = {open_node, read_node};

unsigned gw_node_gpus(const char *sysfs)
{
    static const char *const drivers[] = {"amdgpu", "nvidia"};
    unsigned count = 0;
    for (size_t i = 0; i < GW_LENGTH(drivers); i++) {
        glob_t found = gw_glob(sysfs, GW_PATH("bus/pci/drivers/%s/*:*", drivers[i]));
        count += found.gl_pathc;
        globfree(&found);
    }
    return count;
}
