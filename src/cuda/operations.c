/* operations.c - CUPTI's records of kernels, copies and fills, as gpuwrap's */
#include "cuda/plugin.h"
#include "cuda/records.h"
#include "gpu/filter.h"

_Atomic uint64_t gw_operations_untimed;

/* What the kinds have in common, each in a place of its own. */
struct common {
    uint64_t start, end;
    uint32_t device, context, stream, correlation, graph;
};

static bool read_common(const CUpti_Activity *activity, struct common *common)
{
    if (!gw_activity_uses(gw_kind_of(activity)))
        return false;
#define READ(KIND, type)                                                                           \
    if (gw_kind_of(activity) == CUPTI_ACTIVITY_KIND_##KIND) {                                      \
        const type *r = (const type *)activity;                                                    \
        *common = (struct common){r->start,    r->end,           r->deviceId, r->contextId,        \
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
    if (!read_common(activity, &c))
        return false;
    const struct gw_cuda_origin *origin = gw_origin_find(c.correlation);
    return (origin ? origin->launch : 1) <= c.start && c.start <= c.end && c.end <= gw_now();
}

static uint32_t work_items(int32_t blocks, int32_t threads)
{
    uint64_t items = (uint64_t)blocks * threads;
    if (items > UINT32_MAX)
        GW_NOTE_ONCE(GRID_TOO_LARGE);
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
    if (gw_cupti_version >= GW_CUPTI_12_8)
        record->batched = ((const struct counted_copy *)copy)->copyCount;
    gw_operation_set_ends(record, from_host ? 0 : record->device, to_host ? 0 : record->device,
                          false);
}

static void describe(struct gw_rec_gpu *record, const CUpti_Activity *activity,
                     const struct common *c)
{
    record->flags |= GW_GPU_IN_TICKS | (c->graph ? GW_GPU_IN_GRAPH : 0);
    record->device = gw_cuda_device(c->device);
    record->stream = gw_cuda_stream(c->stream);
    const peer_record *peer = (const peer_record *)activity;
    if (gw_kind_of(activity) == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        describe_kernel(record, (const kernel_record *)activity);
    } else if (gw_kind_of(activity) == CUPTI_ACTIVITY_KIND_MEMCPY) {
        describe_copy(record, (const copy_record *)activity);
    } else if (gw_kind_of(activity) == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        record->bytes = peer->bytes;
        gw_operation_set_ends(record, gw_cuda_device(peer->srcDeviceId),
                              gw_cuda_device(peer->dstDeviceId), false);
    } else {
        record->bytes = ((const fill_record *)activity)->bytes;
        gw_operation_set_ends(record, 0, record->device, true);
    }
}

/* The slot may be given to a new call meanwhile, in which case this returns false. */
static bool read_origin(const struct gw_cuda_origin *kept, uint32_t id, struct gw_origin *origin,
                        uint32_t *dispatch)
{
    *origin = (struct gw_origin){kept->launch, kept->correlation, .thread = kept->thread,
                                 .label = kept->label, .muted = kept->muted};
    origin->is_untimed = kept->timing == GW_TIMING_OFF;
    origin->flags = kept->timing == GW_TIMING_TURN ? GW_GPU_IN_TURN : 0;
    *dispatch = kept->dispatch;
    atomic_thread_fence(memory_order_acquire);
    return kept->id == id;
}

static struct gw_origin take_origin(const struct common *c, uint32_t *dispatch)
{
    struct gw_cuda_origin *kept = gw_origin_find(c->correlation);
    struct gw_origin origin;
    if (kept && read_origin(kept, c->correlation, &origin, dispatch)) {
        origin.waiter = kept->waiter ? atomic_exchange(&kept->waiter, NULL) : NULL;
        atomic_store_explicit(&kept->used, !c->graph, memory_order_relaxed);
        return origin;
    }
    *dispatch = 0;
    return (struct gw_origin){.launch = c->start ? c->start : gw_now(), .muted = gw_is_off()};
}

bool gw_operation_issued(const CUpti_Activity *activity, uint64_t *time, uint32_t *context)
{
    struct common c;
    struct gw_origin origin;
    uint32_t dispatch;
    if (!read_common(activity, &c))
        return false;
    const struct gw_cuda_origin *kept = gw_origin_find(c.correlation);
    bool known = kept && read_origin(kept, c.correlation, &origin, &dispatch);
    *time = known ? origin.launch : c.start ? c.start : gw_now();
    *context = c.context;
    return true;
}

static bool is_kernel(const CUpti_Activity *activity)
{
    return gw_kind_of(activity) == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
}

/* CUPTI adds a kernel of its own to each that it counts. One that it times just outside a turn is
 * in the estimate already. */
static bool is_wanted(const CUpti_Activity *activity, const struct gw_origin *origin,
                      uint32_t dispatch)
{
    const char *name = is_kernel(activity) ? ((const kernel_record *)activity)->name : NULL;
    return !origin->muted && !(origin->is_untimed && is_kernel(activity)) &&
           !(dispatch && name && !strcmp(name, "WaitNs"));
}

bool gw_operation_post(const CUpti_Activity *activity, struct gw_board_slot **posted)
{
    struct common c;
    struct gw_origin origin;
    uint32_t dispatch;
    if (!read_common(activity, &c) || !c.correlation)
        return false;
    const struct gw_cuda_origin *kept = gw_origin_find(c.correlation);
    if (!kept) /* nothing tells when such a record is whole */
        return true;
    /* What was read before the call returned may have been half written. */
    if (!kept->returned || !read_common(activity, &c) ||
        !read_origin(kept, c.correlation, &origin, &dispatch))
        return false;
    /* The filters count kernels as they end, so they can't be asked yet. */
    if (!is_wanted(activity, &origin, dispatch) ||
        (is_kernel(activity) && gw_filter_is_for_trace()) || !(*posted = gw_board_take()))
        return true;
    struct gw_rec_gpu *record = &(*posted)->operation;
    *record = gw_operation(&origin);
    record->dispatch = dispatch;
    describe(record, activity, &c);
    record->flags |= GW_GPU_IN_LINE;
    gw_board_post(*posted);
    return true;
}

void gw_operation_take(const CUpti_Activity *activity, struct gw_board_slot *posted)
{
    struct common c;
    uint32_t dispatch = 0;
    if (!read_common(activity, &c))
        return;
    struct gw_origin origin = take_origin(&c, &dispatch);
    if (is_wanted(activity, &origin, dispatch)) {
        struct gw_rec_gpu record = gw_operation(&origin);
        describe(&record, activity, &c);
        if (c.start && c.end) {
            record.start = c.start;
            record.end = c.end;
        } else {
            record.flags |= GW_GPU_UNFINISHED;
            gw_operations_untimed++;
        }
        record.dispatch = dispatch;
        record.ticket = posted ? posted->operation.ticket : 0;
        if (!is_kernel(activity) || gw_filter_traces(record.kernel))
            gw_operation_write(&record);
    }
    if (origin.waiter && c.end > origin.waiter->ended)
        origin.waiter->ended = c.end;
    gw_waiter_release(origin.waiter, c.end);
}
