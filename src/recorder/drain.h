/* drain.h - moving records from the rings to the journal while the program runs */
#ifndef GW_DRAIN_H
#define GW_DRAIN_H

#include "clock/exchange.h"
#include "counters/shared.h"
#include "counters/stacks.h"
#include "recorder/room.h"
#include "recorder/service.h"

struct gw_drain_setup {
    struct gw_service *service;
    struct gw_exchanger *exchanger; /* may be NULL */
    struct gw_block_writer *journal;
    struct gw_room *room;
    struct gw_bytes command; /* the program's */
    struct gw_schedule schedule;
    struct gw_shared *shared; /* may be NULL */
    struct gw_stacks *stacks; /* likewise */
};

/* Returns when the program has ended and its last record is written, with its wait status or -1. */
int gw_drain_run(const struct gw_drain_setup *setup);

#endif
