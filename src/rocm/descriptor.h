/* descriptor.h - the registers that a kernel's descriptor allocates */
#ifndef GW_ROCM_DESCRIPTOR_H
#define GW_ROCM_DESCRIPTOR_H

#include "record/record.h"

struct gw_descriptor {
    uint32_t unread[11];
    uint32_t rsrc3, rsrc1, rsrc2;
    uint16_t properties;
};

/* `target` is a GPU's name, such as gfx90a. All but the name is filled in, with -1 if the target is
 * unknown or `descriptor` is NULL. */
struct gw_rec_kernel gw_descriptor_read(const char *target, const struct gw_descriptor *descriptor);

#endif
