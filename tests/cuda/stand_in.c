/* stand_in.c - see stand_in.h. STAND_IN=taken plays another profiler, and =locked a driver that
 * keeps its counters for administrators. */
#include "stand_in.h"

#include <cupti_profiler_target.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BUFFERS = 4096, IDS = 2048 };

static CUpti_CallbackFunc callback;
static CUpti_TimestampCallbackFunc clock_of_tool;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static bool enabled[CUPTI_CB_DOMAIN_SIZE][IDS];
static _Atomic uint32_t last_correlation;
static __thread uint32_t correlation_now;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct buffer {
    uint8_t *bytes;
    size_t size, filled, unfinished;
} buffers[MAX_BUFFERS], *open_buffer;

static bool plays(const char *role)
{
    const char *chosen = getenv("STAND_IN");
    return chosen && !strcmp(chosen, role);
}

/* ---- The player's side ---- */

uint64_t stand_in_now(void)
{
    return clock_of_tool();
}

static void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (id && enabled[domain][id])
        callback(NULL, domain, id, data);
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
    if (call.body)
        call.body();
    data.callbackSite = CUPTI_API_EXIT;
    call_back(CUPTI_CB_DOMAIN_DRIVER_API, call.driver, &data);
    call_back(CUPTI_CB_DOMAIN_RUNTIME_API, call.runtime, &data);
}

void *stand_in_record(size_t size, uint32_t *correlation)
{
    pthread_mutex_lock(&lock);
    if (!open_buffer || open_buffer->filled + size > open_buffer->size) {
        for (open_buffer = buffers; open_buffer->bytes;)
            open_buffer++;
        request(&open_buffer->bytes, &open_buffer->size, &(size_t){0});
    }
    void *record = open_buffer->bytes + open_buffer->filled;
    open_buffer->filled += size;
    open_buffer->unfinished++;
    pthread_mutex_unlock(&lock);
    *correlation = correlation_now;
    return record;
}

void stand_in_end(void *record, CUpti_ActivityKind kind)
{
    pthread_mutex_lock(&lock);
    struct buffer *buffer = buffers;
    while ((size_t)((uint8_t *)record - buffer->bytes) >= buffer->filled)
        buffer++;
    buffer->unfinished--;
    __atomic_store_n((uint32_t *)record, kind, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
}

/* ---- CUPTI ---- */

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function, void *data)
{
    callback = function;
    return plays("taken") ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : CUPTI_SUCCESS;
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

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    return CUPTI_SUCCESS;
}

static size_t size_of(const CUpti_Activity *record)
{
    return record->kind == CUPTI_ACTIVITY_KIND_MEMCPY    ? sizeof(CUpti_ActivityMemcpy5)
           : record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2 ? sizeof(CUpti_ActivityMemcpyPtoP4)
           : record->kind == CUPTI_ACTIVITY_KIND_MEMSET  ? sizeof(CUpti_ActivityMemset4)
                                                         : sizeof(CUpti_ActivityKernel9);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t size, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + size_of(*record) : bytes;
    if (next >= bytes + size)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return __atomic_load_n((uint32_t *)next, __ATOMIC_ACQUIRE) ? CUPTI_SUCCESS
                                                               : CUPTI_ERROR_INVALID_KIND;
}

CUptiResult cuptiActivityFlushAll(uint32_t forced)
{
    pthread_mutex_lock(&lock);
    open_buffer = NULL;
    for (struct buffer *b = buffers; b < buffers + MAX_BUFFERS; b++) {
        if (!b->bytes || (b->unfinished && !forced))
            continue;
        for (uint8_t *at = b->bytes; at < b->bytes + b->filled; at += size_of((CUpti_Activity *)at))
            if (!((CUpti_Activity *)at)->kind) /* the player leaves only kernels unfinished */
                ((CUpti_Activity *)at)->kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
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
