/* profiler.c - see profiler.h. By default it does what PyTorch's profiler does. The words are:
 *
 *     first      it starts before CUDA does
 *     clock      it has a clock of its own, which is unlike any other
 *     alone      it has kernels run one at a time
 *     domain     it takes the callbacks of every runtime call
 *     finalize   it ends each profile with cuptiFinalize
 *     many       its records fill many buffers
 *     unended    a kernel is still running when the second profile ends
 *     copy       it subscribes to the copy of CUPTI that the variable COPY names, and does no more
 */
#include "profiler.h"

#include <cupti.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        CUptiResult result_ = call;                                                                \
        if (result_) {                                                                             \
            printf("%s gave %d\n", #call, result_);                                                \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

enum { BUFFER_BYTES = 1 << 20, MOST_BUFFERS = 64, SIZES = 10, MOST_STEPS = 4000 };

static const char *words;
static _Atomic int lent, returned;
static struct buffer {
    uint8_t *bytes;
    size_t filled;
} buffers[MOST_BUFFERS];

static struct seen {
    int enters, leaves, launch_calls, launches, kernels[SIZES], copies[SIZES];
    int untimed, out_of_time, unlinked, strange;
    uint32_t correlations[MOST_STEPS + 1];
} seen;

static bool is(const char *word)
{
    return strstr(words, word);
}

static uint64_t CUPTIAPI own_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 7 * (now.tv_sec * UINT64_C(1000000000) + now.tv_nsec);
}

static void CUPTIAPI on_callback(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *details)
{
    const CUpti_CallbackData *call = details;
    bool is_launch = id == CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000;
    if (data != &seen || domain != CUPTI_CB_DOMAIN_RUNTIME_API || !(is_launch || is("domain")))
        seen.strange++;
    else if (call->callbackSite == CUPTI_API_EXIT)
        seen.leaves++;
    else if (seen.enters++, is_launch && seen.launches <= MOST_STEPS)
        seen.correlations[seen.launches++] = call->correlationId;
}

static void CUPTIAPI lend(uint8_t **bytes, size_t *size, size_t *most_records)
{
    *bytes = ++lent <= MOST_BUFFERS ? calloc(1, BUFFER_BYTES) : NULL;
    *size = BUFFER_BYTES;
    *most_records = 0;
}

static void CUPTIAPI take_back(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
                               size_t filled)
{
    (void)context, (void)stream, (void)size;
    buffers[returned++] = (struct buffer){bytes, filled};
}

static int compare(const void *a, const void *b)
{
    return (int)(*(const uint32_t *)a - *(const uint32_t *)b);
}

static void count(const CUpti_Activity *record, CUpti_ActivityKind kernels, uint64_t from,
                  uint64_t to)
{
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    const CUpti_ActivityAPI *call = (const void *)record;
    uint64_t start = from, end = from;
    if (record->kind == kernels) {
        seen.kernels[kernel->gridX % SIZES]++;
        seen.unlinked += !bsearch(&kernel->correlationId, seen.correlations, seen.launches,
                                  sizeof *seen.correlations, compare);
        start = kernel->start, end = kernel->end;
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        seen.copies[copy->bytes % SIZES]++;
        start = copy->start, end = copy->end;
    } else if (record->kind == CUPTI_ACTIVITY_KIND_RUNTIME) {
        seen.launch_calls += call->cbid == CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000;
        start = call->start, end = call->end;
    } else {
        seen.strange++;
    }
    seen.untimed += !end;
    seen.out_of_time += end && !(from <= start && start <= end && end <= to);
}

static void report(CUpti_ActivityKind kernels, uint64_t from, uint64_t to)
{
    for (struct buffer *b = buffers; b < buffers + returned; b++) {
        for (CUpti_Activity *at = NULL; !cuptiActivityGetNextRecord(b->bytes, b->filled, &at);)
            count(at, kernels, from, to);
        free(b->bytes);
    }
    for (int size = 0; size < SIZES; size++)
        if (seen.kernels[size] || seen.copies[size])
            printf("size %d: %d kernels, %d copies; ", size, seen.kernels[size], seen.copies[size]);
    printf("%d launches, %d and %d callbacks; %d untimed, %d wrong, %d buffers kept\n",
           seen.launch_calls, seen.enters, seen.leaves, seen.untimed,
           seen.out_of_time + seen.unlinked + seen.strange, lent - returned);
    memset(&seen, 0, sizeof seen);
    lent = returned = 0;
}

static void run_profile(int size)
{
    const CUpti_ActivityKind kinds[] = {is("alone") ? CUPTI_ACTIVITY_KIND_KERNEL
                                                    : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                        CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_RUNTIME};
    CUpti_SubscriberHandle handle, second;
    uint64_t from, to;
    CHECK(cuptiSubscribe(&handle, on_callback, &seen));
    seen.strange += !cuptiSubscribe(&second, on_callback, NULL);
    CHECK(is("domain") ? cuptiEnableDomain(1, handle, CUPTI_CB_DOMAIN_RUNTIME_API)
                       : cuptiEnableCallback(1, handle, CUPTI_CB_DOMAIN_RUNTIME_API,
                                             CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000));
    if (is("clock"))
        CHECK(cuptiActivityRegisterTimestampCallback(own_clock));
    CHECK(cuptiActivityRegisterCallbacks(lend, take_back));
    CHECK(cuptiGetTimestamp(&from));
    for (int i = 0; i < 3; i++)
        CHECK(cuptiActivityEnable(kinds[i]));
    work(size, 1);
    if (lent > returned) /* as at the end of a warm-up */
        CHECK(cuptiActivityFlushAll(0));
    work(size, (is("many") ? MOST_STEPS : 3) - 1);
    bool unended = is("unended") && size == 4;
    if (unended)
        start_endless_kernel();
    for (int i = 0; i < 3; i++)
        CHECK(cuptiActivityDisable(kinds[i]));
    CHECK(cuptiUnsubscribe(handle));
    if (!unended)
        work(size + 1, 1);
    if (lent > returned)
        CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    CHECK(cuptiGetTimestamp(&to));
    report(kinds[0], from, to);
    if (is("finalize"))
        CHECK(cuptiFinalize());
}

static void subscribe_to_copy(void)
{
    CUpti_SubscriberHandle handle;
    void *copy = dlopen(getenv("COPY"), RTLD_NOW);
    __typeof__(cuptiSubscribe) *subscribe = copy ? dlsym(copy, "cuptiSubscribe") : NULL;
    __typeof__(cuptiGetVersion) *get_version = copy ? dlsym(copy, "cuptiGetVersion") : NULL;
    uint32_t version = 0;
    work(2, 1);
    CHECK(subscribe ? subscribe(&handle, on_callback, NULL) : CUPTI_ERROR_NOT_INITIALIZED);
    CHECK(get_version ? get_version(&version) : CUPTI_ERROR_NOT_INITIALIZED);
    printf("subscribed to CUPTI %u\n", version / 10000);
}

int profile(const char *way)
{
    words = way;
    if (!is("first"))
        work(1, 1);
    if (is("copy"))
        subscribe_to_copy();
    for (int size = 2; size <= 4 && !is("copy"); size += 2)
        run_profile(size);
    work(9, 1);
    return 0;
}
