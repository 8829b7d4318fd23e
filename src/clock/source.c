/* source.c - this machine's clocks, and how they relate */
#include "clock/source.h"

#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "util/file.h"
#include "util/hash.h"

bool gw_clock_cycles_steady(void)
{
#if defined(__x86_64__)
    /* The kernel withdraws "tsc" when it finds the cores' counters apart. */
    char sources[256];
    unsigned a, b, c, invariant;
    gw_read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources,
                 sizeof sources);
    return strstr(sources, "tsc ") && __get_cpuid(0x80000007, &a, &b, &c, &invariant) &&
           invariant & 1 << 8;
#else
    return true;
#endif
}

const char *gw_clock_source_name(enum gw_clock_source source)
{
    return source == GW_CLOCK_CYCLES ? "cycles" : "raw";
}

uint64_t gw_clock_domain(enum gw_clock_source source)
{
    char boot[256] = "", offsets[256];
    if (gw_read_text("/proc/sys/kernel/random/boot_id", boot, sizeof boot) <= 0)
        gethostname(boot, sizeof boot - 1);
    /* Time namespaces with equal offsets are one clock. */
    gw_read_text("/proc/self/timens_offsets", offsets, sizeof offsets);
    return gw_hash_text(gw_hash_text(source, boot), offsets) | 1;
}

struct gw_moment gw_clock_moment(enum gw_clock_source source)
{
    /* The least disturbed of a few readings wins. BOOTTIME, which GPU times depend on, is read in
     * the middle. */
    struct gw_moment best = {0};
    uint64_t shortest = UINT64_MAX;
    for (int i = 0; i < 4; i++) {
        struct gw_moment moment;
        uint64_t before = gw_ticks_ordered(source);
        moment.raw = gw_clock_ns(CLOCK_MONOTONIC_RAW);
        moment.boot = gw_clock_ns(CLOCK_BOOTTIME);
        moment.real = gw_clock_ns(CLOCK_REALTIME);
        uint64_t length = gw_ticks_ordered(source) - before;
        moment.ticks = before + length / 2;
        if (source == GW_CLOCK_RAW)
            moment.raw = moment.ticks;
        if (length < shortest) {
            shortest = length;
            best = moment;
        }
    }
    return best;
}

uint16_t gw_clock_read_ns(enum gw_clock_source source)
{
    enum { BATCHES = 4, READINGS = 128 };
    int64_t least = UINT16_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        int64_t start = gw_clock_ns(CLOCK_MONOTONIC);
        for (int i = 0; i < READINGS; i++)
            __asm__ volatile("" : : "r"(gw_ticks(source)));
        int64_t ns = (gw_clock_ns(CLOCK_MONOTONIC) - start) / READINGS + 1;
        least = ns < least ? ns : least;
    }
    return least;
}
