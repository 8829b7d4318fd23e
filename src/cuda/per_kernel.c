/* per_kernel.c - counters of each kernel, from CUPTI's range profiler
 *
 * The kernel runs alone, and once: a replay would cost its times, and is unsafe for some. */
#include <stdlib.h>

#include "cuda/counters.h"

static CUptiResult start(struct gw_counted_gpu *gpu)
{
    CUptiResult result = gpu->metrics.passes > 1 ? CUPTI_ERROR_NOT_COMPATIBLE : CUPTI_SUCCESS;
    GW_CUPTI_STEP(enable, RangeProfiler_Enable, RangeProfilerEnable, .ctx = gpu->context);
    gpu->session = enable.pRangeProfilerObject;
    GW_CUPTI_STEP(size, RangeProfiler_GetCounterDataSize, RangeProfilerGetCounterDataSize,
                  .pRangeProfilerObject = gpu->session, .pMetricNames = gpu->metrics.names,
                  .numMetrics = gpu->metrics.count, .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1);
    if (!result && !(gpu->image = calloc(1, gpu->image_size = size.counterDataSize)))
        return CUPTI_ERROR_OUT_OF_MEMORY;
    return result;
}

CUptiResult gw_per_kernel_before(struct gw_counted_gpu *gpu)
{
    CUptiResult result = CUPTI_SUCCESS;
    GW_CUPTI_STEP(clear, RangeProfiler_CounterDataImage_Initialize,
                  RangeProfilerCounterDataImageInitialize, .pRangeProfilerObject = gpu->session,
                  .counterDataSize = gpu->image_size, .pCounterData = gpu->image);
    GW_CUPTI_STEP(set, RangeProfiler_SetConfig, RangeProfilerSetConfig,
                  .pRangeProfilerObject = gpu->session, .configSize = gpu->metrics.config_size,
                  .pConfig = gpu->metrics.config, .counterDataImageSize = gpu->image_size,
                  .pCounterDataImage = gpu->image, .range = CUPTI_AutoRange,
                  .replayMode = CUPTI_UserReplay, .maxRangesPerPass = 1, .numNestingLevels = 1,
                  .minNestingLevel = 1, .targetNestingLevel = 1);
    GW_CUPTI_STEP(go, RangeProfiler_Start, RangeProfilerStart,
                  .pRangeProfilerObject = gpu->session);
    return result;
}

CUptiResult gw_per_kernel_after(struct gw_counted_gpu *gpu, uint64_t dispatch)
{
    CUptiResult result = CUPTI_SUCCESS;
    double values[GW_CUDA_MOST_COUNTERS];
    GW_CUPTI_STEP(halt, RangeProfiler_Stop, RangeProfilerStop,
                  .pRangeProfilerObject = gpu->session);
    GW_CUPTI_STEP(decode, RangeProfiler_DecodeData, RangeProfilerDecodeData,
                  .pRangeProfilerObject = gpu->session);
    if (result || !dispatch ||
        (result = gw_metrics_evaluate(&gpu->metrics, gpu->image, gpu->image_size, 0, values)))
        return result;
    struct gw_thread *thread = gw_thread_always();
    for (size_t i = 0; thread && i < gpu->metrics.count; i++)
        GW_EMIT(thread, KERNEL_VALUE, gpu->ids[i], gw_now(), values[i], dispatch);
    return CUPTI_SUCCESS;
}

static void stop(struct gw_counted_gpu *gpu)
{
    CUptiResult result = gpu->session ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_INITIALIZED;
    GW_CUPTI_STEP(disable, RangeProfiler_Disable, RangeProfilerDisable,
                  .pRangeProfilerObject = gpu->session);
    (void)result;
    free(gpu->image);
}

const struct gw_counter_way gw_per_kernel = {start, NULL, stop};
