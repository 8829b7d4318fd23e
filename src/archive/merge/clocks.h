/* clocks.h - all inputs on one clock: see docs/clock.md */
#ifndef GW_MERGE_CLOCKS_H
#define GW_MERGE_CLOCKS_H

#include "archive/merge/comms.h"
#include "clock/sync.h"
#include "util/sorter.h"

struct gw_clocks {
    GW_VEC(struct gw_clock_log) logs; /* by input */
    int64_t begin, end, realtime;     /* global time; `realtime` is that of `begin` */
    enum gw_sync_method method;       /* the least exact */
    int64_t error_ns;                 /* -1 if unknown */
    bool tightened;                   /* the messages moved a clock */
};

/* `room` is for the ends of messages. The result must be freed, even after a failure. */
struct gw_clocks gw_clocks_align(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                                 const struct gw_comms *comms, struct gw_sorter_room room,
                                 struct gw_notes *notes);
void gw_clocks_free(struct gw_clocks *clocks);

const char *gw_clocks_method(const struct gw_clocks *clocks);

/* An input's local time as nanoseconds from the job's start; -1 for GW_NO_TIME. */
static inline int64_t gw_clocks_time(const struct gw_clocks *clocks, const struct gw_input *input,
                                     int64_t local)
{
    const gw_fit *to_global = &clocks->logs.at[input->index].to_global;
    return local == GW_NO_TIME ? -1 : gw_fit_at(to_global, local) - clocks->begin;
}

#endif
