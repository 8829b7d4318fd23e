/* claim.c - noting who puts each packet in a queue
 *
 * Streams share queues, and a packet's handler runs on whichever thread rings the doorbell next.
 * Only the reservation of its index is sure to happen on the thread that issued it. */
#include "rocm/queue.h"

static void claim(struct gw_queue *queue, uint64_t index, const struct gw_origin *origin)
{
    uint64_t ahead = index - atomic_load_explicit(&queue->handled, memory_order_acquire);
    if (ahead >= gw_far_claims(queue)) {
        if (origin->waiter)
            origin->waiter->abandoned = true;
        return;
    }
    gw_waiter_hold(origin->waiter);
    struct gw_packet_claim *slot = ahead < GW_NEAR_CLAIMS
                                       ? &queue->near[index % GW_NEAR_CLAIMS]
                                       : &queue->far[index % gw_far_claims(queue)];
    *slot = (struct gw_packet_claim){index + 1, *origin};
}

struct gw_origin gw_queue_take_claim(struct gw_queue *queue, uint64_t index)
{
    const struct gw_packet_claim *slot = &queue->near[index % GW_NEAR_CLAIMS];
    if (slot->number != index + 1)
        slot = &queue->far[index % gw_far_claims(queue)];
    struct gw_origin origin = GW_LIKELY(slot->number == index + 1)
                                  ? slot->origin
                                  : (struct gw_origin){.launch = gw_now(),
                                                       .stream = GW_STREAM_UNKNOWN,
                                                       .muted = gw_is_off()};
    atomic_store_explicit(&queue->handled, index + 1, memory_order_release);
    return origin;
}

void gw_queue_pass_over(struct gw_queue *queue, uint64_t end)
{
    while (queue->handled < end)
        gw_waiter_release(gw_queue_take_claim(queue, queue->handled).waiter, true);
}

/* The handler may not have seen the issuer's packets yet, or have erased their headers. The rest of
 * a packet stays until the ring comes round, and only a dispatch has a workgroup size. */
void gw_queues_count(struct gw_gpu_call *issuer)
{
    const struct gw_queue *queue = issuer->reserved.queue;
    const hsa_queue_t *hsa = queue ? queue->hsa : NULL;
    issuer->reserved.queue = NULL;
    if (!hsa || !hsa->base_address) {
        issuer->unsure |= queue != NULL;
        return;
    }
    const volatile union gw_aql_packet *ring = hsa->base_address;
    uint64_t first = issuer->reserved.index;
    for (uint64_t i = first; i < first + issuer->reserved.count; i++)
        issuer->issued += ring[i % queue->size].kernel.workgroup_size_x != 0;
    issuer->unsure |= GW_HSA(hsa_queue_load_write_index_scacquire)(hsa) - first > queue->size;
}

static void on_reserved(const hsa_queue_t *hsa, uint64_t index, uint64_t count)
{
    struct gw_gpu_call *issuer = gw_gpu_issuer();
    struct gw_queue *queue = gw_queue_find(hsa);
    if (GW_UNLIKELY(!queue)) {
        if (issuer)
            issuer->unsure = true;
        if (issuer && issuer->function->region.cls == GW_CLASS_GPU_LAUNCH)
            GW_NOTE_ONCE(QUEUE_NOT_INTERCEPTED);
        return;
    }
    if (GW_UNLIKELY(queue->owner == GW_SDK) && index - queue->handled > queue->size)
        gw_reported_catch_up(queue);
    struct gw_origin origin = issuer ? issuer->origin : gw_origin_now();
    for (uint64_t i = 0; i < count && i < gw_far_claims(queue); i++)
        claim(queue, index + i, &origin);
    if (issuer && issuer->counting) {
        gw_queues_count(issuer);
        issuer->reserved.queue = queue;
        issuer->reserved.index = index;
        issuer->reserved.count = count;
    }
    if (GW_UNLIKELY(index + count > atomic_load_explicit(&queue->free_below, memory_order_relaxed)))
        gw_doorbell_await_lap(queue, index, index + count - 1);
}

#define ORDERS(X) X(scacq_screl) X(scacquire) X(relaxed) X(screlease)
#define X(order)                                                                                   \
    static uint64_t add_##order(const hsa_queue_t *queue, uint64_t count)                          \
    {                                                                                              \
        uint64_t index = GW_HSA(hsa_queue_add_write_index_##order)(queue, count);                  \
        on_reserved(queue, index, count);                                                          \
        return index;                                                                              \
    }                                                                                              \
    static uint64_t cas_##order(const hsa_queue_t *queue, uint64_t expected, uint64_t value)       \
    {                                                                                              \
        uint64_t index = GW_HSA(hsa_queue_cas_write_index_##order)(queue, expected, value);        \
        if (index == expected && value > index)                                                    \
            on_reserved(queue, index, value - index);                                              \
        return index;                                                                              \
    }
ORDERS(X)
#undef X

/* A queue's only producer may simply set the index. */
#define X(order)                                                                                   \
    static void store_##order(const hsa_queue_t *queue, uint64_t value)                            \
    {                                                                                              \
        uint64_t index = GW_HSA(hsa_queue_load_write_index_relaxed)(queue);                        \
        if (value > index)                                                                         \
            on_reserved(queue, index, value - index);                                              \
        GW_HSA(hsa_queue_store_write_index_##order)(queue, value);                                 \
    }
X(relaxed)
X(screlease)
#undef X

void gw_claims_install(void)
{
    GW_HOOK(hsa_queue_store_write_index_relaxed, store_relaxed);
    GW_HOOK(hsa_queue_store_write_index_screlease, store_screlease);
#define X(order)                                                                                   \
    GW_HOOK(hsa_queue_add_write_index_##order, add_##order);                                       \
    GW_HOOK(hsa_queue_cas_write_index_##order, cas_##order);
    ORDERS(X)
#undef X
}
