/* queue.h - an intercepted queue; shared by queue.c, which keeps them, claim.c and dispatch.c */
#ifndef GW_ROCM_QUEUE_H
#define GW_ROCM_QUEUE_H

#include "rocm/plugin.h"

enum { GW_NEAR_CLAIMS = 128, GW_KERNEL_CACHE_BITS = 6 };

union gw_aql_packet {
    hsa_kernel_dispatch_packet_t kernel;
    hsa_barrier_and_packet_t barrier;
};

/* Who reserved a packet's place. */
struct gw_packet_claim {
    uint64_t number; /* the packet's index + 1 */
    struct gw_origin origin;
};

/* Never freed, so that threads can search the list without a lock. A later queue reuses it. */
struct gw_queue {
    struct gw_queue *next;
    const hsa_queue_t *_Atomic hsa; /* NULL while unused */
    const struct gw_hsa_device *device;
    int32_t number;
    uint32_t size;     /* in packets */
    bool may_overflow; /* the runtime copes when the hardware's ring is full */

    /* Claims wait here from reservation until the handler reads them, which is usually at once.
     * The large table's pages are touched only when the small one is not enough. */
    _Atomic uint64_t handled; /* the index of the next packet for the handler */
    struct gw_packet_claim near[GW_NEAR_CLAIMS], *far;

    /* The handler's own; the runtime runs it on one thread at a time. */
    union gw_aql_packet *out;
    uint64_t written, last_watched; /* positions in the hardware's ring */
    uint32_t kernel_epoch;
    struct {
        uint64_t object;
        struct gw_kernel kernel;
    } kernels[1 << GW_KERNEL_CACHE_BITS];

    pthread_mutex_t lock;
    struct gw_dispatch *_Atomic oldest; /* may be tested without the lock */
    struct gw_dispatch *newest, *spare;
    uint64_t retired; /* the hardware has taken the packets up to here */
};

/* Producers reserve indices before there is room for them, hence twice the queue's size. */
static inline size_t gw_far_claims(const struct gw_queue *queue)
{
    return 2 * (size_t)queue->size;
}

/* queue.c: NULL if that queue is not intercepted. */
struct gw_queue *gw_queue_find(const hsa_queue_t *hsa);

/* queue.c: rocprofv3 made the queues, and times their kernels. */
extern bool gw_beside_rocprofv3;

/* claim.c */
void gw_claims_install(void);

/* Takes the claim on a packet, if its reservation was seen. */
bool gw_queue_take_claim(struct gw_queue *queue, uint64_t index, struct gw_origin *origin);

/* dispatch.c */
typedef void gw_packet_writer(const void *packets, uint64_t count);
void gw_dispatch_packets(const void *packets, uint64_t count, uint64_t index, void *data,
                         gw_packet_writer *write);
bool gw_dispatch_collect(struct gw_queue *queue, enum gw_collect how);
void gw_dispatch_free_spares(struct gw_queue *queue);

#endif
