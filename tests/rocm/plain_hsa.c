/* plain_hsa.c - usage: plain_hsa CODE_OBJECT SCENE. A program that uses HSA without HIP. */
#include "hsa_scene.h"

#include <hsa/hsa_ext_image.h>
#include <stdlib.h>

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
    /* Each start of the runtime loads a tool anew. */
    for (int starts = atoi(getenv("STARTS") ?: "1"); starts--;) {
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
