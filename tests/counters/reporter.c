/* reporter.c - writes the records that a GPU plugin would, with known values
 *
 *     reporter SECONDS BUS...    has a GPU on each BUS[.FUNCTION], and lives that long
 *     reporter counters N        has N kernels with counters, a device's series and PC samples */
#include <stdlib.h>

#include "probe/probe.h"

enum { READINGS = 300 };

static uint32_t device_on(const char *bus, uint32_t index)
{
    char *rest;
    uint32_t bdf = strtoul(bus, &rest, 16) << 8;
    bdf |= *rest ? strtoul(rest + 1, NULL, 16) : 0;
    uint32_t id = gw_new_id(GW_REC_DEVICE);
    GW_DEFINE(DEVICE, id, .index = index, .model = gw_text("test"), .pci_bdf = bdf);
    return id;
}

static uint32_t counter(const char *name, enum gw_counter_scope scope)
{
    uint32_t id = gw_new_id(GW_REC_COUNTER);
    GW_DEFINE(COUNTER, id, gw_text(name), gw_text("bytes"), gw_text("A test's"), scope, GW_GAUGE);
    return id;
}

static void report_counters(uint64_t kernels)
{
    struct gw_thread *thread = gw_thread();
    uint32_t device = device_on("1", 0), kernel = gw_new_id(GW_REC_KERNEL);
    GW_DEFINE(KERNEL, kernel, gw_text("_Z4stepv"), -1, -1, -1, -1, 0);
    uint32_t early = counter("a/b", GW_SCOPE_KERNEL), late = counter("rank", GW_SCOPE_KERNEL);
    for (uint64_t n = 1; n <= kernels; n++) {
        uint64_t launch = gw_now();
        if (n % 2)
            GW_EMIT(thread, KERNEL_VALUE, early, launch, .value = n / 2.0, .dispatch = n);
        uint64_t start = gw_clock_ns(CLOCK_BOOTTIME), end = gw_clock_ns(CLOCK_BOOTTIME);
        GW_EMIT(thread, GPU, 0, gw_now(), .start = start, .end = end, .launch = launch,
                .dispatch = n, .device = device, .kernel = kernel, .grid = {n, 1, 1},
                .flags = GW_GPU_KERNEL);
    }
    for (uint64_t n = kernels; n; n--)
        GW_EMIT(thread, KERNEL_VALUE, late, gw_now(), .value = 3.0 * n, .dispatch = n);

    uint32_t series = counter("dram__bytes_read.sum", GW_SCOPE_DEVICE);
    uint64_t times[READINGS];
    for (int i = 0; i < READINGS; i++, usleep(1000))
        times[i] = gw_now();
    for (int i = 0; i < READINGS; i++)
        GW_EMIT(thread, READING, series, gw_now(), .value = i, .time = times[i], .device = device);
    for (int i = 0; i < 3; i++)
        GW_DEFINE(PC_SAMPLES, 0, .offset = i / 2 * 16, .count = 5, .kernel = kernel,
                  .instruction = gw_text(i < 2 ? "LDG" : "FADD"),
                  .stall_reason = gw_text(i < 2 ? "memory" : NULL));
}

int main(int argc, char **argv)
{
    if (!strcmp(argv[1], "counters")) {
        report_counters(strtoul(argv[2], NULL, 10));
        return 0;
    }
    gw_thread();
    for (int i = 2; i < argc; i++)
        device_on(argv[i], i - 2);
    usleep(strtod(argv[1], NULL) * 1e6);
    return 0;
}
