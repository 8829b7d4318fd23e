/* operation.c - the record of a kernel, copy or fill */
#include "gpu/operation.h"

struct gw_rec_gpu gw_operation(const struct gw_origin *origin)
{
    return (struct gw_rec_gpu){
        .launch = origin->launch,
        .correlation = origin->correlation,
        .thread = origin->thread,
        .stream = origin->stream,
        .queue = -1,
        .flags = origin->flags,
        .label = origin->label,
    };
}

void gw_operation_set_ends(struct gw_rec_gpu *record, uint32_t source, uint32_t destination,
                           bool fills)
{
    static const uint8_t directions[2][2] = {
        {GW_DIRECTION_HOST_TO_HOST, GW_DIRECTION_HOST_TO_DEVICE},
        {GW_DIRECTION_DEVICE_TO_HOST, GW_DIRECTION_DEVICE_TO_DEVICE},
    };
    record->source = fills ? 0 : source;
    record->destination = destination;
    record->direction = fills ? GW_DIRECTION_FILL : directions[source > 0][destination > 0];
    if (!record->device)
        record->device = record->source ? record->source : destination;
}

void gw_operation_write(const struct gw_rec_gpu *record)
{
    struct gw_thread *thread = gw_thread_always();
    if (thread)
        gw_emit(thread, GW_REC_GPU, 0, gw_now(), record, sizeof *record);
}
