/* inputs.h - finding a launch's journals, and loading or making their parts */
#ifndef GW_INPUTS_H
#define GW_INPUTS_H

#include "archive/merge/job.h"

struct gw_rank_journal {
    const char *directory;
    int32_t rank;
};
typedef GW_VEC(struct gw_rank_journal) gw_rank_journals;

/* By rising rank. Ends the process if two directories have the same rank. */
gw_rank_journals gw_rank_journals_list(char **directories);

/* Returns NULL, or why the journal can't be read. */
const char *gw_rank_journal_identity(const struct gw_rank_journal *source,
                                     struct gw_identity *identity);

/* Converts into `folder`, on one core, those journals that have no current part beside them. */
void gw_rank_journals_convert(const gw_rank_journals *sources, const char *folder, bool with_links);

struct gw_inputs {
    const gw_rank_journals *sources;
    struct gw_input *at; /* by source; with no `folder` while it has no current part */
    struct gw_identity identity;
    bool several_clocks;
};

/* Loads the parts that are current: those beside the journals, or else in `shared` if that is not
 * NULL. Ends the process if no journal is readable, or they are of different launches. */
struct gw_inputs gw_inputs_survey(const gw_rank_journals *sources, const char *shared);

/* Converts the other journals into `folder`, on all cores. */
void gw_inputs_convert(struct gw_inputs *inputs, const char *folder);

/* Hands all to the job, with what was converted into `folder`, and frees `inputs`. Returns true if
 * every journal was closed and undamaged. */
bool gw_inputs_hand_over(struct gw_inputs *inputs, const char *folder, struct gw_job *job);

#endif
