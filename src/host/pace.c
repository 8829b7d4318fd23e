/* pace.c - how often to look */
#include "host/pace.h"

#include <math.h>

#define IN_HAND_NS 300e6
#define SPENT_OVER_NS 15e9 /* what is in hand, at the most */
#define SHARE 0.0016       /* of a core */
#define SHARE_PER_THREAD 0.00003
#define MOST_SHARE 0.006

enum {
    ROUNDS_IN_MEAN = 32,
    YOUNG_ROUNDS = 4000, /* the interval is the age over this until it is 0.1 s */
    OLD_ROUNDS = 36000,  /* and then over this */
    HALVINGS = 8,        /* of the rate, as the disk's part fills */
};

int64_t gw_pace_next(struct gw_pace *pace, int64_t length, int64_t cost, size_t threads,
                     uint64_t bytes)
{
    double share = fmin(SHARE + SHARE_PER_THREAD * threads, MOST_SHARE);
    pace->age += length;
    pace->overspent = fmax(pace->overspent + cost - share * length, 0);
    pace->round_cost += (cost - pace->round_cost) / ROUNDS_IN_MEAN;
    double by_cost =
        pace->round_cost / fmax(share + (IN_HAND_NS - pace->overspent) / SPENT_OVER_NS, share / 2);
    double by_age = fmax(fmin(pace->age / (double)YOUNG_ROUNDS, 1e8), pace->age / (double)OLD_ROUNDS);
    double by_disk = GW_FIRST_INTERVAL_NS * exp2(floor(HALVINGS * (double)bytes / pace->most_bytes));
    return fmax(fmin(fmax(by_cost, by_age), 1e9), fmin(by_disk, 60e9));
}
