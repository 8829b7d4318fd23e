/* config.c - settings from the environment, and fatal errors. */
#include "sim.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>

static struct sim_config config;

void sim_die(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("simgpu: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    abort();
}

static long setting(const char *name, long fallback, long min, long max)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *end;
    errno = 0;
    long value = strtol(text, &end, 10);
    if (errno || *end || value < min || value > max)
        sim_die("%s must be a number from %ld to %ld, not '%s'", name, min, max, text);
    return value;
}

static void read_config(void)
{
    config.gpus = setting("SIMGPU_GPUS", 1, 1, SIM_MAX_GPUS);
    config.peers = setting("SIMGPU_PEERS", 1, 1, 1024);
    config.kfd_minor = setting("SIMGPU_KFD_MINOR", 14, 11, 14);
    config.vram_bytes = (uint64_t)setting("SIMGPU_VRAM_MB", 2048, 256, 65536) << 20;
    config.kernel_ns = setting("SIMGPU_KERNEL_NS", 10000, 0, 10000000000);
    config.item_ps = setting("SIMGPU_ITEM_PS", 1000, 0, 1000000);
    config.copy_mb_per_s = setting("SIMGPU_COPY_MBPS", 4000, 1, 1000000);
    config.drift_ppm = setting("SIMGPU_DRIFT_PPM", 50, -10000, 10000);
    config.bad_times = setting("SIMGPU_BAD_TIMES", 0, 0, 1);
    config.log = getenv("SIMGPU_LOG");
}

const struct sim_config *sim_config(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_config);
    return &config;
}

int sim_gpu_index(uint32_t gpu_id)
{
    uint32_t index = gpu_id - SIM_FIRST_GPU_ID;
    return index < sim_config()->gpus ? (int)index : -1;
}
