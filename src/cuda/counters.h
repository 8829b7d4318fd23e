/* counters.h - hardware counters of each kernel, counters over time, and PC samples
 *
 * A GPU can do one of the three at a time, for one process. */
#ifndef GW_CUDA_COUNTERS_H
#define GW_CUDA_COUNTERS_H

#include "cuda/metrics.h"
#include "cuda/plugin.h"

/* ---- counters.c: what the rest of the plugin calls ---- */

extern bool gw_counters_watch_launches;

void gw_counters_start(void);
void gw_counters_open(CUcontext context);
void gw_counters_close(CUcontext context);
void gw_counters_collect(bool is_last);

/* Around the driver's call. `is_single` says that it launches one kernel, and not a graph. */
void gw_counters_before_launch(CUpti_CallbackId id, const CUpti_CallbackData *data,
                               struct gw_cuda_origin *origin, bool is_single);
void gw_counters_after_launch(const CUpti_CallbackData *data);

/* ---- The three ways. Each is called under one lock, and no more after it has failed. ---- */

struct gw_counted_gpu {
    CUcontext context;
    uint32_t ordinal;
    uint64_t interval; /* between samples: nanoseconds, or cycles for PC samples */
    struct gw_metrics metrics;
    uint32_t ids[GW_CUDA_MOST_COUNTERS];
    void *session;
    uint8_t *image;
    size_t image_size;
    uint64_t started;
};

struct gw_counter_way {
    CUptiResult (*start)(struct gw_counted_gpu *gpu);
    CUptiResult (*collect)(struct gw_counted_gpu *gpu); /* may be NULL */
    void (*stop)(struct gw_counted_gpu *gpu);
};
extern const struct gw_counter_way gw_per_kernel, gw_over_time, gw_pc_samples;

/* per_kernel.c. The values are written if `dispatch` is not 0. */
CUptiResult gw_per_kernel_before(struct gw_counted_gpu *gpu);
CUptiResult gw_per_kernel_after(struct gw_counted_gpu *gpu, uint64_t dispatch);

#endif
