/* queue.h - a queue whose kernels are traced, and the files that work on it */
#ifndef GW_ROCM_QUEUE_H
#define GW_ROCM_QUEUE_H

#include "rocm/packet.h"
#include "rocm/plugin.h"

enum { GW_NEAR_CLAIMS = 128, GW_KERNEL_CACHE_BITS = 6 };

/* How long a producer is held up by a queue that does not move. The queue may be waiting for
 * something that the producer would do next. */
#define GW_PATIENCE_NS GW_NS_PER_S

/* Who made the queue, and times its kernels. */
enum gw_queue_owner {
    GW_OURS,
    GW_ROCPROFV3, /* we add a handler of ours, and read the times from its files */
    GW_SDK,       /* rocprofiler-sdk, which reports each kernel to our plugin for it */
    GW_IDLE_SDK,  /* the same, but for now it reports none, and we time them */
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
    _Atomic enum gw_queue_owner owner;
    uint64_t id; /* the runtime's */
    int32_t number;
    uint32_t size; /* in packets */
    struct {
        hsa_queue_t *shared; /* the runtime's */
        uint32_t users;      /* 0 unless this is our cooperative queue */
    } cooperative;

    /* Claims wait here from reservation until the handler reads them, which is usually at once.
     * The large table's pages are touched only when the small one is not enough. */
    _Atomic uint64_t handled; /* the index of the next packet for the handler */
    struct gw_packet_claim near[GW_NEAR_CLAIMS], *far;

    /* doorbell.c's. A lap ends at each multiple of the size. */
    _Atomic uint64_t free_below; /* packets below this index can be reserved with no precaution */
    _Atomic uint64_t stuck_at;   /* the read index + 1 at which a producer last lost patience */
    _Atomic uint64_t guarded_to; /* the last packet that may follow a lap's end too soon, or 0 */
    pthread_mutex_t ringing;     /* for the rest, and to keep the queue from being destroyed */
    hsa_signal_t doorbell;       /* 0 unless it leads to the runtime's interception */
    uint64_t hidden_at;          /* the index of a packet that has been made invalid, or 0 */
    uint16_t hidden_header;
    uint64_t retired_at_last_look;
    _Atomic bool is_collected; /* a thread holds `lock` only to collect all that has ended */

    /* The handler's own; the runtime runs it on one thread at a time. */
    union gw_aql_packet *out;
    const hsa_queue_t *hardware; /* behind a queue of the SDK's, once that is known */
    uint64_t last_watched;       /* a position in the hardware's ring */
    uint64_t full_at;            /* `retired` + 1 when the handler last lost patience */
    uint32_t kernel_epoch;
    struct {
        uint64_t object;
        struct gw_kernel kernel;
    } kernels[1 << GW_KERNEL_CACHE_BITS];

    pthread_mutex_t lock;
    struct gw_dispatch *_Atomic oldest; /* may be tested without the lock */
    struct gw_dispatch *newest, *spare;
    uint64_t written, retired; /* packets given to the hardware, and known to be taken by it */
};

/* Producers reserve indices before there is room for them, hence twice the queue's size. */
static inline size_t gw_far_claims(const struct gw_queue *queue)
{
    return 2 * (size_t)queue->size;
}

/* ---- queue.c: the list ---- */

extern struct gw_queue *_Atomic gw_queues;

/* NULL if that queue is not traced. */
struct gw_queue *gw_queue_find(const hsa_queue_t *hsa);

/* Starts to trace a new queue. If it can't, the summary says so. */
void gw_queue_add(hsa_queue_t *hsa, const struct gw_hsa_device *device, enum gw_queue_owner owner);

/* Stops tracing a queue, around hsa_queue_destroy(`destroyed`). */
hsa_status_t gw_queue_destroy(struct gw_queue *queue, hsa_queue_t *destroyed);

/* ---- rocprofv3.c ---- */

/* Whether a new queue on this GPU goes to the rocprofv3 that gpuwrap has started. */
bool gw_rocprofv3_gets(const struct gw_hsa_device *device);

/* ---- claim.c ---- */

void gw_claims_install(void);

/* Takes the claim on the next packet, or makes one up if its reservation was not seen. */
struct gw_origin gw_queue_take_claim(struct gw_queue *queue, uint64_t index);

/* Lets go of the claims on the packets before `end`, none of which is a kernel. */
void gw_queue_pass_over(struct gw_queue *queue, uint64_t end);

/* ---- doorbell.c ---- */

void gw_doorbell_set_up(struct gw_queue *queue, const hsa_queue_t *hsa);

/* For a reservation that reaches `free_below`. Returns when its packets may be written. */
void gw_doorbell_await_lap(struct gw_queue *queue, uint64_t first, uint64_t last);

/* The collector's look at a queue: rings it if it may have been forgotten. */
void gw_doorbell_remind(struct gw_queue *queue);

/* ---- launch.c ---- */

/* Describes a kernel that is about to run, and says whether the trace is to have it. */
bool gw_launch_describe(struct gw_queue *queue, const union gw_aql_packet *packet,
                        const struct gw_origin *origin, struct gw_rec_gpu *record);

/* ---- dispatch.c ---- */

typedef void gw_packet_writer(const void *packets, uint64_t count);
void gw_dispatch_packets(const void *packets, uint64_t count, uint64_t index, void *data,
                         gw_packet_writer *write);
bool gw_dispatch_collect(struct gw_queue *queue, enum gw_collect how);
void gw_dispatch_free_spares(struct gw_queue *queue);

/* The signals of the packets after this position will not get their kernels' times. */
void gw_dispatch_distrust(struct gw_queue *queue, uint64_t position);

/* ---- idle_sdk.c ---- */

__typeof__(gw_dispatch_packets) gw_idle_sdk_packets; /* the handler on the SDK's queues */
void gw_idle_sdk_tend(void);

/* ---- reported.c ---- */

/* Lets go of the claims on packets that the SDK has passed on without a word. */
void gw_reported_catch_up(struct gw_queue *queue);

#endif
