/* job_file.h - a report as one small file: docs/formats.md describes it */
#ifndef GW_JOB_FILE_H
#define GW_JOB_FILE_H

#include "analysis/document.h"
#include "util/error.h"

/* Puts it in place whole. It replaces only a job file. If the tables are too long for 16 MiB, they
 * lose their last rows, and the file says how many. */
bool gw_job_file_write(const struct gw_document *report, const char *path, struct gw_error *error);

/* A file that is cut or damaged gives what precedes that, with a note. With `head_only`, the long
 * tables are left unread. The cause of a failure names the file. */
struct gw_document *gw_job_file_read(const char *path, bool head_only, struct gw_error *error);

#endif
