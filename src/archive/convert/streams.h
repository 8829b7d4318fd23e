/* streams.h - GPU operations as events, on a location for each stream
 *
 * Operations of one stream that truly overlap get further locations, its lanes. */
#ifndef GW_STREAMS_H
#define GW_STREAMS_H

#include "archive/convert/stage.h"

/* The `track` for an operation's row, whose device is the part's. */
uint64_t gw_streams_track(const struct gw_rec_gpu *gpu);

/* Writes the rows of `operations`, adds them to the part's, and destroys that spool. */
void gw_streams_write(const struct gw_stage_setup *in, struct gw_spool *operations,
                      const struct gw_thread_numbers *threads);

#endif
