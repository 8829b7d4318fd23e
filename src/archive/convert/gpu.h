/* gpu.h - a process's kernels, copies and fills: completed, checked and put on the local clock */
#ifndef GW_CONVERT_GPU_H
#define GW_CONVERT_GPU_H

#include "archive/convert/join.h"

/* `in_flight` has the operations that had not ended when the recorder last looked, and must last.
 * `rocprofv3` is that tool's folder, or NULL. */
struct gw_gpu *gw_gpu_create(const struct gw_stage_setup *setup, struct gw_join *join,
                             struct gw_bytes in_flight, const char *rocprofv3);

void gw_gpu_operation(struct gw_gpu *g, const struct gw_taken *taken);
void gw_gpu_launches(struct gw_gpu *g, const struct gw_taken *taken);

/* Operations with no times go straight to the part's rows. Returns the others, for streams.h. */
struct gw_spool *gw_gpu_finish(struct gw_gpu *g);

#endif
