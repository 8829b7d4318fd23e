/* totals.h - the parts' totals, added up. The caller frees `at` of each result. */
#ifndef GW_MERGE_TOTALS_H
#define GW_MERGE_TOTALS_H

#include "archive/merge/clocks.h"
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
    struct gw_sampled_sums {
        uint64_t samples, cpu_ns, wall_ns;
    } self, total;       /* in the function itself, and with those that it called */
    uint64_t last_stack; /* that counted */
};
typedef GW_VEC(struct gw_sampled_row) gw_sampled_profile;

/* The sampled stacks by function, by their own falling CPU time. */
gw_sampled_profile gw_total_samples(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                                    const struct gw_regions *regions, const struct gw_rank *rank,
                                    struct gw_error *error);

/* A rank's threads, with the job's times, and locations as their numbers. */
typedef GW_VEC(struct gw_part_thread) gw_rank_threads;
gw_rank_threads gw_total_threads(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                                 const struct gw_clocks *clocks, const struct gw_rank *rank,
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
