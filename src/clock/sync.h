/* sync.h - putting all recorders on one clock */
#ifndef GW_SYNC_H
#define GW_SYNC_H

#include "clock/fit.h"
#include "clock/source.h"

/* From the most exact to the least. */
enum gw_sync_method { GW_SYNC_SHARED, GW_SYNC_EXCHANGE, GW_SYNC_REALTIME };

/* What one recorder knows of its clock, and what it gets. */
struct gw_clock_log {
    uint64_t domain;
    struct gw_scale scale;
    int64_t begin, end; /* local */
    const gw_fit *real; /* local time to REALTIME; not empty */
    const struct gw_exchange *exchanges;
    size_t exchange_count;

    gw_fit to_global; /* with knots at `begin` and `end`; the caller frees it */
    enum gw_sync_method method;
    int64_t error_ns; /* from the reference domain's clock; -1 if unknown */
};

/* Returns the REALTIME of global time 0. */
int64_t gw_sync(struct gw_clock_log *logs, size_t count);

#endif
