/* files.h - each rank's totals for each file: MPI-IO's from its records, the rest from the journal
 *
 * Unlike other stages, there is one for the whole journal. */
#ifndef GW_CONVERT_FILES_H
#define GW_CONVERT_FILES_H

#include "archive/convert/processes.h"
#include "archive/convert/stage.h"

struct gw_files *gw_files_create(struct gw_builder *builder, const struct gw_local_clock *clock);

/* Comes before a process's records. */
void gw_files_next_process(struct gw_files *f, const struct gw_stage_setup *setup);

/* Writes the record's event, and counts it. */
void gw_files_take(struct gw_files *f, struct gw_taken *taken);

/* Adds what the journal has of POSIX and stdio, and puts all in the part. Frees the stage. */
void gw_files_finish(struct gw_files *f, struct gw_journal *journal,
                     const struct gw_process_list *list);

#endif
