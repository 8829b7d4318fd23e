/* blit.h - what HIP's own copy and fill kernels do, read from their arguments
 *
 * One call may run several of these kernels, and a graph runs them with no call of their own, so
 * only their arguments tell each one's share. The arguments differ between releases. A layout is
 * accepted only if its fields agree with each other or with the size of the grid. */
#ifndef GW_ROCM_BLIT_H
#define GW_ROCM_BLIT_H

#include "probe/gpu.h"

enum gw_blit {
    GW_BLIT_NONE,
    GW_BLIT_COPY,
    GW_BLIT_COPY_ALIGNED,
    GW_BLIT_COPY_RECT,
    GW_BLIT_COPY_OTHER,
    GW_BLIT_FILL, /* this and the rest are fills */
    GW_BLIT_FILL_2D,
    GW_BLIT_FILL_UNALIGNED,
    GW_BLIT_FILL_OTHER,
};

enum gw_blit gw_blit_named(const char *name);

/* `arguments` has at least `argument_bytes`. Returns false if the layout is unknown. */
bool gw_blit_read(enum gw_blit blit, const uint64_t *arguments, size_t argument_bytes,
                  const uint32_t grid[3], struct gw_transfer *transfer);

#endif
