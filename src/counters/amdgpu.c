/* amdgpu.c - an AMD GPU's counters, from its driver's sysfs files
 *
 * Names and units are those of the kernel's Documentation/gpu/amdgpu (thermal.rst and
 * driver-misc.rst). Where the driver counts no energy, that is the integral of the power. */
#include <glob.h>
#include <math.h>
#include <stdatomic.h>

#include "counters/gpu_metrics.h"
#include "counters/inventory.h"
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
    {GW_COUNTER_GPU_ENERGY, "gpu_metrics", 1 / GW_JOULES_PER_COUNT},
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
    bool old_layouts;             /* of gpu_metrics are in the usual unit */
    uint64_t count;               /* the driver's last of the energy, or 0 */
    double energy;
};

static struct gpu *open_folder(const char *folder)
{
    struct gpu *gpu = NULL;
    for (size_t i = 0; i < GW_LENGTH(files); i++) {
        int index = files[i].counter - FIRST;
        glob_t found = gw_glob(folder, files[i].file);
        if (found.gl_pathc && !gpu) {
            gpu = gw_zalloc(1, sizeof *gpu);
            gpu->watts = NAN;
            gpu->unread_joules = NAN;
            struct gw_amd_model model = gw_amd_model_at(folder);
            gpu->old_layouts = model.counts_energy || !model.id;
        }
        if (found.gl_pathc && !gpu->files[index].path) {
            gpu->files[index] = gw_pseudo_file(*found.gl_pathv);
            gpu->per_unit[index] = files[i].per_unit;
        }
        globfree(&found);
    }
    return gpu;
}

/* The driver makes up a partition's address, with its number in place of the card's function. */
static void *open_gpu(const char *sysfs, const char *pci_address)
{
    struct gpu *gpu = open_folder(GW_PATH("%s/bus/pci/devices/%s", sysfs, pci_address));
    int card = strcspn(pci_address, ".");
    return gpu ? gpu : open_folder(GW_PATH("%s/bus/pci/devices/%.*s.0", sysfs, card, pci_address));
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

static double read_energy(struct gpu *gpu)
{
    enum { INDEX = GW_COUNTER_GPU_ENERGY - FIRST };
    unsigned char metrics[4096];
    size_t size = gw_pseudo_bytes(&gpu->files[INDEX], metrics, sizeof metrics);
    uint64_t count = gw_gpu_metrics_energy(metrics, size, gpu->old_layouts), last = gpu->count;
    if (!count) {
        double integral = last ? NAN : atomic_exchange(&gpu->unread_joules, NAN);
        gpu->energy = isnan(integral) ? gpu->energy : integral;
        return integral;
    }
    /* Some firmware counts in 32 bits, which last for minutes. Any other fall is a reset. */
    bool wrapped = last <= UINT32_MAX && count < last && last - count > UINT32_MAX / 4 * 3;
    if (last && (count >= last || wrapped))
        gpu->energy += (wrapped ? (uint32_t)(count - last) : count - last) / gpu->per_unit[INDEX];
    gpu->count = count;
    return gpu->energy;
}

static double read_gpu(void *handle, enum gw_counter counter)
{
    struct gpu *gpu = handle;
    if (counter == GW_COUNTER_GPU_ENERGY)
        return read_energy(gpu);
    double value = gw_pseudo_number(&gpu->files[counter - FIRST]) / gpu->per_unit[counter - FIRST];
    if (counter == GW_COUNTER_GPU_POWER) {
        /* An MI250's first die gives the package's power, and its second 0 or an error. */
        value = value ? value : NAN;
        integrate(gpu, value);
    }
    return value;
}

const struct gw_counter_source gw_amdgpu_source = {open_gpu, read_gpu};
