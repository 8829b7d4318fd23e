/* amdgpu.c - an AMD GPU's counters, from its driver's sysfs files
 *
 * Names and units are those of the kernel's Documentation/gpu/amdgpu (thermal.rst and
 * driver-misc.rst). The driver has no file for energy, so that is the integral of the power. */
#include <glob.h>
#include <math.h>
#include <stdatomic.h>

#include "counters/pseudo_file.h"
#include "counters/source.h"
#include "util/file.h"

enum { FIRST = GW_COUNTER_GPU_BUSY, COUNT = GW_COUNTER_COUNT - FIRST };

/* Of a counter's files, the first that exists serves. */
static const struct {
    enum gw_counter counter;
    const char *file;
    double per_unit;
} files[] = {
    {GW_COUNTER_GPU_BUSY, "gpu_busy_percent", 1},
    {GW_COUNTER_GPU_MEMORY, "mem_info_vram_used", 1},
    {GW_COUNTER_GPU_POWER, "hwmon/*/power1_input", 1e6},
    {GW_COUNTER_GPU_POWER, "hwmon/*/power1_average", 1e6},
    {GW_COUNTER_GPU_CLOCK, "hwmon/*/freq1_input", 1},
    {GW_COUNTER_GPU_MEMORY_CLOCK, "hwmon/*/freq2_input", 1},
    {GW_COUNTER_GPU_TEMPERATURE, "hwmon/*/temp2_input", 1e3}, /* junction */
    {GW_COUNTER_GPU_TEMPERATURE, "hwmon/*/temp1_input", 1e3}, /* edge */
};

struct gpu {
    struct gw_pseudo_file files[COUNT];
    double per_unit[COUNT];
    double watts, joules;
    int64_t power_time;
    _Atomic double unread_joules; /* NaN if there was no reading of the power since */
};

static void *open_gpu(const char *sysfs, const char *pci_address)
{
    struct gpu *gpu = NULL;
    for (size_t i = 0; i < GW_LENGTH(files); i++) {
        int index = files[i].counter - FIRST;
        glob_t found = gw_glob(sysfs, GW_PATH("bus/pci/devices/%s/%s", pci_address, files[i].file));
        if (found.gl_pathc && !gpu) {
            gpu = gw_zalloc(1, sizeof *gpu);
            gpu->watts = NAN;
            gpu->unread_joules = NAN;
        }
        if (found.gl_pathc && !gpu->files[index].path) {
            gpu->files[index] = gw_pseudo_file(*found.gl_pathv);
            gpu->per_unit[index] = files[i].per_unit;
        }
        globfree(&found);
    }
    return gpu;
}

static void integrate(struct gpu *gpu, double watts)
{
    int64_t now = gw_clock_ns(CLOCK_MONOTONIC);
    if (!isnan(watts + gpu->watts))
        gpu->joules += (watts + gpu->watts) / 2 * (now - gpu->power_time) / GW_NS_PER_S;
    gpu->watts = watts;
    gpu->power_time = now;
    gpu->unread_joules = isnan(watts) ? NAN : gpu->joules;
}

static double read_gpu(void *handle, enum gw_counter counter)
{
    struct gpu *gpu = handle;
    if (counter == GW_COUNTER_GPU_ENERGY)
        return atomic_exchange(&gpu->unread_joules, NAN);
    double value = gw_pseudo_number(&gpu->files[counter - FIRST]) / gpu->per_unit[counter - FIRST];
    if (counter == GW_COUNTER_GPU_POWER)
        integrate(gpu, value);
    return value;
}

const struct gw_counter_source gw_amdgpu_source = {open_gpu, read_gpu};
