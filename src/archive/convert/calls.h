/* calls.h - a thread's calls, pushes and marks, as regions that nest */
#ifndef GW_CALLS_H
#define GW_CALLS_H

#include "archive/convert/stage.h"

/* Unlike other stages, there is one for each thread. */
struct gw_calls *gw_calls_create(const struct gw_stage_setup *setup, struct gw_writer *writer);

/* Returns how many polls and visits it has met that had no records of their own. */
uint64_t gw_calls_destroy(struct gw_calls *c);

/* An Enter waits for the records that add to it, and a failed poll's Leave for those that are
 * folded into it. This writes them, unless `next` is such a record. It must come before each of the
 * thread's records, whichever stage takes that, and with NULL after the last. */
void gw_calls_catch_up(struct gw_calls *c, const struct gw_taken *next);

void gw_calls_enter(struct gw_calls *c, const struct gw_taken *taken);
void gw_calls_correlate(struct gw_calls *c, const struct gw_taken *taken);
void gw_calls_await(struct gw_calls *c, const struct gw_taken *taken);
void gw_calls_leave(struct gw_calls *c, const struct gw_taken *taken);
void gw_calls_jump(struct gw_calls *c, const struct gw_taken *taken);
void gw_calls_miss(struct gw_calls *c, const struct gw_taken *taken);
void gw_calls_fold(struct gw_calls *c, const struct gw_taken *taken);
void gw_calls_tally(struct gw_calls *c, const struct gw_taken *taken);
void gw_calls_push(struct gw_calls *c, const struct gw_taken *taken);
void gw_calls_pop(struct gw_calls *c, const struct gw_taken *taken);
void gw_calls_mark(struct gw_calls *c, const struct gw_taken *taken);

bool gw_calls_is_in_call(const struct gw_calls *c);

/* There must be an open region. */
struct gw_site gw_calls_innermost(const struct gw_calls *c);

/* For the Leave of the call that the program made. The device is the part's. */
void gw_calls_add_memory(struct gw_calls *c, struct gw_rec_memory memory);

/* Notes the open markers. If the process ends here, lists the call that the thread is in. */
void gw_calls_report_open(struct gw_calls *c, bool process_ends, bool is_master);

/* Leaves all open regions, as unfinished. */
void gw_calls_abandon(struct gw_calls *c, int64_t time);

#endif
