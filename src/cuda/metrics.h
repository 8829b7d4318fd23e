/* metrics.h - turning the names of hardware counters into what a GPU needs to collect them */
#ifndef GW_CUDA_METRICS_H
#define GW_CUDA_METRICS_H

#include <stdbool.h>

#include "cuda/library.h"

/* Declares the parameters of one of CUPTI's functions, and calls it with them unless an earlier
 * call has left a failure in the variable `result`. */
#define GW_CUPTI_STEP(variable, Type, function, ...)                                               \
    CUpti_##Type##_Params variable = {.structSize = CUpti_##Type##_Params_STRUCT_SIZE,             \
                                      __VA_ARGS__};                                                \
    result = result ? result : GW_CUPTI(function, &variable)

struct gw_metrics {
    const char **names;
    size_t count;
    CUpti_Profiler_Host_Object *host;
    uint8_t *config;
    size_t config_size, passes;
};

/* Sets `host`, which knows the counters of one device. */
CUptiResult gw_metrics_open(struct gw_metrics *metrics, uint32_t ordinal, bool over_time);

/* Sets `config` and `passes` from `names`. */
CUptiResult gw_metrics_configure(struct gw_metrics *metrics);

/* Gives each counter's value in one range or sample of an image. */
CUptiResult gw_metrics_evaluate(const struct gw_metrics *metrics, const uint8_t *image, size_t size,
                                size_t index, double *values);

/* Both are empty if they are unknown. */
void gw_metrics_describe(const struct gw_metrics *metrics, const char *name, const char **units,
                         const char **description);

#endif
