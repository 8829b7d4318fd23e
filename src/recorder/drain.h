/* drain.h - moving records from the rings to the backlog while the program runs
 *
 * Nothing here may touch a file system that can stall. */
#ifndef GW_DRAIN_H
#define GW_DRAIN_H

#include "clock/exchange.h"
#include "counters/shared.h"
#include "host/sampler.h"
#include "recorder/rounds.h"

struct gw_drain_setup {
    struct gw_service *service;
    struct gw_exchanger *exchanger; /* may be NULL */
    struct gw_rounds *backlog;
    struct gw_schedule schedule;
    struct gw_shared *shared;   /* may be NULL */
    struct gw_sampler *sampler; /* likewise */
    bool checks;                /* the blocks go to a file as they are, and need checksums */
    bool may_idle;              /* once the job is not young, nobody misses a round for a while */
};

/* Starts its thread, which gives the last round once the program has ended. */
void gw_drain_start(const struct gw_drain_setup *setup);

#endif
