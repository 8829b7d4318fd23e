/* operation.h - filling in and writing the record of a kernel, copy or fill */
#ifndef GW_GPU_OPERATION_H
#define GW_GPU_OPERATION_H

#include "probe/gpu.h"

#define GW_UNNAMED_KERNEL "(unnamed kernel)"

struct gw_rec_gpu gw_operation(const struct gw_origin *origin);

/* The ends are device ids, or 0 for the host. */
void gw_operation_set_ends(struct gw_rec_gpu *record, uint32_t source, uint32_t destination,
                           bool fills);
void gw_operation_write(const struct gw_rec_gpu *record);

#endif
