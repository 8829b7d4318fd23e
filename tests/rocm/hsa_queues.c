/* hsa_queues.c - usage: hsa_queues CODE_OBJECT SCENE. Queues, packets and copies that HIP on the
 * simulated GPU does not make. A kernel's grid tells the tests which one it was. */
#include "hsa_scene.h"

#include <dlfcn.h>

#include "rocm/later.h"

enum { LARGE_QUEUE = 1024 };

static const hsa_signal_t none;

static void use_new_queue(uint32_t size, hsa_queue_type32_t type)
{
    OK(hsa_queue_destroy(queue));
    OK(hsa_queue_create(gpu, size, type, NULL, NULL, 0, 0, &queue));
}

static void run_and_await(uint32_t grid)
{
    hsa_signal_t done = new_signal(1);
    dispatch(grid, false, done);
    await(done);
    OK(hsa_signal_destroy(done));
}

/* Batches of 700 kernels, each with one doorbell, most of which wrap around the ring's end. They
 * are reserved in turn by adding to the index, and by setting it after they have been written. */
static void wrapped_batches(void)
{
    enum { BATCHES = 8, PACKETS = 700 };
    use_new_queue(LARGE_QUEUE, HSA_QUEUE_TYPE_MULTI);
    for (uint64_t batch = 0, first = 0; batch < BATCHES; batch++, first += PACKETS) {
        if (batch % 2)
            REQUIRE(hsa_queue_add_write_index_screlease(queue, PACKETS) == first);
        for (uint64_t i = first; i < first + PACKETS; i++)
            put(i, HSA_PACKET_TYPE_KERNEL_DISPATCH, kernel_packet(i + 1, i == 0, none));
        if (batch % 2 == 0)
            hsa_queue_store_write_index_screlease(queue, first + PACKETS);
        hsa_signal_store_screlease(queue->doorbell_signal, first + PACKETS - 1);
    }
    run_and_await(BATCHES * PACKETS + 1);
}

/* Fills the queue, across the ring's end, behind a barrier that is opened only afterwards. Each
 * kernel has a signal, so a tracer needs more room for it than the program does. */
static void gated(void)
{
    enum { BEFORE = 50, BEHIND = LARGE_QUEUE - 24 };
    use_new_queue(LARGE_QUEUE, HSA_QUEUE_TYPE_MULTI);
    for (int i = 1; i <= BEFORE; i++)
        run_and_await(i);
    hsa_signal_t gate = new_signal(1), done = new_signal(BEHIND);
    submit(HSA_PACKET_TYPE_BARRIER_AND, (union packet){.barrier.dep_signal = {gate}});
    for (int i = 1; i <= BEHIND; i++)
        dispatch(BEFORE + i, false, done);
    hsa_signal_store_screlease(gate, 0);
    await(done);
}

/* Two users of the one cooperative queue, and a third once both have destroyed it. */
static void cooperative(void)
{
    hsa_queue_t *other;
    use_new_queue(QUEUE_SIZE, HSA_QUEUE_TYPE_COOPERATIVE);
    OK(hsa_queue_create(gpu, QUEUE_SIZE, HSA_QUEUE_TYPE_COOPERATIVE, NULL, NULL, 0, 0, &other));
    REQUIRE(other == queue);
    run_and_await(1);
    OK(hsa_queue_destroy(other));
    run_and_await(2);
    use_new_queue(QUEUE_SIZE, HSA_QUEUE_TYPE_COOPERATIVE);
    run_and_await(3);
}

/* AMD's own dispatch packet: 5 x 6 x 7 clusters of 2 x 3 x 1 workgroups of 8 x 4 x 2 work-items. */
static void extended_dispatch(void)
{
    hsa_signal_t done = new_signal(1);
    union packet packet = kernel_packet(0, true, done);
    static const uint8_t after_header[] = {3, 3, 8, 0, 4, 0, 2, 0, 0, 0, 5,
                                           0, 0, 0, 6, 0, 7, 0, 2, 3, 1, 0};
    memcpy((char *)&packet + 2, after_header, sizeof after_header);
    submit(HSA_PACKET_TYPE_VENDOR_SPECIFIC, packet);
    await(done);
}

/* ---- With later_runtime.c ---- */

static void later_queues(void)
{
    gw_amd_queue_create *create = dlsym(RTLD_DEFAULT, "later_queue_create");
    uint32_t mask = 0xf0;
    struct gw_queue_request plain = {GW_QUEUE_REQUEST_VERSION, .ring_bytes = 128 * 64,
                                     .priority = HSA_AMD_QUEUE_PRIORITY_NORMAL};
    struct gw_queue_request requests[] = {plain, plain, plain, plain};
    requests[1].priority = HSA_AMD_QUEUE_PRIORITY_HIGH;
    requests[1].cu_mask = &mask;
    requests[1].cu_mask_bits = 32;
    requests[2].engine = 1;     /* for copies */
    requests[3].ring_bytes = 3; /* refused */
    REQUIRE(create(gpu, requests, 4) == HSA_STATUS_ERROR_INVALID_ARGUMENT && !requests[3].queue);
    REQUIRE(requests[2].queue->id == 12345);
    for (int i = 0; i < 2; i++) {
        OK(hsa_queue_destroy(queue));
        queue = requests[i].queue;
        REQUIRE(queue->size == 128);
        run_and_await(i + 1);
    }
}

static void later_batches(void)
{
    gw_amd_batch_copy *copy = dlsym(RTLD_DEFAULT, "later_batch_copy");
    struct gw_batch_copy up = {GW_BATCH_COPY_VERSION, .from = host, .from_agent = cpu, .to = device,
                               .to_agent = gpu};
    for (int shared = 0; shared < 2; shared++) {
        void *from[] = {host, host + 5000}, *to[] = {device, device + 5000};
        size_t bytes[] = {1000, 2000};
        hsa_agent_t agents[] = {gpu, gpu};
        struct gw_batch_copy list = up, broadcast = up, swap = up, indirect = up, single = up;
        single.bytes = 400000;
        list.entries = broadcast.entries = 2;
        list.to_list = broadcast.to_list = to;
        list.to_agent_list = broadcast.to_agent_list = agents;
        list.from_list = from;
        list.bytes_list = bytes;
        broadcast.type = GW_BATCH_BROADCAST;
        broadcast.bytes = 700;
        swap.type = GW_BATCH_SWAP;
        swap.bytes = 640;
        swap.bytes_back = 64;
        indirect.type = GW_BATCH_INDIRECT_DESTINATION;
        indirect.to = to;
        indirect.bytes = 900;

        struct gw_batch_copy batch[] = {single, list, broadcast, swap, indirect};
        enum { COUNT = sizeof batch / sizeof *batch };
        for (int i = 0; i < COUNT; i++)
            batch[i].done = shared && i ? batch[0].done : new_signal(shared ? COUNT : 1);
        batch[COUNT - 1].version++;
        REQUIRE(copy(batch, COUNT, 0, NULL) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
        batch[COUNT - 1].version--;
        OK(copy(batch, COUNT, 0, NULL));
        for (int i = 0; i < COUNT; i++)
            await(batch[i].done);
    }
    up.bytes = 500000; /* alone, so that no other copy's times touch its own */
    up.done = new_signal(1);
    OK(copy(&up, 1, 0, NULL));
    await(up.done);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"wrapped_batches", wrapped_batches}, {"gated", gated},
                  {"cooperative", cooperative},         {"extended_dispatch", extended_dispatch},
                  {"later_queues", later_queues},       {"later_batches", later_batches}};
    REQUIRE(argc == 3);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(argv[2], scenes[i].name)) {
            start(argv[1]);
            scenes[i].play();
            stop();
            return 0;
        }
    return 1;
}
