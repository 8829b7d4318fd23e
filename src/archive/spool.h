/* spool.h - sorting rows by location and time, in bounded memory */
#ifndef GW_SPOOL_H
#define GW_SPOOL_H

#include "archive/part.h"

/* Zeroed but for `path` and `run_rows`, it is empty. */
struct gw_spool {
    const char *path; /* a scratch file, made only if the rows exceed one run */
    size_t run_rows;  /* how many are sorted in memory at a time */
    GW_VEC(struct gw_row) rows;
    size_t spilled;
    int fd;
};

void gw_spool_add(struct gw_spool *spool, const struct gw_row *row);

/* Gives the rows by kind, track and start, a longer one first, and leaves the spool empty. */
typedef void gw_row_sink(void *context, struct gw_row *row);
void gw_spool_drain(struct gw_spool *spool, gw_row_sink *sink, void *context);

#endif
