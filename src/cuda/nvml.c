/* nvml.c - an NVIDIA GPU's counters, read by the recorder from the driver's management library
 *
 * The few declarations that it needs are part of that library's stable interface, so building
 * needs no toolkit. */
#include <dlfcn.h>
#include <math.h>
#include <pthread.h>

#include "counters/source.h"

enum { SM_CLOCK = 1, MEMORY_CLOCK = 2, DIE_SENSOR = 0, INSTANT_POWER_FIELD = 186 };

/* The energy takes the driver 2 ms, and all the others a few microseconds. */
#define ENERGY_PERIOD_NS GW_NS_PER_S

struct gpu {
    void *device;
    int64_t energy_read;
};

static void *library;

/* Each function returns 0 for success. None is linked: NVML() finds them by name. */
int nvmlInit_v2(void);
int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **device);
int nvmlDeviceGetFieldValues(void *device, int count, void *fields);
int nvmlDeviceGetPowerUsage(void *device, unsigned *milliwatts);
int nvmlDeviceGetTotalEnergyConsumption(void *device, unsigned long long *millijoules);
int nvmlDeviceGetUtilizationRates(void *device, unsigned *percents);
int nvmlDeviceGetMemoryInfo(void *device, unsigned long long *total_free_used);
int nvmlDeviceGetClockInfo(void *device, int clock, unsigned *megahertz);
int nvmlDeviceGetTemperature(void *device, int sensor, unsigned *celsius);

#define NVML(name, ...)                                                                            \
    ({                                                                                             \
        static __typeof__(nvml##name) *_Atomic function;                                           \
        if (!function)                                                                             \
            function = (__typeof__(nvml##name) *)dlsym(library, "nvml" #name);                     \
        function && !function(__VA_ARGS__);                                                        \
    })

static void open_library(void)
{
    library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (library && !NVML(Init_v2))
        library = NULL;
}

static void *open_gpu(const char *sysfs, const char *pci_address)
{
    (void)sysfs;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_library);
    void *device;
    if (!library || !NVML(DeviceGetHandleByPciBusId_v2, pci_address, &device))
        return NULL;
    struct gpu *gpu = gw_zalloc(1, sizeof *gpu);
    gpu->device = device;
    return gpu;
}

/* The plain function gives the mean of the last second on recent GPUs. */
static double read_power(void *device)
{
    struct {
        unsigned id, scope;
        long long time, latency;
        int type, failure;
        union {
            unsigned milliwatts;
            double widest;
        };
    } field = {.id = INSTANT_POWER_FIELD};
    bool known = (NVML(DeviceGetFieldValues, device, 1, &field) && !field.failure) ||
                 NVML(DeviceGetPowerUsage, device, &field.milliwatts);
    return known ? field.milliwatts / 1e3 : NAN;
}

static double read_energy(struct gpu *gpu)
{
    unsigned long long millijoules;
    int64_t now = gw_clock_ns(CLOCK_MONOTONIC);
    if (gpu->energy_read && now - gpu->energy_read < ENERGY_PERIOD_NS * 0.95)
        return NAN;
    gpu->energy_read = now;
    return NVML(DeviceGetTotalEnergyConsumption, gpu->device, &millijoules) ? millijoules / 1e3
                                                                            : NAN;
}

static double read_gpu(void *handle, enum gw_counter counter)
{
    struct gpu *gpu = handle;
    unsigned values[2];
    unsigned long long total_free_used[3];
    switch (counter) {
    case GW_COUNTER_GPU_BUSY:
        return NVML(DeviceGetUtilizationRates, gpu->device, values) ? (double)*values : NAN;
    case GW_COUNTER_GPU_MEMORY:
        return NVML(DeviceGetMemoryInfo, gpu->device, total_free_used) ? (double)total_free_used[2]
                                                                       : NAN;
    case GW_COUNTER_GPU_POWER:
        return read_power(gpu->device);
    case GW_COUNTER_GPU_ENERGY:
        return read_energy(gpu);
    case GW_COUNTER_GPU_CLOCK:
    case GW_COUNTER_GPU_MEMORY_CLOCK: {
        int clock = counter == GW_COUNTER_GPU_CLOCK ? SM_CLOCK : MEMORY_CLOCK;
        return NVML(DeviceGetClockInfo, gpu->device, clock, values) ? *values * 1e6 : NAN;
    }
    case GW_COUNTER_GPU_TEMPERATURE:
        return NVML(DeviceGetTemperature, gpu->device, DIE_SENSOR, values) ? (double)*values : NAN;
    default:
        return NAN;
    }
}

const struct gw_counter_source gw_nvml_source = {open_gpu, read_gpu};
