/* source.h - this machine's clocks, and how they relate */
#ifndef GW_CLOCK_SOURCE_H
#define GW_CLOCK_SOURCE_H

#include <stdbool.h>

#include "util/ticks.h"

/* Whether the cycle counter runs at one rate and agrees between cores. */
bool gw_clock_cycles_steady(void);

const char *gw_clock_source_name(enum gw_clock_source source);

/* Equal in all processes whose ticks are directly comparable; never 0. */
uint64_t gw_clock_domain(enum gw_clock_source source);

/* How long one reading takes, from 1 to 65535. */
uint16_t gw_clock_read_ns(enum gw_clock_source source);

/* One moment on every clock. */
struct gw_moment {
    uint64_t ticks;
    int64_t raw, boot, real;
};
struct gw_moment gw_clock_moment(enum gw_clock_source source);

/* Two clocks read at one moment, give or take `error_ns`. */
struct gw_exchange {
    uint64_t ticks, parent_ticks, parent_domain, error_ns;
};

#endif
