/* records.h - the layouts of CUPTI's records, which the library in use need not share with its
 * headers
 *
 * Later versions of these structures only add fields, so the oldest that has ours is read. The
 * places below are those of every release from CUDA 12.1 to 13.2. */
#ifndef GW_CUDA_RECORDS_H
#define GW_CUDA_RECORDS_H

#include <stddef.h>

#include "cuda/library.h"

typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_record;
typedef CUpti_ActivityMemset4 fill_record;

/* CUPTI writes a record when the work is issued, and marks its kind with this bit until the times
 * are in. No document says so; it was seen with 12.4, 13.0 and 13.2. */
#define GW_CUPTI_PENDING (UINT32_C(1) << 31)

/* Kernels that a guest has run alone count as any others. */
static inline CUpti_ActivityKind gw_kind_of(const CUpti_Activity *activity)
{
    CUpti_ActivityKind kind =
        __atomic_load_n((const uint32_t *)activity, __ATOMIC_ACQUIRE) & ~GW_CUPTI_PENDING;
    return kind == CUPTI_ACTIVITY_KIND_KERNEL ? CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL : kind;
}

/* From GW_CUPTI_12_8 on. */
struct counted_copy {
    copy_record copy;
    uint64_t copyCount;
};

#define AT(type, field, place) _Static_assert(offsetof(type, field) == (place), #type "." #field);
#define COMMON_AT(type, device, stream, correlation, graph)                                        \
    AT(type, start, 16)                                                                            \
    AT(type, end, 24)                                                                              \
    AT(type, deviceId, device)                                                                     \
    AT(type, contextId, (device) + 4)                                                              \
    AT(type, streamId, stream)                                                                     \
    AT(type, correlationId, correlation)                                                           \
    AT(type, graphId, graph)
#define KERNEL_AT(type)                                                                            \
    COMMON_AT(type, 40, 48, 92, 156)                                                               \
    AT(type, registersPerThread, 6)                                                                \
    AT(type, gridX, 52)                                                                            \
    AT(type, blockZ, 72)                                                                           \
    AT(type, staticSharedMemory, 76)                                                               \
    AT(type, dynamicSharedMemory, 80)                                                              \
    AT(type, localMemoryPerThread, 84)                                                             \
    AT(type, name, 104)
#define TRANSFER_AT(type, correlation, graph)                                                      \
    COMMON_AT(type, 32, 40, correlation, graph)                                                    \
    AT(type, bytes, 8)

/* clang-format off */
KERNEL_AT(kernel_record)
TRANSFER_AT(copy_record, 44, 72) AT(copy_record, copyKind, 4) AT(struct counted_copy, copyCount, 88)
TRANSFER_AT(peer_record, 60, 80) AT(peer_record, srcDeviceId, 44) AT(peer_record, dstDeviceId, 52)
TRANSFER_AT(fill_record, 44, 72)
#if CUPTI_API_VERSION >= GW_CUPTI_12_8
TRANSFER_AT(CUpti_ActivityMemcpy6, 44, 72) AT(CUpti_ActivityMemcpy6, copyCount, 88)
#endif
#if CUPTI_API_VERSION >= GW_CUPTI_13_0
KERNEL_AT(CUpti_ActivityKernel10)
#endif
#if CUPTI_API_VERSION >= GW_CUPTI_13_2
KERNEL_AT(CUpti_ActivityKernel11)
#endif
/* clang-format on */

#undef AT
#undef COMMON_AT
#undef KERNEL_AT
#undef TRANSFER_AT

#endif
