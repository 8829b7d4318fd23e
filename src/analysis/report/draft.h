/* draft.h - what the parts of a report are written from */
#ifndef GW_DRAFT_H
#define GW_DRAFT_H

#include "analysis/report.h"
#include "util/figure.h"
#include "util/text.h"
#include "util/ticks.h"

/* A rank's time, with its waiting told apart. */
struct gw_rank_time {
    int64_t states[GW_STATE_COUNT];
    int64_t useful;       /* between MPI_Init and MPI_Finalize */
    int64_t on_path;      /* of the critical path */
    int64_t work_on_path; /* the same, without MPI */
};

/* A report, with the study that its rows come from. */
struct gw_draft {
    struct gw_document document; /* must be first */
    struct gw_study *study;
    const struct gw_trace *trace;
    int64_t wall; /* of the window, less what a mean rank has not recorded of it */
    bool has_calls;
    struct gw_trace_program focus; /* the ranks in question: all, or one program's */
    uint32_t *chosen_of;           /* how many, by program */
    struct gw_rank_time *times;
    GW_VEC(char *) texts;
};

#define GW_EACH_IN_FOCUS(rank, draft)                                                              \
    for (uint32_t rank = (draft)->focus.first; rank < (draft)->focus.end; rank++)
#define GW_EACH_CHOSEN(rank, draft)                                                                \
    GW_EACH_IN_FOCUS (rank, draft)                                                                 \
        if ((draft)->study->chosen[rank])

static inline double gw_seconds(double ns)
{
    return ns / GW_NS_PER_S;
}

static inline double gw_share(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static inline int32_t gw_rank_number(const struct gw_draft *d, uint32_t rank)
{
    return d->trace->ranks.at[rank].rank;
}

static inline const struct gw_trace_program *gw_program_of(const struct gw_draft *d, uint32_t rank)
{
    return &d->trace->programs.at[d->trace->ranks.at[rank].program];
}

/* The number that a rank has in its own program. */
static inline int32_t gw_own_number(const struct gw_draft *d, uint32_t rank)
{
    uint32_t first = gw_program_of(d, rank)->first;
    return gw_rank_number(d, rank) - (first ? gw_rank_number(d, first) : 0);
}

/* How many ranks of its program are chosen. */
static inline uint32_t gw_chosen_beside(const struct gw_draft *d, uint32_t rank)
{
    return d->chosen_of[d->trace->ranks.at[rank].program];
}

static inline const struct gw_entry *gw_entry_of(const struct gw_draft *d, uint32_t rank,
                                                 uint32_t entry)
{
    return &d->study->tallies[rank].entries.at[entry];
}

static inline int64_t gw_on_path(const struct gw_draft *d, uint32_t rank, uint32_t activity)
{
    const struct gw_verdict *verdict = &d->study->verdicts[rank];
    return activity < verdict->on_path.count ? verdict->on_path.at[activity] : 0;
}

/* ---- words.c. Each result lasts until gw_forget_words(). ---- */

void gw_forget_words(struct gw_draft *d);
const char *gw_say(struct gw_draft *d, const char *format, ...) GW_PRINTF(2);

/* "MPI_Send at cg.c:212", "kernel flux", "copy host_to_device" */
const char *gw_say_entry(struct gw_draft *d, const struct gw_entry *entry);

/* "the code before MPI_Send at cg.c:212" */
const char *gw_say_activity(struct gw_draft *d, const struct gw_entry *entry, bool before);

/* "Rank 37 (node05, GPU 5)", or "Rank 1 of program 2 (node05)" */
const char *gw_say_rank(struct gw_draft *d, uint32_t rank);

/* "ranks 0-3,17", from rising indices. */
const char *gw_say_ranks(struct gw_draft *d, const uint32_t *ranks, size_t count);

/* The device that has most of the rank's events, or GW_NONE. */
uint32_t gw_device_of(const struct gw_draft *d, uint32_t rank);

/* ---- excess.c: how a rank differs from the others ---- */

/* A value of each recorded rank, ready to give the median of all but one. */
typedef GW_VEC(int64_t) gw_values;
void gw_values_sort(gw_values *values);
int64_t gw_median_without(const gw_values *sorted, int64_t own);

struct gw_excess {
    uint32_t entry;
    bool before;
    int64_t own, median;
    bool same_size; /* its kernels have as many work-items as the median rank's */
};
typedef GW_VEC(struct gw_excess) gw_excesses;

/* The work that takes the rank longer than its program's median rank, likeliest cause of waits
 * first. The caller frees `at`. */
gw_excesses gw_excess_work(const struct gw_draft *d, uint32_t rank);

/* Whether time in an activity is the program's own work, and no communication. */
bool gw_is_work(const struct gw_draft *d, const struct gw_entry *entry, bool before);

/* The rank's entry at which others waited for it longest. */
uint32_t gw_latest_entry(const struct gw_draft *d, uint32_t rank);

/* ---- The sections. Each adds its keys to the report. ---- */

void gw_write_profile(struct gw_draft *d);
void gw_write_functions(struct gw_draft *d);
void gw_write_counters(struct gw_draft *d, json_t *report);
void gw_write_files(struct gw_draft *d);
void gw_write_traffic(struct gw_draft *d, json_t *report);
void gw_write_waits(struct gw_draft *d, json_t *report);
void gw_write_findings(struct gw_draft *d, json_t *report);

#endif
