/* scribe.h - writing the backlog to the journal, as far as there is room
 *
 * While the program runs, all that may wait for a file system is done here. */
#ifndef GW_SCRIBE_H
#define GW_SCRIBE_H

#include "host/sampler.h"
#include "recorder/rounds.h"

struct gw_scribe_setup {
    struct gw_rounds *backlog;
    struct gw_block_writer *journal;
    struct gw_room *room;
    struct gw_bytes command;    /* the program's */
    struct gw_sampler *sampler; /* may be NULL */
};

/* Returns when it has written the last round, with the program's wait status or -1. */
int gw_scribe_run(const struct gw_scribe_setup *setup);

#endif
