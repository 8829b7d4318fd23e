/* metrics.c - the host's side of NVIDIA's hardware counters */
#include "cuda/metrics.h"

#include <stdlib.h>

CUptiResult gw_metrics_open(struct gw_metrics *m, uint32_t ordinal, bool over_time)
{
    CUptiResult result = CUPTI_SUCCESS;
    GW_CUPTI_STEP(start, Profiler_Initialize, ProfilerInitialize);
    GW_CUPTI_STEP(chip, Device_GetChipName, DeviceGetChipName, .deviceIndex = ordinal);
    GW_CUPTI_STEP(host, Profiler_Host_Initialize, ProfilerHostInitialize,
                  .pChipName = chip.pChipName,
                  .profilerType = over_time ? CUPTI_PROFILER_TYPE_PM_SAMPLING
                                            : CUPTI_PROFILER_TYPE_RANGE_PROFILER);
    m->host = host.pHostObject;
    return result;
}

CUptiResult gw_metrics_configure(struct gw_metrics *m)
{
    CUptiResult result = CUPTI_SUCCESS;
    GW_CUPTI_STEP(add, Profiler_Host_ConfigAddMetrics, ProfilerHostConfigAddMetrics,
                  .pHostObject = m->host, .ppMetricNames = m->names, .numMetrics = m->count);
    GW_CUPTI_STEP(size, Profiler_Host_GetConfigImageSize, ProfilerHostGetConfigImageSize,
                  .pHostObject = m->host);
    if (result || !(m->config = calloc(1, m->config_size = size.configImageSize)))
        return result ? result : CUPTI_ERROR_OUT_OF_MEMORY;
    GW_CUPTI_STEP(image, Profiler_Host_GetConfigImage, ProfilerHostGetConfigImage,
                  .pHostObject = m->host, .configImageSize = m->config_size,
                  .pConfigImage = m->config);
    GW_CUPTI_STEP(passes, Profiler_Host_GetNumOfPasses, ProfilerHostGetNumOfPasses,
                  .configImageSize = m->config_size, .pConfigImage = m->config);
    m->passes = passes.numOfPasses;
    return result;
}

CUptiResult gw_metrics_evaluate(const struct gw_metrics *m, const uint8_t *image, size_t size,
                                size_t index, double *values)
{
    CUptiResult result = CUPTI_SUCCESS;
    GW_CUPTI_STEP(evaluate, Profiler_Host_EvaluateToGpuValues, ProfilerHostEvaluateToGpuValues,
                  .pHostObject = m->host, .pCounterDataImage = image, .counterDataImageSize = size,
                  .rangeIndex = index, .ppMetricNames = m->names, .numMetrics = m->count,
                  .pMetricValues = values);
    return result;
}

void gw_metrics_describe(const struct gw_metrics *m, const char *name, const char **units,
                         const char **description)
{
    CUptiResult result = CUPTI_SUCCESS;
    GW_CUPTI_STEP(ask, Profiler_Host_GetMetricProperties, ProfilerHostGetMetricProperties,
                  .pHostObject = m->host, .pMetricName = name);
    *units = !result && ask.pDimUnit ? ask.pDimUnit : "";
    *description = !result && ask.pDescription ? ask.pDescription : "";
}
