/* launch.c - the record of a kernel, from its packet */
#include "rocm/queue.h"

#include "gpu/filter.h"
#include "rocm/blit.h"
#include "util/hash.h"

static struct gw_kernel kernel_at(struct gw_queue *queue, uint64_t object)
{
    uint32_t epoch = gw_kernel_epoch;
    if (GW_UNLIKELY(queue->kernel_epoch != epoch)) {
        memset(queue->kernels, 0, sizeof queue->kernels);
        queue->kernel_epoch = epoch;
    }
    __auto_type slot = &queue->kernels[gw_hash_word(0, object) >> (64 - GW_KERNEL_CACHE_BITS)];
    if (GW_UNLIKELY(slot->object != object)) {
        slot->kernel = gw_kernel_at(queue->device, object);
        slot->object = object;
    }
    return slot->kernel;
}

static void describe_blit(struct gw_rec_gpu *record, struct gw_kernel kernel, const void *arguments)
{
    struct gw_transfer transfer;
    bool fills = kernel.blit >= GW_BLIT_FILL;
    if (arguments &&
        gw_blit_read(kernel.blit, arguments, kernel.argument_bytes, record->grid, &transfer)) {
        record->bytes = transfer.bytes;
        gw_operation_set_ends(record, fills ? 0 : gw_device_id_at(transfer.from, 0),
                              gw_device_id_at(transfer.to, 0), fills);
    } else {
        GW_NOTE_ONCE(COPY_KERNELS_UNKNOWN);
    }
}

/* Kernels are numbered whether or not they are recorded. rocprofv3 numbers only those of its own
 * queues, and its numbers must be ours. */
static uint64_t next_number(const struct gw_queue *queue)
{
    static _Atomic uint64_t counts[2];
    _Atomic uint64_t *count = &counts[queue->owner == GW_ROCPROFV3];
    return atomic_fetch_add_explicit(count, 1, memory_order_relaxed) + 1;
}

bool gw_launch_describe(struct gw_queue *queue, const union gw_aql_packet *packet,
                        const struct gw_origin *origin, struct gw_rec_gpu *record)
{
    if (GW_UNLIKELY(!gw_gpu.dispatched))
        gw_gpu.dispatched = true;
    const hsa_kernel_dispatch_packet_t *dispatch = &packet->kernel;
    uint64_t number = next_number(queue);
    struct gw_kernel kernel = kernel_at(queue, dispatch->kernel_object);
    if (origin->muted ||
        !(kernel.blit || (gw_domains() & GW_DOMAIN_KERNEL && gw_filter_traces(kernel.id))))
        return false;

    *record = gw_operation(origin);
    record->flags |= GW_GPU_KERNEL;
    record->dispatch = number;
    record->device = queue->device->id;
    record->queue = queue->number;
    record->kernel = kernel.id;
    gw_packet_grid(packet, record->grid);
    record->workgroup[0] = dispatch->workgroup_size_x;
    record->workgroup[1] = dispatch->workgroup_size_y;
    record->workgroup[2] = dispatch->workgroup_size_z;
    record->lds_bytes = dispatch->group_segment_size;
    record->scratch_bytes = dispatch->private_segment_size;
    if (kernel.blit && gw_domains() & GW_DOMAIN_COPY)
        describe_blit(record, kernel, dispatch->kernarg_address);
    return true;
}
