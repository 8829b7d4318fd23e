/* inputs.h - finding a launch's journals, and loading or making their parts */
#ifndef GW_INPUTS_H
#define GW_INPUTS_H

#include "archive/merge/job.h"

struct gw_source {
    const char *directory;
    int32_t rank;
};
typedef GW_VEC(struct gw_source) gw_sources;

/* By rising rank. Ends the process if two directories have the same rank. */
gw_sources gw_sources_list(char **directories);

/* The first readable journal's identity; ends the process if there is none, or they differ. */
struct gw_identity gw_sources_identity(const gw_sources *sources, bool *several_clocks);

/* Fills the job's inputs. Journals with no current part are converted in `scratch`, on all cores.
 * Returns true if every journal was closed and undamaged. */
bool gw_sources_load(const gw_sources *sources, const char *scratch, bool with_links,
                     struct gw_job *job);

#endif
