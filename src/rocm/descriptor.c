/* descriptor.c - register counts are stored in blocks, whose size depends on the GPU */
#include "rocm/descriptor.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { WAVE32 = 1 << 10 };

struct gw_rec_kernel gw_descriptor_read(const char *target, const struct gw_descriptor *descriptor)
{
    struct gw_rec_kernel kernel = {.arch_vgpr = -1, .accum_vgpr = -1, .sgpr = -1, .wave_size = -1};
    unsigned long gfx = strncmp(target, "gfx", 3) ? 0 : strtoul(target + 3, NULL, 16);
    if (!descriptor || gfx < 0x800 || gfx >= 0x1250)
        return kernel;

    int vector_blocks = (descriptor->rsrc1 & 0x3f) + 1;
    int scalar_blocks = (descriptor->rsrc1 >> 6 & 0xf) / 2 + 1;
    bool rdna = gfx >= 0x1000;
    kernel.wave_size = rdna && descriptor->properties & WAVE32 ? 32 : 64;
    kernel.sgpr = rdna ? 128 : 16 * scalar_blocks;
    kernel.arch_vgpr = (kernel.wave_size == 32 ? 8 : 4) * vector_blocks;
    kernel.accum_vgpr = gfx == 0x908 ? kernel.arch_vgpr : 0;
    if (gfx == 0x90a || (gfx >= 0x940 && !rdna)) { /* one file, divided between the two kinds */
        kernel.arch_vgpr = 4 * ((descriptor->rsrc3 & 0x3f) + 1);
        kernel.accum_vgpr = 8 * vector_blocks - kernel.arch_vgpr;
    }
    return kernel;
}
