/* idle_sdk.c - timing the kernels of the SDK's queues ourselves, while its other clients are idle
 *
 * A kernel that the SDK reports costs tens of microseconds, and more the further the host is ahead.
 * But while no client asks for kernels, the SDK passes packets on untouched, and a handler of ours
 * can treat them as on a queue of our own. PyTorch's client is idle unless someone profiles. */
#include "rocm/queue.h"

/* Handlers hold it while they rely on the SDK's reports. */
static pthread_rwlock_t relying = PTHREAD_RWLOCK_INITIALIZER;

/* The runtime takes this packet out, and tells its function of the hardware's queue. */
struct marker {
    uint16_t header;
    uint8_t format, reserved[5];
    void (*function)(const struct marker *marker, hsa_queue_t *hardware, uint64_t index);
    struct gw_queue *queue;
    bool was_copied;
    uint64_t unused[4];
};
enum { FORMAT_MARKER = 0xfe };
_Static_assert(sizeof(struct marker) == sizeof(union gw_aql_packet), "a marker is a packet");

static GW_TLS struct marker *sending;

static void on_marker(const struct marker *marker, hsa_queue_t *hardware, uint64_t index)
{
    (void)index;
    marker->queue->hardware = hardware;
    if (sending)
        sending->was_copied = marker != sending;
}

/* The SDK copies the packets only if a client traces kernels. */
static void send_marker(struct gw_queue *queue, gw_packet_writer *write)
{
    struct marker marker = {HSA_PACKET_TYPE_VENDOR_SPECIFIC, FORMAT_MARKER, .function = on_marker,
                            .queue = queue};
    sending = &marker;
    write(&marker, 1);
    sending = NULL;
    if (!queue->hardware)
        gw_sdk->insist(GW_KERNELS);
    else if (!gw_sdk->reports(GW_KERNELS))
        gw_sdk->learn(marker.was_copied);
}

static void hand_over(struct gw_queue *queue, enum gw_queue_owner owner, uint64_t index)
{
    pthread_mutex_lock(&queue->lock);
    if (owner == GW_IDLE_SDK) {
        gw_queue_pass_over(queue, index);
        queue->written = GW_HSA(hsa_queue_load_write_index_relaxed)(queue->hardware);
        queue->retired = GW_HSA(hsa_queue_load_read_index_relaxed)(queue->hardware);
        queue->last_watched = queue->retired;
    }
    queue->owner = owner;
    pthread_mutex_unlock(&queue->lock);
}

/* The SDK adds a packet for each signal of ours that it takes. That happens if a client has started
 * just now, or was not as idle as it looked. */
static void time_here(struct gw_queue *queue, const void *packets, uint64_t count, uint64_t index,
                      gw_packet_writer *write)
{
    uint64_t written = queue->written;
    uint64_t before = GW_HSA(hsa_queue_load_write_index_relaxed)(queue->hardware);
    gw_dispatch_packets(packets, count, index, queue, write);
    if (GW_HSA(hsa_queue_load_write_index_relaxed)(queue->hardware) - before >
        queue->written - written) {
        gw_dispatch_distrust(queue, written);
        if (!gw_sdk->reports(GW_KERNELS))
            gw_sdk->insist(GW_KERNELS);
    }
}

void gw_idle_sdk_packets(const void *packets, uint64_t count, uint64_t index, void *data,
                         gw_packet_writer *write)
{
    struct gw_queue *queue = data;
    pthread_rwlock_rdlock(&relying);
    if (GW_UNLIKELY(!queue->hardware))
        send_marker(queue, write);
    enum gw_queue_owner owner = gw_sdk->reports(GW_KERNELS) ? GW_SDK : GW_IDLE_SDK;
    if (queue->owner != owner)
        hand_over(queue, owner, index);
    if (owner == GW_SDK)
        write(packets, count);
    pthread_rwlock_unlock(&relying);
    if (owner == GW_IDLE_SDK)
        time_here(queue, packets, count, index, write);
}

void gw_idle_sdk_tend(void)
{
    if (gw_sdk && !pthread_rwlock_trywrlock(&relying)) {
        gw_sdk->rest();
        pthread_rwlock_unlock(&relying);
    }
}
