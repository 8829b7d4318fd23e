/* packet.h - the packets of a compute queue */
#ifndef GW_ROCM_PACKET_H
#define GW_ROCM_PACKET_H

#include <hsa/hsa.h>
#include <stdbool.h>

/* The start of AMD's own dispatch packet, which gfx1250 uses. It counts clusters of workgroups in
 * place of work-items. Its other fields are where a standard dispatch has them. */
struct gw_extended_dispatch {
    uint16_t header;
    uint8_t format, setup;
    uint16_t workgroup[3], reserved;
    uint32_t clusters_x;
    uint16_t clusters_y, clusters_z;
    uint8_t cluster[3];
};
enum { GW_FORMAT_EXTENDED_DISPATCH = 3 };

union gw_aql_packet {
    hsa_kernel_dispatch_packet_t kernel;
    hsa_barrier_and_packet_t barrier;
    struct gw_extended_dispatch extended;
};

static inline hsa_packet_type_t gw_packet_type(uint16_t header)
{
    return header & 0xff;
}

static inline bool gw_packet_is_extended(const union gw_aql_packet *packet)
{
    return gw_packet_type(packet->extended.header) == HSA_PACKET_TYPE_VENDOR_SPECIFIC &&
           packet->extended.format == GW_FORMAT_EXTENDED_DISPATCH;
}

static inline bool gw_packet_is_kernel(const union gw_aql_packet *packet)
{
    return gw_packet_type(packet->kernel.header) == HSA_PACKET_TYPE_KERNEL_DISPATCH ||
           gw_packet_is_extended(packet);
}

/* A kernel's size in work-items. */
static inline void gw_packet_grid(const union gw_aql_packet *packet, uint32_t grid[3])
{
    const struct gw_extended_dispatch *extended = &packet->extended;
    if (gw_packet_is_extended(packet)) {
        uint32_t clusters[] = {extended->clusters_x, extended->clusters_y, extended->clusters_z};
        for (int i = 0; i < 3; i++)
            grid[i] = clusters[i] * extended->cluster[i] * extended->workgroup[i];
    } else {
        grid[0] = packet->kernel.grid_size_x;
        grid[1] = packet->kernel.grid_size_y;
        grid[2] = packet->kernel.grid_size_z;
    }
}

#endif
