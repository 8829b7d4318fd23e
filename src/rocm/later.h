/* later.h - what ROCm releases after 7.2 add to HSA, for a plugin that is built with any release */
#ifndef GW_ROCM_LATER_H
#define GW_ROCM_LATER_H

#include <hsa/hsa.h>

/* ---- hsa_amd_queue_create ---- */

enum { GW_QUEUE_REQUEST_VERSION = 1, GW_ENGINE_COMPUTE = 0 };

struct gw_queue_request {
    uint16_t version, flags;
    uint8_t engine, reserved[3];
    uint32_t ring_bytes, priority;
    void (*on_error)(hsa_status_t status, hsa_queue_t *queue, void *data);
    void *data;
    hsa_queue_t *queue; /* the result; NULL on failure */
    /* For a compute engine. */
    const uint32_t *cu_mask;
    hsa_queue_type32_t type;
    uint32_t scratch_bytes, cu_mask_bits;
    uint32_t unread[9];
};
_Static_assert(sizeof(struct gw_queue_request) == 96, "requests come in arrays");

typedef hsa_status_t gw_amd_queue_create(hsa_agent_t agent, struct gw_queue_request *requests,
                                         uint32_t count);

/* ---- hsa_amd_memory_async_batch_copy ---- */

enum { GW_BATCH_COPY_VERSION = 1 };

enum gw_batch_copy_type {
    GW_BATCH_LINEAR,
    GW_BATCH_BROADCAST, /* one source and size for all entries */
    GW_BATCH_SWAP,
    /* The GPU reads the address itself from where the pointer points. */
    GW_BATCH_INDIRECT_SOURCE,
    GW_BATCH_INDIRECT_DESTINATION,
    GW_BATCH_INDIRECT_BOTH,
};

/* One operation. With `entries` above 0, the unions hold lists of that length. */
struct gw_batch_copy {
    uint16_t version, type, entries, traffic_class;
    hsa_signal_t done;
    union {
        void *from, **from_list;
    };
    hsa_agent_t from_agent;
    union {
        hsa_agent_t to_agent, *to_agent_list;
    };
    union {
        void *to, **to_list;
    };
    union {
        size_t bytes, *bytes_list;
    };
    size_t bytes_back; /* of a swap without lists */
    uint64_t unread[8];
};
_Static_assert(sizeof(struct gw_batch_copy) == 128, "operations come in arrays");

typedef hsa_status_t gw_amd_batch_copy(const struct gw_batch_copy *operations, uint32_t count,
                                       uint32_t wait_count, const hsa_signal_t *waits);

#endif
