/* results.h - all that follows a job's last journal: the archive, then what is made from it */
#ifndef GW_RESULTS_H
#define GW_RESULTS_H

#include "archive/merge.h"
#include "options/options.h"

void gw_results_make(const struct gw_merge *merge, const struct gw_options *options);

/* For the commands that read a trace: an output directory that has only journals gets an archive.
 */
void gw_results_merge_if_due(const char *operand);

#endif
