/* totals.h - the results of the summary and journal modes: folding the totals, and reading them */
#ifndef GW_CLI_TOTALS_H
#define GW_CLI_TOTALS_H

#include "analysis/document.h"
#include "archive/merge.h"
#include "options/options.h"

/* Writes the job file, tells of it, and removes what is then of no more use. */
void gw_totals_publish(const struct gw_merge *request, const struct gw_options *options);

/* The report of a job file, or of a directory's totals as they now are. */
struct gw_document *gw_totals_open(const char *operand, bool head_only, struct gw_error *error);

#endif
