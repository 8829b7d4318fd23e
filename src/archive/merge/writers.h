/* writers.h - the results, from a job that has been built. Writers change nothing but its names.
 *
 * Neither OTF2 nor HDF5 is safe to use after a failed write, so its handles then stay open. */
#ifndef GW_MERGE_WRITERS_H
#define GW_MERGE_WRITERS_H

#include <otf2/otf2.h>

#include "archive/merge/job.h"

/* The caller owns the result, which is NULL after a failure. */
char *gw_summarise(const struct gw_job *job, struct gw_error *error);

/* Writes NAME.otf2, NAME.def and NAME/ in `folder`. */
bool gw_write_otf2(const struct gw_job *job, const char *folder, const char *name,
                   const char *description, struct gw_error *error);
bool gw_write_hdf5(const struct gw_job *job, const char *path, struct gw_error *error);

/* ---- Their halves ---- */

/* With no writer, this only adds the strings that it needs to the names. */
void gw_write_otf2_definitions(const struct gw_job *job, OTF2_GlobalDefWriter *writer,
                               struct gw_error *error);

/* Gives the receives whose size MPI has not reported that of their sends, in a finished archive. */
void gw_write_otf2_sizes(const struct gw_job *job, const char *anchor, struct gw_error *error);

/* `file` is HDF5's id. */
void gw_write_hdf5_counters(const struct gw_job *job, int64_t file, struct gw_error *error);

#endif
