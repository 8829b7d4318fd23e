/* gpu_metrics.h - the energy count in amdgpu's binary file of that name */
#ifndef GW_GPU_METRICS_H
#define GW_GPU_METRICS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GW_JOULES_PER_COUNT 0x1p-16

/* 0 if the file has no count, or a layout that is not known. Layouts before 1.4 do not define the
 * unit, and are read only if `old_too`. */
uint64_t gw_gpu_metrics_energy(const unsigned char *file, size_t size, bool old_too);

#endif
