/* ticks.h - reading the clock that stamps events */
#ifndef GW_TICKS_H
#define GW_TICKS_H

#include <stdint.h>
#include <time.h>

#define GW_NS_PER_S INT64_C(1000000000)
#define GW_NS_PER_MS INT64_C(1000000)

enum gw_clock_source { GW_CLOCK_RAW, GW_CLOCK_CYCLES };

static inline int64_t gw_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * GW_NS_PER_S + now.tv_nsec;
}

/* For timeouts. */
static inline int64_t gw_clock_ms(void)
{
    return gw_clock_ns(CLOCK_MONOTONIC) / GW_NS_PER_MS;
}

static inline uint64_t gw_ticks(enum gw_clock_source source)
{
    if (__builtin_expect(source == GW_CLOCK_CYCLES, 1)) {
#if defined(__x86_64__)
        return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
        uint64_t cycles;
        __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
        return cycles;
#endif
    }
    return gw_clock_ns(CLOCK_MONOTONIC_RAW);
}

/* For thresholds, where the clock's rate has not been measured. Good to a factor of two. */
static inline uint64_t gw_rough_ticks(enum gw_clock_source source, uint64_t ns)
{
    uint64_t per_second = 2500000000;
#ifdef __aarch64__
    __asm__("mrs %0, cntfrq_el0" : "=r"(per_second));
#endif
    return source == GW_CLOCK_CYCLES ? ns / 1000 * (per_second / 1000000) : ns;
}

/* The processor may read its cycle counter before earlier instructions have finished. This waits
 * for them, so that a receive is never stamped before the load that saw its data. */
static inline uint64_t gw_ticks_ordered(enum gw_clock_source source)
{
#if defined(__x86_64__)
    __builtin_ia32_lfence();
#elif defined(__aarch64__)
    __asm__ volatile("isb" ::: "memory");
#endif
    return gw_ticks(source);
}

#endif
