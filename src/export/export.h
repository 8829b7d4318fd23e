/* export.h - other formats, made from an archive */
#ifndef GW_EXPORT_H
#define GW_EXPORT_H

#include "options/options.h"

/* Whether the options ask for more than the archive and the HDF5 file. */
bool gw_export_is_wanted(const struct gw_options *options);

/* Writes what --output-format, --stats and the summary options ask for, beside the archive, and
 * names the files on stderr. Ends the process on failure. */
void gw_export_results(const struct gw_options *options, const char *anchor, bool in_job);

/* For `gpuwrap export` and `gpuwrap view`, whose operand is the trace. They list the files on
 * stdout. */
void gw_export_formats(const struct gw_options *options);
void gw_export_page(const struct gw_options *options);

#endif
