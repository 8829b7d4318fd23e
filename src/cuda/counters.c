/* counters.c - which GPUs this process counts on, and when */
#include "cuda/counters.h"

#include <stdlib.h>

#include "counters/node_lock.h"
#include "gpu/filter.h"

enum { MAX_GPUS = 64 };

bool gw_counters_watch_launches;

static const struct gw_counter_way *way;
static uint64_t launch_key, interval;
static char *setting; /* which `names` point into */
static const char *names[GW_CUDA_MOST_COUNTERS];
static size_t name_count;

/* Recursive, since a launch holds it from before until after, and may make a context. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct slot {
    enum { UNUSED, WAITING, COUNTING, OVER } state;
    bool has_lock;
    struct gw_counted_gpu gpu;
} slots[MAX_GPUS]; /* by ordinal */

/* The launch that holds the lock, if it is being counted. */
static struct slot *counted;
static uint32_t last_dispatch;
static __thread bool holding;

void gw_counters_start(void)
{
    const char *given = getenv(GW_CUDA_COUNTERS_VARIABLE);
    char *text = setting = given ? strdup(given) : NULL;
    if (!text)
        return;
    launch_key = strtoull(text, &text, 10);
    interval = strtoull(text, &text, 10);
    for (char *name; name_count < GW_CUDA_MOST_COUNTERS && (name = strsep(&text, " "));)
        if (*name)
            names[name_count++] = name;
    way = !name_count ? &gw_pc_samples : interval ? &gw_over_time : &gw_per_kernel;
    gw_counters_watch_launches = name_count;
}

static bool check(struct slot *slot, CUptiResult result)
{
    if (!result)
        return true;
    GW_NOTE(GPU_COUNTERS_FAILED, .subject = name_count ? "counters" : "PC samples",
            .cause = gw_cupti_explain(result));
    if (slot->state == COUNTING)
        way->stop(&slot->gpu);
    slot->state = OVER;
    return false;
}

static CUptiResult define_counters(struct gw_counted_gpu *gpu)
{
    static uint32_t ids[GW_CUDA_MOST_COUNTERS];
    gpu->metrics = (struct gw_metrics){names, name_count, .host = NULL};
    CUptiResult result = gw_metrics_open(&gpu->metrics, gpu->ordinal, interval);
    if (result || (result = gw_metrics_configure(&gpu->metrics)))
        return result;
    for (size_t i = 0; i < name_count; i++) {
        const char *units, *description;
        if (!ids[i]) {
            gw_metrics_describe(&gpu->metrics, names[i], &units, &description);
            GW_DEFINE(COUNTER, ids[i] = gw_new_id(GW_REC_COUNTER), gw_text(names[i]),
                      gw_text(units), gw_text(description),
                      interval ? GW_SCOPE_DEVICE : GW_SCOPE_KERNEL, interval ? GW_MEAN : GW_GAUGE);
        }
        gpu->ids[i] = ids[i];
    }
    return CUPTI_SUCCESS;
}

static void on_exit_begins(void)
{
    if (!gw_cuda_running)
        return;
    gw_collector_await();
    gw_cuda_inside = true;
    gw_counters_collect(true);
    gw_cuda_inside = false;
}

static bool take_lock(uint32_t ordinal)
{
    char address[32] = "counters of ";
    size_t length = strlen(address);
    GW_DRIVER(cuDeviceGetPCIBusId, address + length, sizeof address - length, ordinal);
    if (gw_node_lock_take(launch_key, address) >= 0)
        return true;
    GW_NOTE(GPU_COUNTERS_TAKEN);
    return false;
}

static void begin(struct slot *slot)
{
    slot->has_lock = slot->has_lock || take_lock(slot->gpu.ordinal);
    if (!slot->has_lock) {
        slot->state = OVER;
        return;
    }
    if (!check(slot, name_count ? define_counters(&slot->gpu) : CUPTI_SUCCESS))
        return;
    slot->state = COUNTING;
    check(slot, way->start(&slot->gpu));
    /* This must run ahead of the exit handlers of the libraries that CUPTI has just loaded. */
    atexit(on_exit_begins);
}

/* NULL if that context is not the one that its GPU is counted for. */
static struct slot *slot_of(CUcontext context)
{
    for (struct slot *slot = slots; slot < slots + MAX_GPUS; slot++)
        if (slot->state != UNUSED && slot->gpu.context == context)
            return slot;
    return NULL;
}

void gw_counters_open(CUcontext context)
{
    uint32_t ordinal;
    if (!way || GW_CUPTI(GetDeviceId, context, &ordinal) || ordinal >= MAX_GPUS)
        return;
    pthread_mutex_lock(&lock);
    struct slot *slot = &slots[ordinal];
    if (slot->state == UNUSED) {
        slot->state = WAITING;
        slot->gpu = (struct gw_counted_gpu){context, ordinal, interval, .session = NULL};
        /* Many programs make a context on GPUs that they never use, so counters wait for a launch.
         * PC samples must know every module. */
        if (way == &gw_pc_samples)
            begin(slot);
    } else if (way != &gw_over_time) {
        GW_NOTE_ONCE(GPU_COUNTERS_ONE_CONTEXT);
    }
    pthread_mutex_unlock(&lock);
}

static void collect(struct slot *slot, bool is_last)
{
    if (slot->state != COUNTING || (way->collect && !check(slot, way->collect(&slot->gpu))) ||
        !is_last)
        return;
    way->stop(&slot->gpu);
    slot->state = OVER;
}

void gw_counters_close(CUcontext context)
{
    if (!way)
        return;
    pthread_mutex_lock(&lock);
    struct slot *slot = slot_of(context);
    if (slot) {
        collect(slot, true);
        slot->state = UNUSED;
    }
    pthread_mutex_unlock(&lock);
}

void gw_counters_collect(bool is_last)
{
    /* A launch that hangs must not hold up the collecting of kernels. */
    if (!way || (way == &gw_per_kernel ? pthread_mutex_trylock(&lock) : pthread_mutex_lock(&lock)))
        return;
    for (struct slot *slot = slots; slot < slots + MAX_GPUS; slot++)
        collect(slot, is_last);
    pthread_mutex_unlock(&lock);
}

/* Counting waits for the GPU, which would break a capture. */
static bool runs_at_once(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    const cuLaunchKernelEx_params *extended = data->functionParams;
    const cuLaunchKernel_params *plain = data->functionParams;
    bool is_extended = id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx ||
                       id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz;
    if (is_extended ? !extended->config
                    : !strstr(data->functionName, "Kernel") || strstr(data->functionName, "Multi"))
        return false;
    CUstream stream = is_extended ? extended->config->hStream : plain->hStream;
    CUstreamCaptureStatus status;
    if (!stream && strstr(data->functionName, "_ptsz"))
        stream = CU_STREAM_PER_THREAD;
    return !GW_DRIVER(cuStreamIsCapturing, stream, &status) && !status;
}

void gw_counters_before_launch(CUpti_CallbackId id, const CUpti_CallbackData *data,
                               struct gw_cuda_origin *origin, bool is_single)
{
    struct slot *slot = slot_of(data->context);
    if (!slot || slot->state == OVER || (slot->state == COUNTING && way != &gw_per_kernel))
        return;
    /* Any other launch between the start and the stop would be counted too. */
    pthread_mutex_lock(&lock);
    holding = true;
    bool is_plain = is_single && runs_at_once(id, data);
    if (slot->state == WAITING && (is_plain || !is_single))
        begin(slot);
    /* NCCL's kernels wait for each other, and must not be made to run alone. */
    if (way == &gw_per_kernel && slot->state == COUNTING && is_plain && !origin->muted &&
        data->symbolName && !strstr(data->symbolName, "nccl") &&
        gw_filter_takes(data->symbolName) && check(slot, gw_per_kernel_before(&slot->gpu))) {
        counted = slot;
        origin->dispatch = ++last_dispatch;
    }
}

void gw_counters_after_launch(const CUpti_CallbackData *data)
{
    if (!holding)
        return;
    bool launched = !*(const CUresult *)data->functionReturnValue;
    if (counted)
        check(counted, gw_per_kernel_after(&counted->gpu, launched ? last_dispatch : 0));
    counted = NULL;
    holding = false;
    pthread_mutex_unlock(&lock);
}
