/* spool.h - sorting rows in bounded memory */
#ifndef GW_SPOOL_H
#define GW_SPOOL_H

#include "archive/part.h"

struct gw_spool;

/* Sorts `run_rows` in memory at a time. Only for more does it make a scratch file at `path`. */
struct gw_spool *gw_spool_create(const char *path, size_t run_rows, struct gw_error *error);
void gw_spool_add(struct gw_spool *spool, const struct gw_row *row);

/* Ends the adding. Gives the rows by kind, track and start, a longer one first, and then NULL. The
 * caller may change a row, which lasts until the next call. */
struct gw_row *gw_spool_next(struct gw_spool *spool);

/* Rows of a file that are in order, by their numbers in it. */
struct gw_row_run {
    uint64_t first, end;
};

/* A spool that gives the rows of runs that exist already, by their start alone. */
struct gw_spool *gw_spool_of_runs(int fd, const struct gw_row_run *runs, size_t count,
                                  struct gw_error *error);

void gw_spool_destroy(struct gw_spool *spool);

#endif
