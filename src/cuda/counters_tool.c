/* counters_tool.c - gpuwrap-cuda-counters: what the first GPU can count, for the wrapper and doctor
 *
 *     gpuwrap-cuda-counters devices
 *     gpuwrap-cuda-counters list   kernel|time             NAME<tab>DESCRIPTION for each
 *     gpuwrap-cuda-counters passes kernel|time NAME...     how many the names need together
 *
 * After a failure it prints the reason instead; see enum gw_cuda_answer. */
#include <stdio.h>
#include <string.h>

#include "cuda/metrics.h"
#include "record/cuda_tool.h"

static int fail(enum gw_cuda_answer status, const char *reason)
{
    fputs(reason, stdout);
    return status;
}

static void print_devices(int count)
{
    for (int i = 0; i < count; i++) {
        char model[256] = "";
        GW_DRIVER(cuDeviceGetName, model, sizeof model - 1, i);
        printf("%s%s", i ? ", " : "", model);
    }
}

/* A counter is a base name and a suffix. The one that most users want stands for them all. */
static CUptiResult list(const struct gw_metrics *metrics)
{
    static const char *const suffixes[] = {[CUPTI_METRIC_TYPE_COUNTER] = ".sum",
                                           [CUPTI_METRIC_TYPE_RATIO] = ".ratio",
                                           [CUPTI_METRIC_TYPE_THROUGHPUT] =
                                               ".avg.pct_of_peak_sustained_elapsed"};
    CUptiResult result = CUPTI_SUCCESS;
    for (CUpti_MetricType type = 0; type <= CUPTI_METRIC_TYPE_THROUGHPUT; type++) {
        GW_CUPTI_STEP(base, Profiler_Host_GetBaseMetrics, ProfilerHostGetBaseMetrics,
                      .pHostObject = metrics->host, .metricType = type);
        for (size_t i = 0; !result && i < base.numMetrics; i++) {
            const char *units, *description;
            gw_metrics_describe(metrics, base.ppMetricNames[i], &units, &description);
            printf("%s%s\t%s\n", base.ppMetricNames[i], suffixes[type], description);
        }
    }
    return result;
}

int main(int argc, char **argv)
{
    int count = 0;
    const char *obstacle = gw_cuda_open(NULL);
    if (obstacle)
        return fail(GW_CUDA_ABSENT, obstacle);
    if (GW_DRIVER(cuInit, 0) || GW_DRIVER(cuDeviceGetCount, &count) || !count)
        return fail(GW_CUDA_ABSENT, "the NVIDIA driver shows no GPU to this process");
    if (argc < 3) {
        print_devices(count);
        return GW_CUDA_ANSWERED;
    }
    struct gw_metrics metrics = {0};
    bool over_time = !strcmp(argv[2], "time");
    CUptiResult result = gw_metrics_open(&metrics, 0, over_time);
    if (!result && !strcmp(argv[1], "list"))
        result = list(&metrics);
    for (metrics.names = (const char **)argv + 3; !result && *metrics.names; metrics.names++) {
        metrics.count = 1;
        if (gw_metrics_configure(&metrics))
            return fail(GW_CUDA_UNKNOWN_NAME, *metrics.names);
    }
    if (!result && metrics.count) {
        metrics = (struct gw_metrics){(const char **)argv + 3, argc - 3, .host = NULL};
        if (!(result = gw_metrics_open(&metrics, 0, over_time)))
            result = gw_metrics_configure(&metrics);
    }
    if (result)
        return fail(GW_CUDA_NO_COUNTERS, gw_cupti_explain(result));
    if (metrics.count)
        printf("%zu", metrics.passes);
    return GW_CUDA_ANSWERED;
}
