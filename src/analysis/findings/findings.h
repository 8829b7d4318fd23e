/* findings.h - what stands out in a job, and what it costs */
#ifndef GW_FINDINGS_H
#define GW_FINDINGS_H

#include "analysis/report/draft.h"

/* X(name, finder, by_program, advice). A finder looks at each program's ranks by themselves, or at
 * the hardware that all share. It may explain a rank's lateness, so stragglers come last. */
#define GW_FINDINGS(X)                                                                             \
    X(hang, gw_find_hang, true,                                                                    \
      "Look at where that rank went: it skips a call that the others make, or never gets to it.")  \
    X(throttled_gpu, gw_find_throttled_gpus, false,                                                \
      "Check that GPU's temperature and power limit, or leave its node out.")                      \
    X(shared_gpu, gw_find_shared_gpus, false,                                                      \
      "Give each rank its own GPU, as with srun --gpus-per-task=1, or choose it by local rank.")   \
    X(shared_core, gw_find_shared_cores, false,                                                    \
      "Bind each rank to its own core, as with srun --cpu-bind=cores or mpirun --bind-to core.")   \
    X(unoverlapped_copies, gw_find_unoverlapped_copies, true,                                      \
      "Keep the data on the GPU, or copy from pinned memory on a second stream while kernels "     \
      "run.")                                                                                      \
    X(launch_bound, gw_find_launch_bound, true,                                                    \
      "Fuse the kernels or launch them as a graph, and do not work or synchronise in between.")    \
    X(small_messages, gw_find_small_messages, true,                                                \
      "Gather the data for each peer into one message, or use a collective.")                      \
    X(straggler, gw_find_stragglers, true,                                                         \
      "Give it less of that work; if it has no more than the others, suspect its hardware.")       \
    X(imbalance, gw_find_imbalance, true, "Share the work more evenly among the ranks.")

struct gw_finding {
    uint32_t rank;
    int64_t ns; /* of the job's wall time */
    const char *headline, *place, *evidence;
    struct gw_span worst;
};

struct gw_inquiry {
    struct gw_draft *draft;
    const struct gw_study *study;
    int64_t *explained; /* by rank: lateness that a finding has accounted for */
    const char *kind, *advice;
    json_t *rows;
};

/* Whether a cost is worth a finding. `once` is the largest part of it that may be an accident. */
bool gw_stands_out(const struct gw_inquiry *inquiry, int64_t ns, int64_t once);
void gw_add_finding(struct gw_inquiry *inquiry, const struct gw_finding *finding);

/* Ranks that lose time side by side cost the job only the worst of their losses. */
void gw_add_worst(struct gw_inquiry *inquiry, struct gw_finding *worst, size_t count);

#define X(name, finder, by_program, advice) void finder(struct gw_inquiry *inquiry);
GW_FINDINGS(X)
#undef X

/* The mean clock rate of a rank's kernels, and the median of the others'. 0 if unknown. */
double gw_kernel_hz(const struct gw_study *study, uint32_t rank);
double gw_usual_kernel_hz(const struct gw_study *study, uint32_t rank);

#endif
