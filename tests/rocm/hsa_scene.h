/* hsa_scene.h - what the test programs that use HSA without HIP share */
#ifndef HSA_SCENE_H
#define HSA_SCENE_H

#include <fcntl.h>
#include <gpuwrap/roctx.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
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

static inline hsa_status_t take_agent(hsa_agent_t agent, void *unused)
{
    hsa_device_type_t type;
    OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    *(type == HSA_DEVICE_TYPE_GPU ? &gpu : &cpu) = agent;
    (void)unused;
    return HSA_STATUS_SUCCESS;
}

static inline hsa_status_t take_first_pool(hsa_amd_memory_pool_t pool, void *found)
{
    *(hsa_amd_memory_pool_t *)found = pool;
    return HSA_STATUS_INFO_BREAK;
}

static inline void *allocate(hsa_agent_t owner, size_t bytes)
{
    hsa_amd_memory_pool_t pool;
    void *memory;
    hsa_amd_agent_iterate_memory_pools(owner, take_first_pool, &pool);
    OK(hsa_amd_memory_pool_allocate(pool, bytes, 0, &memory));
    OK(hsa_amd_agents_allow_access(1, &gpu, NULL, memory));
    return memory;
}

static inline void load_kernel(const char *path)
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

static inline void start(const char *path)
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

static inline void stop(void)
{
    OK(hsa_queue_destroy(queue));
    OK(hsa_executable_destroy(executable));
    OK(hsa_amd_memory_pool_free(host));
    OK(hsa_amd_memory_pool_free(device));
    OK(hsa_amd_memory_pool_free(durations));
    OK(hsa_shut_down());
}

/* Writes a packet whose place has been reserved. */
static inline void put(uint64_t index, hsa_packet_type_t type, union packet packet)
{
    while (index - hsa_queue_load_read_index_scacquire(queue) >= queue->size)
        usleep(50);
    union packet *slot = (union packet *)queue->base_address + index % queue->size;
    packet.kernel.header = HSA_PACKET_TYPE_INVALID;
    *slot = packet;
    __atomic_store_n(&slot->kernel.header, type | 1 << HSA_PACKET_HEADER_BARRIER, __ATOMIC_RELEASE);
}

static inline void submit(hsa_packet_type_t type, union packet packet)
{
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    put(index, type, packet);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
}

static inline union packet kernel_packet(uint32_t grid, bool is_long, hsa_signal_t done)
{
    return (union packet){.kernel = {.setup = 1,
                                     .workgroup_size_x = 1,
                                     .workgroup_size_y = 1,
                                     .workgroup_size_z = 1,
                                     .grid_size_x = grid,
                                     .grid_size_y = 1,
                                     .grid_size_z = 1,
                                     .kernel_object = kernel,
                                     .kernarg_address = durations + (is_long ? 0 : 2),
                                     .completion_signal = done}};
}

static inline void dispatch(uint32_t grid, bool is_long, hsa_signal_t done)
{
    submit(HSA_PACKET_TYPE_KERNEL_DISPATCH, kernel_packet(grid, is_long, done));
}

static inline hsa_signal_t new_signal(hsa_signal_value_t value)
{
    hsa_signal_t signal;
    OK(hsa_signal_create(value, 0, NULL, &signal));
    return signal;
}

static inline void await(hsa_signal_t signal)
{
    while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                     HSA_WAIT_STATE_BLOCKED))
        continue;
}

#endif
