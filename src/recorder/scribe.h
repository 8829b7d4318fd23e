/* scribe.h - handing the backlog to the store, as far as there is room
 *
 * While the program runs, all that may wait for a file system is done here. */
#ifndef GW_SCRIBE_H
#define GW_SCRIBE_H

#include "host/sampler.h"
#include "recorder/rounds.h"
#include "recorder/store.h"

struct gw_scribe_setup {
    struct gw_rounds *backlog;
    struct gw_store *store;
    struct gw_room *room;       /* NULL if there is no journal */
    struct gw_bytes command;    /* the program's */
    struct gw_sampler *sampler; /* may be NULL */
};

/* Returns when it has written the last round, with the program's wait status or -1. */
int gw_scribe_run(const struct gw_scribe_setup *setup);

#endif
