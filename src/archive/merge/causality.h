/* causality.h - what a job's messages and collectives say about the order of its clocks' times */
#ifndef GW_MERGE_CAUSALITY_H
#define GW_MERGE_CAUSALITY_H

#include "archive/merge/comms.h"
#include "clock/sync.h"
#include "clock/tighten.h"

/* `clocks` and `domains`, which count from 0, go by input. With a `stride` above 1, only one in so
 * many meetings is taken. The caller frees both arrays of the result, even after a failure. */
struct gw_causality gw_causality_gather(const struct gw_inputs *inputs,
                                        const struct gw_ranks *ranks, const struct gw_comms *comms,
                                        const struct gw_clock_log *clocks, const uint32_t *domains,
                                        uint64_t stride, struct gw_error *error);

#endif
