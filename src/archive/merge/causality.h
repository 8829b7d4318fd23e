/* causality.h - what a job's messages and collectives say about the order of its clocks' times */
#ifndef GW_MERGE_CAUSALITY_H
#define GW_MERGE_CAUSALITY_H

#include "archive/merge/comms.h"
#include "clock/sync.h"
#include "clock/tighten.h"
#include "util/sorter.h"

struct gw_meetings;

/* `clocks` and `domains`, which count from 0, go by input. All must outlive the result. */
struct gw_meetings *gw_meetings_gather(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                                       const struct gw_comms *comms,
                                       const struct gw_clock_log *clocks, const uint32_t *domains,
                                       struct gw_sorter_room room);
void gw_meetings_destroy(struct gw_meetings *meetings);

/* Returns how many rules the meetings break once the domains' `maps` are applied. Adds to `kept`
 * the tightest of every few rules: all, or as many as take a small part of the room. */
uint64_t gw_meetings_sift(struct gw_meetings *meetings, const gw_fit *maps,
                          struct gw_causality *kept);

#endif
