/* recorder.h - the process that records one rank */
#ifndef GW_RECORDER_H
#define GW_RECORDER_H

#include "archive/merge.h"
#include "options/options.h"

/* Merges, and makes all that follows from the archive. The job's last recorder calls it. */
typedef void gw_results_maker(const struct gw_merge *merge, const struct gw_options *options);

/* `arguments` are the wrapper's own. Returns the exit status. */
int gw_recorder_run(char **arguments, gw_results_maker *make_results);

#endif
