/* ranges.h - markers with a start and a stop, which may cross each other and their threads
 *
 * A location's regions must nest, so ranges get lanes: as many locations as that takes. */
#ifndef GW_RANGES_H
#define GW_RANGES_H

#include "archive/convert/stage.h"

struct gw_ranges *gw_ranges_create(const struct gw_stage_setup *setup);
void gw_ranges_start(struct gw_ranges *r, const struct gw_taken *taken);
void gw_ranges_stop(struct gw_ranges *r, const struct gw_taken *taken);
void gw_ranges_finish(struct gw_ranges *r);

#endif
