/* stand_in.c - see stand_in.h. STAND_IN=taken plays another profiler, =locked a driver that keeps
 * its counters for administrators, =12.4 that release, and =13.0.0 one whose flush crashes. */
#include "stand_in.h"

#include <cupti_profiler_target.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_BUFFERS = 4096, IDS = 2048 };
#define PENDING (UINT32_C(1) << 31)

/* All copies of CUPTI in a process share the driver's one subscription. */
#define SUBSCRIBED "STAND_IN_IS_SUBSCRIBED"

static CUpti_CallbackFunc callback;
static void *callback_data;
static CUpti_TimestampCallbackFunc clock_of_tool;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static bool enabled[CUPTI_CB_DOMAIN_SIZE][IDS];
static _Atomic bool kind_is_on[CUPTI_ACTIVITY_KIND_COUNT];
static _Atomic uint32_t last_correlation;
static __thread uint32_t correlation_now;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct buffer {
    uint8_t *bytes;
    size_t size, filled, flushed;
} buffers[MAX_BUFFERS];
static size_t oldest, next; /* the buffers that are out */
static bool is_open;        /* the last of them */

static bool plays(const char *role)
{
    const char *chosen = getenv("STAND_IN");
    return chosen && !strcmp(chosen, role);
}

static size_t size_of(const CUpti_Activity *record)
{
    CUpti_ActivityKind kind = record->kind & ~PENDING;
    return kind == CUPTI_ACTIVITY_KIND_MEMCPY    ? sizeof(struct counted_copy)
           : kind == CUPTI_ACTIVITY_KIND_RUNTIME ? sizeof(CUpti_ActivityAPI)
           : kind == CUPTI_ACTIVITY_KIND_MEMCPY2 ? sizeof(CUpti_ActivityMemcpyPtoP4)
           : kind == CUPTI_ACTIVITY_KIND_MEMSET  ? sizeof(CUpti_ActivityMemset4)
                                                 : sizeof(CUpti_ActivityKernel9);
}

/* ---- The player's side ---- */

uint64_t stand_in_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return clock_of_tool ? clock_of_tool() : now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (id && enabled[domain][id])
        callback(callback_data, domain, id, data);
}

void stand_in_resource(CUpti_CallbackId id)
{
    call_back(CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){0});
}

void stand_in_call(struct stand_in_call call)
{
    CUpti_CallbackData data = {CUPTI_API_ENTER, .functionParams = call.arguments,
                               .functionReturnValue = &call.result,
                               .correlationId = correlation_now = ++last_correlation};
    call_back(CUPTI_CB_DOMAIN_RUNTIME_API, call.runtime, &data);
    call_back(CUPTI_CB_DOMAIN_DRIVER_API, call.driver, &data);
    CUpti_ActivityAPI record = {CUPTI_ACTIVITY_KIND_RUNTIME, call.runtime, .start = stand_in_now()};
    if (call.body)
        call.body();
    record.end = stand_in_now();
    if (call.runtime)
        stand_in_place(&record, &record.correlationId);
    data.callbackSite = CUPTI_API_EXIT;
    call_back(CUPTI_CB_DOMAIN_DRIVER_API, call.driver, &data);
    call_back(CUPTI_CB_DOMAIN_RUNTIME_API, call.runtime, &data);
}

void *stand_in_place(const void *record, uint32_t *correlation)
{
    size_t size = size_of(record);
    static __thread CUpti_ActivityKernel9 unwanted;
    CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kind_is_on[CUPTI_ACTIVITY_KIND_KERNEL])
        kind = CUPTI_ACTIVITY_KIND_KERNEL;
    if (!kind_is_on[kind])
        return &unwanted;
    *correlation = correlation_now;
    pthread_mutex_lock(&lock);
    struct buffer *b = &buffers[(next - 1) % MAX_BUFFERS];
    if (!is_open || b->filled + size > b->size) {
        b = &buffers[next++ % MAX_BUFFERS];
        request(&b->bytes, &b->size, &(size_t){0});
        is_open = true;
    }
    uint8_t *placed = b->bytes + b->filled;
    *(uint32_t *)placed = kind | PENDING;
    memcpy(placed + 4, (const uint8_t *)record + 4, size - 4);
    b->filled += size;
    pthread_mutex_unlock(&lock);
    return placed;
}

/* ---- CUPTI ---- */

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = plays("12.4") ? 22 : plays("13.0.0") ? 130000 : 130001;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function, void *data)
{
    if (plays("taken") || getenv(SUBSCRIBED))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    setenv(SUBSCRIBED, "", 1);
    callback = function;
    callback_data = data;
    *handle = (CUpti_SubscriberHandle)&callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    memset(enabled, 0, sizeof enabled);
    unsetenv(SUBSCRIBED);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    cuptiUnsubscribe(NULL);
    for (int kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; kind++)
        kind_is_on[kind] = false;
    clock_of_tool = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *time)
{
    *time = stand_in_now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *parameters)
{
    return plays("locked") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_ERROR_NOT_SUPPORTED;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
#define NAME(API, symbol)                                                                          \
    if (domain == CUPTI_CB_DOMAIN_##API##_API && id == CUPTI_##API##_TRACE_CBID_##symbol)          \
    *name = #symbol
    *name = NULL;
    NAME(RUNTIME, cudaLaunchKernel_v7000);
    NAME(RUNTIME, cudaGraphLaunch_ptsz_v10000);
    NAME(RUNTIME, cudaMemcpyAsync_v3020);
    NAME(RUNTIME, cudaMalloc_v3020);
    NAME(RUNTIME, cudaGetDevice_v3020);
    NAME(RUNTIME, cudaStreamQuery_v3020);
    NAME(RUNTIME, cudaDeviceSynchronize_v3020);
    NAME(DRIVER, cuLaunchKernel);
    NAME(DRIVER, cuLaunchKernelEx);
    NAME(DRIVER, cuStreamQuery);
    NAME(DRIVER, cuMemAlloc_v2);
    NAME(DRIVER, cuMemFree_v2);
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    enabled[domain][id] = on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle handle,
                              CUpti_CallbackDomain domain)
{
    memset(enabled[domain], on, sizeof enabled[domain]);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc function)
{
    clock_of_tool = function;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc first,
                                           CUpti_BuffersCallbackCompleteFunc second)
{
    request = first;
    complete = second;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    kind_is_on[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL && kind_is_on[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL])
        return CUPTI_ERROR_NOT_COMPATIBLE;
    kind_is_on[kind] = true;
    return CUPTI_SUCCESS;
}

/* Like 13.2's, it suits only a client that has CUPTI to itself. */
CUptiResult stand_in_own_buffers(void) __asm__("cuptiActivityRegisterCallbacks_v2");
CUptiResult stand_in_own_buffers(void)
{
    return getenv(SUBSCRIBED) ? CUPTI_ERROR_NOT_COMPATIBLE : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t size, CUpti_Activity **record)
{
    uint8_t *at = *record ? (uint8_t *)*record + size_of(*record) : bytes;
    if (at >= bytes + size)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    if (__atomic_load_n((int32_t *)at, __ATOMIC_ACQUIRE) <= 0)
        return CUPTI_ERROR_INVALID_KIND;
    *record = (CUpti_Activity *)at;
    return CUPTI_SUCCESS;
}

/* Returns true if the whole buffer is done. Each operation has its end in its fourth word. */
static bool flush(struct buffer *b, bool forced)
{
    while (b->flushed < b->filled) {
        void *record = b->bytes + b->flushed;
        bool is_call = *(uint32_t *)record == (CUPTI_ACTIVITY_KIND_RUNTIME | PENDING);
        if (!forced && !is_call && !__atomic_load_n((uint64_t *)record + 3, __ATOMIC_ACQUIRE))
            return false;
        b->flushed += size_of(record);
        __atomic_fetch_and((uint32_t *)record, ~PENDING, __ATOMIC_RELEASE);
    }
    return true;
}

CUptiResult cuptiActivityFlushAll(uint32_t forced)
{
    if (!forced && plays("13.0.0"))
        abort();
    pthread_mutex_lock(&lock);
    is_open = false;
    for (struct buffer *b; oldest < next && flush(b = &buffers[oldest % MAX_BUFFERS], forced);
         oldest++) {
        complete(NULL, 0, b->bytes, b->size, b->filled);
        *b = (struct buffer){0};
    }
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *id)
{
    return *id = 0;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t own, uint32_t *id)
{
    *id = NULL_STREAM;
    return CUPTI_SUCCESS;
}

/* ---- The driver ---- */

CUresult cuInit(unsigned flags)
{
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = plays("12.4") ? 12040 : 13000;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 2;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    snprintf(name, size, "Stand-in %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    *value = attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? 0x41 + device : 0;
    return CUDA_SUCCESS;
}
