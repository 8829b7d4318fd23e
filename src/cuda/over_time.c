/* over_time.c - counters of a whole GPU as time series, which its hardware samples unaided */
#include <stdlib.h>

#include "cuda/counters.h"

enum { HARDWARE_BUFFER_BYTES = 64 << 20, SPARE_SAMPLES = 16 };

/* What does not fit in the image is lost, so it holds ten of the collector's periods. */
#define IMAGE_NS GW_NS_PER_S

static CUptiResult start(struct gw_counted_gpu *gpu)
{
    CUptiResult result = CUPTI_SUCCESS;
    GW_CUPTI_STEP(enable, PmSampling_Enable, PmSamplingEnable, .deviceIndex = gpu->ordinal);
    gpu->session = enable.pPmSamplingObject;
    GW_CUPTI_STEP(set, PmSampling_SetConfig, PmSamplingSetConfig, .pPmSamplingObject = gpu->session,
                  .configSize = gpu->metrics.config_size, .pConfig = gpu->metrics.config,
                  .hardwareBufferSize = HARDWARE_BUFFER_BYTES, .samplingInterval = gpu->interval,
                  .triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
    GW_CUPTI_STEP(size, PmSampling_GetCounterDataSize, PmSamplingGetCounterDataSize,
                  .pPmSamplingObject = gpu->session, .pMetricNames = gpu->metrics.names,
                  .numMetrics = gpu->metrics.count,
                  .maxSamples = IMAGE_NS / gpu->interval + SPARE_SAMPLES);
    if (!result && !(gpu->image = calloc(1, gpu->image_size = size.counterDataSize)))
        return CUPTI_ERROR_OUT_OF_MEMORY;
    gpu->started = gw_now();
    GW_CUPTI_STEP(go, PmSampling_Start, PmSamplingStart, .pPmSamplingObject = gpu->session);
    return result;
}

static CUptiResult take_sample(struct gw_counted_gpu *gpu, struct gw_thread *thread, size_t index)
{
    CUptiResult result = CUPTI_SUCCESS;
    double values[GW_CUDA_MOST_COUNTERS];
    GW_CUPTI_STEP(sample, PmSampling_CounterData_GetSampleInfo, PmSamplingCounterDataGetSampleInfo,
                  .pPmSamplingObject = gpu->session, .pCounterDataImage = gpu->image,
                  .counterDataImageSize = gpu->image_size, .sampleIndex = index);
    /* The first sample reaches back to before anything was counted. */
    if (result || sample.startTimestamp < gpu->started ||
        (result = gw_metrics_evaluate(&gpu->metrics, gpu->image, gpu->image_size, index, values)))
        return result;
    for (size_t i = 0; i < gpu->metrics.count; i++)
        GW_EMIT(thread, READING, gpu->ids[i], gw_now(), .value = values[i],
                .time = sample.endTimestamp, .device = gw_cuda_device(gpu->ordinal));
    return CUPTI_SUCCESS;
}

static CUptiResult collect(struct gw_counted_gpu *gpu)
{
    CUptiResult result = CUPTI_SUCCESS;
    GW_CUPTI_STEP(clear, PmSampling_CounterDataImage_Initialize,
                  PmSamplingCounterDataImageInitialize, .pPmSamplingObject = gpu->session,
                  .counterDataSize = gpu->image_size, .pCounterData = gpu->image);
    GW_CUPTI_STEP(decode, PmSampling_DecodeData, PmSamplingDecodeData,
                  .pPmSamplingObject = gpu->session, .pCounterDataImage = gpu->image,
                  .counterDataImageSize = gpu->image_size);
    GW_CUPTI_STEP(found, PmSampling_GetCounterDataInfo, PmSamplingGetCounterDataInfo,
                  .pCounterDataImage = gpu->image, .counterDataImageSize = gpu->image_size);
    if (decode.overflow ||
        decode.decodeStopReason == CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL)
        GW_NOTE_ONCE(GPU_COUNTER_SAMPLES_DROPPED);
    struct gw_thread *thread = gw_is_off() ? NULL : gw_thread_always();
    for (size_t i = 0; thread && !result && i < found.numCompletedSamples; i++)
        result = take_sample(gpu, thread, i);
    return result;
}

static void stop(struct gw_counted_gpu *gpu)
{
    CUptiResult result = gpu->session ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_INITIALIZED;
    GW_CUPTI_STEP(halt, PmSampling_Stop, PmSamplingStop, .pPmSamplingObject = gpu->session);
    /* This takes in the interval that has begun. */
    if (!result)
        collect(gpu);
    result = gpu->session ? CUPTI_SUCCESS : result;
    GW_CUPTI_STEP(disable, PmSampling_Disable, PmSamplingDisable,
                  .pPmSamplingObject = gpu->session);
    (void)result;
    free(gpu->image);
}

const struct gw_counter_way gw_over_time = {start, collect, stop};
