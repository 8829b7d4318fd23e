/* operations.c - CUPTI's records of kernels, copies and fills, as gpuwrap's
 *
 * Later versions of these structures only add fields, so the oldest that has ours is read. */
#include "cuda/plugin.h"
#include "gpu/filter.h"

typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_record;
typedef CUpti_ActivityMemset4 fill_record;

/* What the kinds have in common, each in a place of its own. */
struct common {
    uint64_t start, end;
    uint32_t device, stream, correlation, graph;
};

static bool read_common(const CUpti_Activity *activity, struct common *common)
{
#define READ(KIND, type)                                                                           \
    if (activity->kind == CUPTI_ACTIVITY_KIND_##KIND) {                                            \
        const type *r = (const type *)activity;                                                    \
        *common = (struct common){r->start,    r->end,           r->deviceId,                      \
                                  r->streamId, r->correlationId, r->graphId};                      \
        return true;                                                                               \
    }
    READ(CONCURRENT_KERNEL, kernel_record)
    READ(MEMCPY, copy_record)
    READ(MEMCPY2, peer_record)
    READ(MEMSET, fill_record)
#undef READ
    return false;
}

/* CUPTI may be writing the record, so its times must also be possible ones. */
bool gw_operation_has_ended(const CUpti_Activity *activity)
{
    struct common c;
    const struct gw_cuda_origin *origin =
        read_common(activity, &c) ? gw_origin_find(c.correlation) : NULL;
    return origin && origin->launch <= c.start && c.start <= c.end && c.end <= gw_now();
}

static uint32_t work_items(int32_t blocks, int32_t threads)
{
    uint64_t items = (uint64_t)blocks * threads;
    if (items > UINT32_MAX)
        GW_NOTE_ONCE(false, "a grid of over 4,294,967,295 work-items in one dimension shows as 0");
    return items > UINT32_MAX ? 0 : items;
}

static void describe_kernel(struct gw_rec_gpu *record, const kernel_record *kernel)
{
    record->flags |= GW_GPU_KERNEL;
    record->kernel = gw_cuda_kernel(kernel->name, kernel->registersPerThread);
    record->grid[0] = work_items(kernel->gridX, record->workgroup[0] = kernel->blockX);
    record->grid[1] = work_items(kernel->gridY, record->workgroup[1] = kernel->blockY);
    record->grid[2] = work_items(kernel->gridZ, record->workgroup[2] = kernel->blockZ);
    record->lds_bytes = kernel->staticSharedMemory + kernel->dynamicSharedMemory;
    record->scratch_bytes = kernel->localMemoryPerThread;
}

static void describe_copy(struct gw_rec_gpu *record, const copy_record *copy)
{
    uint8_t kind = copy->copyKind;
    bool from_host = kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD ||
                     kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOA ||
                     kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOH;
    bool to_host = kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ||
                   kind == CUPTI_ACTIVITY_MEMCPY_KIND_ATOH ||
                   kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOH;
    record->bytes = copy->bytes;
    gw_operation_set_ends(record, from_host ? 0 : record->device, to_host ? 0 : record->device,
                          false);
}

static void describe(struct gw_rec_gpu *record, const CUpti_Activity *activity)
{
    const peer_record *peer = (const peer_record *)activity;
    if (activity->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        describe_kernel(record, (const kernel_record *)activity);
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        describe_copy(record, (const copy_record *)activity);
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        record->bytes = peer->bytes;
        gw_operation_set_ends(record, gw_cuda_device(peer->srcDeviceId),
                              gw_cuda_device(peer->dstDeviceId), false);
    } else {
        record->bytes = ((const fill_record *)activity)->bytes;
        gw_operation_set_ends(record, 0, record->device, true);
    }
}

/* The slot may be given to a new call meanwhile, in which case the issuer is unknown. */
static struct gw_origin take_origin(const struct common *c, uint32_t *dispatch)
{
    struct gw_cuda_origin *kept = gw_origin_find(c->correlation);
    if (kept) {
        struct gw_origin origin = {kept->launch, kept->correlation, .thread = kept->thread,
                                   .label = kept->label, .muted = kept->muted};
        *dispatch = kept->dispatch;
        atomic_thread_fence(memory_order_acquire);
        if (kept->id == c->correlation) {
            origin.waiter = kept->waiter ? atomic_exchange(&kept->waiter, NULL) : NULL;
            atomic_store_explicit(&kept->used, !c->graph, memory_order_relaxed);
            return origin;
        }
    }
    *dispatch = 0;
    return (struct gw_origin){.launch = c->start ? c->start : gw_now(), .muted = gw_is_off()};
}

void gw_operation_take(const CUpti_Activity *activity)
{
    struct common c;
    uint32_t dispatch = 0;
    if (!read_common(activity, &c))
        return;
    struct gw_origin origin = take_origin(&c, &dispatch);
    bool is_kernel = activity->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    const char *name = is_kernel ? ((const kernel_record *)activity)->name : NULL;
    /* CUPTI adds a kernel of its own to each that it counts. */
    if (!origin.muted && !(dispatch && name && !strcmp(name, "WaitNs"))) {
        struct gw_rec_gpu record = gw_operation(&origin);
        record.flags = GW_GPU_IN_TICKS | (c.graph ? GW_GPU_IN_GRAPH : 0);
        if (c.start && c.end) {
            record.start = c.start;
            record.end = c.end;
        } else {
            record.flags |= GW_GPU_UNFINISHED;
        }
        record.dispatch = dispatch;
        record.device = gw_cuda_device(c.device);
        record.stream = gw_cuda_stream(c.stream);
        describe(&record, activity);
        if (!is_kernel || gw_filter_traces(record.kernel))
            gw_operation_write(&record);
    }
    if (origin.waiter && c.end > origin.waiter->ended)
        origin.waiter->ended = c.end;
    gw_waiter_release(origin.waiter, c.end);
}
