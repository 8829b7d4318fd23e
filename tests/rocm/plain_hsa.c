/* plain_hsa.c - usage: plain_hsa CODE_OBJECT SCENE. A program that uses HSA without HIP. */
#include <fcntl.h>
#include <gpuwrap/roctx.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <hsa/hsa_ext_image.h>
#include <string.h>

#include "require.h"

enum { QUEUE_SIZE = 64, BYTES = 1 << 20, LONG_NS = 50000000, SHORT_NS = 3000 };

union packet {
    hsa_kernel_dispatch_packet_t kernel;
    hsa_barrier_and_packet_t barrier;
};

static hsa_agent_t cpu, gpu;
static hsa_queue_t *queue;
static hsa_executable_t executable;
static uint64_t kernel;
static uint64_t *durations; /* the kernel's possible arguments: long, then short */
static char *host, *device;

static hsa_status_t take_agent(hsa_agent_t agent, void *unused)
{
    hsa_device_type_t type;
    OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    *(type == HSA_DEVICE_TYPE_GPU ? &gpu : &cpu) = agent;
    (void)unused;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t take_first_pool(hsa_amd_memory_pool_t pool, void *found)
{
    *(hsa_amd_memory_pool_t *)found = pool;
    return HSA_STATUS_INFO_BREAK;
}

static void *allocate(hsa_agent_t owner, size_t bytes)
{
    hsa_amd_memory_pool_t pool;
    void *memory;
    hsa_amd_agent_iterate_memory_pools(owner, take_first_pool, &pool);
    OK(hsa_amd_memory_pool_allocate(pool, bytes, 0, &memory));
    OK(hsa_amd_agents_allow_access(1, &gpu, NULL, memory));
    return memory;
}

static void load_kernel(const char *path)
{
    hsa_code_object_reader_t reader;
    hsa_executable_symbol_t symbol;
    int file = open(path, O_RDONLY);
    OK(hsa_code_object_reader_create_from_file(file, &reader));
    OK(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL,
                                 &executable));
    OK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
    OK(hsa_executable_freeze(executable, NULL));
    OK(hsa_executable_get_symbol_by_name(executable, "sim_sleep.kd", &gpu, &symbol));
    OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &kernel));
    OK(hsa_code_object_reader_destroy(reader));
    close(file);
}

static void start(const char *path)
{
    OK(hsa_init());
    OK(hsa_iterate_agents(take_agent, NULL));
    OK(hsa_queue_create(gpu, QUEUE_SIZE, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue));
    REQUIRE(queue->size == QUEUE_SIZE);
    OK(roctxNameHsaAgent("engine", &gpu));
    load_kernel(path);
    host = allocate(cpu, BYTES);
    device = allocate(gpu, BYTES);
    durations = allocate(cpu, 4096);
    durations[0] = LONG_NS;
    durations[2] = SHORT_NS;
}

static void stop(void)
{
    OK(hsa_queue_destroy(queue));
    OK(hsa_executable_destroy(executable));
    OK(hsa_amd_memory_pool_free(host));
    OK(hsa_amd_memory_pool_free(device));
    OK(hsa_amd_memory_pool_free(durations));
    OK(hsa_shut_down());
}

static void submit(hsa_packet_type_t type, union packet packet)
{
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    while (index - hsa_queue_load_read_index_scacquire(queue) >= queue->size)
        usleep(50);
    union packet *slot = (union packet *)queue->base_address + index % queue->size;
    packet.kernel.header = HSA_PACKET_TYPE_INVALID;
    *slot = packet;
    __atomic_store_n(&slot->kernel.header, type | 1 << HSA_PACKET_HEADER_BARRIER, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
}

static void dispatch(uint32_t grid, bool is_long, hsa_signal_t done)
{
    submit(HSA_PACKET_TYPE_KERNEL_DISPATCH,
           (union packet){.kernel = {.setup = 1,
                                     .workgroup_size_x = 1,
                                     .workgroup_size_y = 1,
                                     .workgroup_size_z = 1,
                                     .grid_size_x = grid,
                                     .grid_size_y = 1,
                                     .grid_size_z = 1,
                                     .kernel_object = kernel,
                                     .kernarg_address = durations + (is_long ? 0 : 2),
                                     .completion_signal = done}});
}

static hsa_signal_t new_signal(hsa_signal_value_t value)
{
    hsa_signal_t signal;
    OK(hsa_signal_create(value, 0, NULL, &signal));
    return signal;
}

static void await(hsa_signal_t signal)
{
    while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                     HSA_WAIT_STATE_BLOCKED))
        continue;
}

/* Overfills the queue twice, with barriers and then with kernels that share a signal. */
static void full_queue(void)
{
    enum { PACKETS = 300 };
    hsa_signal_t done = new_signal(PACKETS), none = {0};
    dispatch(1, true, none);
    for (int i = 0; i < PACKETS; i++)
        submit(HSA_PACKET_TYPE_BARRIER_AND, (union packet){0});
    for (int i = 0; i < PACKETS; i++)
        dispatch(2 + i, i == 0, done);
    await(done);
    OK(hsa_signal_destroy(done));
}

/* Prints the microseconds that the runtime reports through one signal, used again and again. */
static void own_timing(void)
{
    hsa_signal_t done = new_signal(1);
    hsa_amd_profiling_dispatch_time_t time;
    OK(hsa_amd_profiling_set_profiler_enabled(queue, true));
    for (int i = 0; i < 3; i++) {
        if (i == 1)
            submit(HSA_PACKET_TYPE_BARRIER_AND, (union packet){.barrier.completion_signal = done});
        else
            dispatch(1, i == 0, done);
        await(done);
        OK(hsa_amd_profiling_get_dispatch_time(gpu, done, &time));
        printf("%.0f\n", (time.end - time.start) / 1e3);
        hsa_signal_store_relaxed(done, 1);
    }

    hsa_amd_profiling_async_copy_time_t copy_time;
    OK(hsa_amd_profiling_async_copy_enable(true));
    for (int sharing = 1; sharing <= 3; sharing += 2) {
        hsa_signal_store_relaxed(done, sharing);
        for (int i = 0; i < sharing; i++)
            OK(hsa_amd_memory_async_copy(device, gpu, host, cpu, 400000, 0, NULL, done));
        await(done);
        OK(hsa_amd_profiling_get_async_copy_time(done, &copy_time));
        printf("%.0f\n", (copy_time.end - copy_time.start) / 1e3);
    }

    /* The program's switches must not stop the trace. */
    OK(hsa_amd_profiling_set_profiler_enabled(queue, false));
    OK(hsa_amd_profiling_async_copy_enable(false));
    hsa_signal_store_relaxed(done, 1);
    OK(hsa_amd_memory_async_copy(host, cpu, device, gpu, 8000, 0, NULL, done));
    await(done);
    hsa_signal_add_relaxed(done, 1);
    dispatch(2, false, done);
    await(done);

    /* Neither an empty copy nor a refused one completes its signal. */
    for (int value = 1; value <= 2; value++) {
        hsa_signal_store_relaxed(done, value);
        OK(hsa_amd_memory_async_copy(device, gpu, host, cpu, 0, 0, NULL, done));
        printf("%d\n", hsa_amd_memory_async_copy(device, gpu, host, cpu, 64, 1, NULL, done));
        usleep(5000);
        REQUIRE(hsa_signal_load_relaxed(done) == value);
    }
    OK(hsa_signal_destroy(done));
}

static void blocking(void)
{
    OK(hsa_amd_memory_fill(device, 0x07070707, 1000));
    OK(hsa_memory_copy(host, device, 3000));
    OK(hsa_memory_copy(host + 3000, host, 2000));
    REQUIRE(host[4999] == 7);
    hsa_ext_image_destroy(gpu, (hsa_ext_image_t){0});
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    /* The runtime is started twice, so a tool is loaded twice. */
    for (int round = 0; round < 2; round++) {
        start(argv[1]);
        if (!strcmp(argv[2], "full_queue"))
            full_queue();
        else if (!strcmp(argv[2], "own_timing"))
            own_timing();
        else
            blocking();
        stop();
    }
    return 0;
}
