/* outcome.h - how a job ended, and whether its trace is whole: the one answer that all results give
 */
#ifndef GW_MERGE_OUTCOME_H
#define GW_MERGE_OUTCOME_H

#include "archive/merge/ranks.h"

struct gw_job_outcome {
    bool failed;     /* a program ended by a signal, or with a status other than 0 */
    bool cut_off;    /* a process did not end by itself */
    bool ends_early; /* that, or its recording stopped first: the job would have looked longer */
    bool complete;   /* none of the last two, no loss, and no rank is missing but by --ranks */
};

/* Follows all other notes, and adds those that take the whole job to tell. */
struct gw_job_outcome gw_outcome_judge(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                                       struct gw_notes *notes);

#endif
