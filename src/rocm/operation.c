/* operation.c - the origin and the times of a kernel, copy or fill */
#include "rocm/plugin.h"

static uint64_t frequency;

void gw_operations_load(void)
{
    if (GW_HSA(hsa_system_get_info)(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &frequency) || !frequency)
        frequency = GW_NS_PER_S;
}

uint64_t gw_hsa_ns(uint64_t time)
{
    return frequency == GW_NS_PER_S ? time
                                    : (uint64_t)((unsigned __int128)time * GW_NS_PER_S / frequency);
}

uint64_t gw_hsa_time(uint64_t ns)
{
    return frequency == GW_NS_PER_S ? ns
                                    : (uint64_t)((unsigned __int128)ns * frequency / GW_NS_PER_S);
}

struct gw_origin gw_origin_now(void)
{
    const struct gw_gpu_call *issuer = gw_gpu_issuer();
    if (issuer)
        return issuer->origin;
    struct gw_origin origin = {.launch = gw_now(), .stream = GW_STREAM_UNKNOWN};
    if (gw_gpu.direct) {
        const struct gw_thread *thread = gw_thread();
        origin.thread = thread ? thread->tid : 0;
        origin.muted = !thread;
    } else { /* this is one of HIP's workers, not the issuer */
        origin.muted = gw_is_off();
    }
    return origin;
}

void gw_operation_count(void)
{
    struct gw_gpu_call *issuer = gw_gpu_issuer();
    if (issuer)
        issuer->issued++;
}

bool gw_copy_wanted(const struct gw_origin *origin)
{
    return !origin->muted && gw_domains() & GW_DOMAIN_COPY;
}

void gw_operation_end(struct gw_rec_gpu *record, const struct gw_hsa_span *span)
{
    if (span) {
        record->start = gw_hsa_ns(span->start);
        record->end = gw_hsa_ns(span->end);
    } else {
        record->flags |= GW_GPU_UNFINISHED;
    }
    gw_operation_write(record);
}
