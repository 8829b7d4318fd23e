/* clock.c - host clocks, and one free-running counter per GPU. */
#include "sim.h"

#include <time.h>

#define NS_PER_S 1000000000ull

static uint64_t read_clock(clockid_t id)
{
    struct timespec t;
    clock_gettime(id, &t);
    return t.tv_sec * NS_PER_S + t.tv_nsec;
}

uint64_t clock_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

/* GPU n has its own offset and runs fast by (n + 1) times the configured drift. */
uint64_t clock_ticks(unsigned gpu, uint64_t time)
{
    uint64_t offset = (gpu + 1) * 777000000000ull;
    uint64_t rate = 1000000 + sim_config()->drift_ppm * (gpu + 1);
    return offset + (unsigned __int128)time * SIM_GPU_CLOCK_HZ * rate / (NS_PER_S * 1000000);
}

uint64_t clock_copy_ns(uint64_t bytes)
{
    return 1000 + bytes * 1000 / sim_config()->copy_mb_per_s;
}

/* The HSA system clock is CLOCK_BOOTTIME. Sampling is repeated until the thread was not
 * interrupted, so that any translation error seen in a test belongs to the code under test. */
int clock_counters(struct kfd_ioctl_get_clock_counters_args *args)
{
    uint64_t before, after;
    int tries = 100;
    do {
        before = clock_now();
        args->system_clock_counter = read_clock(CLOCK_BOOTTIME);
        after = clock_now();
    } while (after - before > 300 && --tries);

    int gpu = sim_gpu_index(args->gpu_id);
    args->gpu_clock_counter = gpu < 0 ? 0 : clock_ticks(gpu, before + (after - before) / 2);
    args->cpu_clock_counter = read_clock(CLOCK_MONOTONIC_RAW);
    args->system_clock_freq = NS_PER_S;
    return 0;
}
