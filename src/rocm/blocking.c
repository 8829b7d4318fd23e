/* blocking.c - copies and fills that have no device times, and are timed on the host */
#include "rocm/plugin.h"

#include <errno.h>

static struct gw_rec_gpu describe(const struct gw_origin *origin,
                                  const struct gw_transfer *transfer)
{
    int saved = errno;
    struct gw_rec_gpu record = gw_operation(origin);
    record.bytes = transfer->bytes;
    gw_operation_set_ends(&record, transfer->from ? gw_device_id_at(transfer->from, 0) : 0,
                          gw_device_id_at(transfer->to, 0), !transfer->from);
    errno = saved;
    return record;
}

void gw_copy_by_cpu(const struct gw_origin *origin, const struct gw_transfer *transfer,
                    uint64_t start, uint64_t end)
{
    if (!gw_copy_wanted(origin))
        return;
    struct gw_rec_gpu record = describe(origin, transfer);
    record.flags |= GW_GPU_BY_CPU;
    record.start = start;
    record.end = end;
    gw_operation_write(&record);
}

/* `origin` was taken before the runtime's call, and `start_ns` after that. */
static hsa_status_t after(hsa_status_t status, const struct gw_origin *origin, int64_t start_ns,
                          const struct gw_transfer *transfer)
{
    int64_t end_ns = gw_clock_ns(CLOCK_BOOTTIME);
    if (status != HSA_STATUS_SUCCESS || !transfer->bytes || transfer->to == transfer->from)
        return status;
    gw_operation_count();
    if (!gw_copy_wanted(origin))
        return status;
    struct gw_rec_gpu record = describe(origin, transfer);
    if (!record.device) { /* the runtime does these with the CPU */
        gw_copy_by_cpu(origin, transfer, origin->launch, gw_now());
        return status;
    }
    record.start = start_ns;
    record.end = end_ns;
    gw_operation_write(&record);
    return status;
}

static hsa_status_t copy(void *to, const void *from, size_t bytes)
{
    struct gw_origin origin = gw_origin_now();
    int64_t start_ns = gw_clock_ns(CLOCK_BOOTTIME);
    return after(GW_HSA(hsa_memory_copy)(to, from, bytes), &origin, start_ns,
                 &(struct gw_transfer){(uintptr_t)to, (uintptr_t)from, bytes});
}

static hsa_status_t fill(void *to, uint32_t value, size_t count)
{
    struct gw_origin origin = gw_origin_now();
    int64_t start_ns = gw_clock_ns(CLOCK_BOOTTIME);
    return after(GW_HSA(hsa_amd_memory_fill)(to, value, count), &origin, start_ns,
                 &(struct gw_transfer){(uintptr_t)to, 0, count * sizeof value});
}

void gw_blocking_install(void)
{
    GW_HOOK(hsa_memory_copy, copy);
    GW_HOOK(hsa_amd_memory_fill, fill);
}
