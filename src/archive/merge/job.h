/* job.h - the merge's stages in their order, and what they give to the writers
 *
 * Each stage sees only the results of those above it. All may add names and notes. */
#ifndef GW_MERGE_JOB_H
#define GW_MERGE_JOB_H

#include "archive/merge/clocks.h"
#include "archive/merge/machine.h"
#include "archive/merge/outcome.h"

struct gw_job {
    const char *scratch;
    struct gw_intern *names;
    struct gw_notes notes;
    struct gw_regions *regions;
    struct gw_inputs inputs;
    struct gw_ranks ranks;
    struct gw_comms comms;
    struct gw_clocks clocks;
    struct gw_machine machine;
    struct gw_job_outcome outcome;
};

/* `scratch` is a folder for its shelf. That and `error`, which gets the failures of the next two
 * functions, must outlive the job. */
struct gw_job *gw_job_create(const char *scratch, struct gw_error *error);

/* Takes the part. Parts come by rising launcher rank. */
void gw_job_add(struct gw_job *job, struct gw_part *part, const char *folder);

/* Follows the last part, of at least one. It holds so many ends of messages in memory at a time. */
bool gw_job_build(struct gw_job *job, size_t held_ends, struct gw_error *error);
void gw_job_destroy(struct gw_job *job);

static inline const struct gw_identity *gw_job_identity(const struct gw_job *job)
{
    return &job->inputs.all.at->part.head.identity;
}

static inline const char *gw_job_text(const struct gw_job *job, uint32_t name)
{
    return gw_interned(job->names, name);
}

#endif
