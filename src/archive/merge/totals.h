/* totals.h - the parts' totals, added up. The caller frees `at` of each result. */
#ifndef GW_MERGE_TOTALS_H
#define GW_MERGE_TOTALS_H

#include "archive/merge/comms.h"
#include "trace/profile.h"

struct gw_profile_row {
    uint32_t region;
    struct gw_totals is;
};
typedef GW_VEC(struct gw_profile_row) gw_profile;

/* In the order of first use. `rank` is NULL for the whole job, here and in the next. */
gw_profile gw_total_profile(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                            const struct gw_rank *rank, struct gw_error *error);

struct gw_sampled_row {
    uint32_t region;
    uint64_t self, total; /* samples in the function itself, and with those that it called */
    int64_t interval_ns;
    uint64_t last_stack; /* that counted */
};
typedef GW_VEC(struct gw_sampled_row) gw_sampled_profile;

/* The sampled stacks by function, by falling `self`. */
gw_sampled_profile gw_total_samples(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                                    const struct gw_regions *regions, const struct gw_rank *rank,
                                    struct gw_error *error);

struct gw_pair_traffic {
    int32_t sender, receiver; /* the receiver is -1 if it is in no known world */
    uint64_t count, bytes;
};
typedef GW_VEC(struct gw_pair_traffic) gw_traffic;

/* MPI's point-to-point messages, by rising sender and receiver. */
gw_traffic gw_total_traffic(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                            const struct gw_comms *comms);

#endif
