/* pace.h - how often to look, so that sampling stays within its cost
 *
 * A job starts with some CPU time in hand, so that a short one is sampled at the full rate. As that
 * is spent, the rate falls to what a fixed share of a core pays for. It also falls with the job's
 * age, and as the samples fill their part of the disk. */
#ifndef GW_HOST_PACE_H
#define GW_HOST_PACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/ticks.h"

#define GW_FIRST_INTERVAL_NS (10 * GW_NS_PER_MS)

/* Starts zeroed but for the first two. */
struct gw_pace {
    uint64_t most_bytes;
    bool is_thrifty; /* it has little in hand */
    int64_t age;
    double overspent, round_cost;
};

/* Rounds come at uneven times, so that no program keeps step with them. But these are the same for
 * all ranks, or each in turn would hold up the others. `real` is REALTIME. */
int64_t gw_pace_until_round(int64_t real, int64_t interval);

/* Takes a round's figures, and returns the next interval: the first, doubled some times.
 * `bytes` are all so far. */
int64_t gw_pace_next(struct gw_pace *pace, int64_t length, int64_t cost, size_t threads,
                     uint64_t bytes);

#endif
