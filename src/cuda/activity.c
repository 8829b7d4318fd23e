/* activity.c - the buffers that CUPTI fills with kernels, copies and fills
 *
 * CUPTI keeps a buffer until all of its operations have ended, which one kernel that hangs would
 * put off for ever. So the collector also reads the finished start of each buffer that is out. */
#include <stdlib.h>

#include "cuda/plugin.h"

/* A new buffer costs a launch about 15 us, and each thread that launches holds one. */
enum { BUFFER_BYTES = 256 << 10, SPARES = 4 };

struct buffer {
    struct buffer *next, **link;
    CUpti_Activity *taken; /* the last record that has been read */
    _Alignas(8) uint8_t bytes[BUFFER_BYTES];
};

/* A launch must not wait while records are read, so the lists have a lock of their own. */
static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER, lists = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *out, *spares;
static unsigned spare_count;

static __thread uintptr_t next_record; /* as far as can be told */
static _Atomic size_t record_bytes[2]; /* of a copy and of a kernel: each release has its own */

/* The reader's processor cleared the buffer, and CUPTI would wait for each line. */
void gw_activity_expect(bool is_kernel)
{
    for (uintptr_t line = 0; line < 5; line++)
        gw_prefetch_to_write((const void *)(next_record + 64 * line));
    next_record += record_bytes[is_kernel];
}

static uint64_t CUPTIAPI now(void)
{
    return gw_now();
}

static void CUPTIAPI lend(uint8_t **bytes, size_t *size, size_t *most_records)
{
    pthread_mutex_lock(&lists);
    struct buffer *buffer = spares ? spares : calloc(1, sizeof *buffer);
    if (spares) {
        spares = spares->next;
        spare_count--;
    }
    if (buffer) {
        if ((buffer->next = out))
            out->link = &buffer->next;
        buffer->link = &out;
        out = buffer;
    }
    pthread_mutex_unlock(&lists);
    *bytes = buffer ? buffer->bytes : NULL;
    *size = buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
    next_record = (uintptr_t)*bytes + record_bytes[true];
}

static void read_records(struct buffer *buffer, size_t size, bool returned)
{
    CUpti_Activity *record = buffer->taken;
    while (!GW_CUPTI(ActivityGetNextRecord, buffer->bytes, size, &record) &&
           (returned || gw_operation_has_ended(record))) {
        const CUpti_Activity *before = buffer->taken;
        size_t bytes = (uintptr_t)record - (uintptr_t)before;
        bool was_kernel = before && before->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
        if (before && record_bytes[was_kernel] != bytes)
            record_bytes[was_kernel] = bytes;
        gw_operation_take(record);
        buffer->taken = record;
    }
}

static void CUPTIAPI take_back(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
                               size_t filled)
{
    (void)size;
    if (!bytes || !gw_cuda_running)
        return;
    struct buffer *buffer = (struct buffer *)(bytes - offsetof(struct buffer, bytes));
    bool before = gw_cuda_inside;
    size_t dropped = 0;
    gw_cuda_inside = true;
    pthread_mutex_lock(&reading);
    read_records(buffer, filled, true);
    memset(bytes, 0, filled);
    buffer->taken = NULL;
    pthread_mutex_lock(&lists);
    if ((*buffer->link = buffer->next))
        buffer->next->link = buffer->link;
    if (spare_count < SPARES) {
        buffer->next = spares;
        spares = buffer;
        spare_count++;
        buffer = NULL;
    }
    pthread_mutex_unlock(&lists);
    pthread_mutex_unlock(&reading);
    free(buffer);
    if (!GW_CUPTI(ActivityGetNumDroppedRecords, context, stream, &dropped) && dropped)
        gw_note(true, dropped, "GPU operations that CUPTI dropped, for want of memory");
    gw_cuda_inside = before;
}

bool gw_activity_collect(enum gw_collect how)
{
    GW_CUPTI(ActivityFlushAll, how == GW_COLLECT_ALL ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    /* No buffer leaves the list while `reading` is held, and new ones go ahead of `first`. */
    pthread_mutex_lock(&reading);
    pthread_mutex_lock(&lists);
    struct buffer *first = out;
    pthread_mutex_unlock(&lists);
    for (struct buffer *buffer = first; buffer; buffer = buffer->next)
        read_records(buffer, BUFFER_BYTES, false);
    pthread_mutex_unlock(&reading);
    return first;
}

CUptiResult gw_activity_start(void)
{
    static const struct {
        CUpti_ActivityKind kind;
        uint32_t domain;
    } kinds[] = {{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, GW_DOMAIN_KERNEL},
                 {CUPTI_ACTIVITY_KIND_MEMCPY, GW_DOMAIN_COPY},
                 {CUPTI_ACTIVITY_KIND_MEMCPY2, GW_DOMAIN_COPY},
                 {CUPTI_ACTIVITY_KIND_MEMSET, GW_DOMAIN_COPY}};
    GW_CUPTI(ActivitySetAttribute, CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER,
             &(size_t){sizeof(uint8_t)}, &(uint8_t){1});
    /* CUPTI then puts the GPU's times on the probe's own clock. */
    CUptiResult result = GW_CUPTI(ActivityRegisterTimestampCallback, now);
    if (!result)
        result = GW_CUPTI(ActivityRegisterCallbacks, lend, take_back);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds && !result; i++)
        if (gw_domains() & kinds[i].domain)
            result = GW_CUPTI(ActivityEnable, kinds[i].kind);
    return result;
}
