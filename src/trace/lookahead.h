/* lookahead.h - how a request that stays open for long is going to end
 *
 * Ends pair in the order of their posting, so whatever is posted after an open request must wait
 * for it. A reader that would have to hold too much asks here instead. The first question starts a
 * second reading of the locations, which runs ahead only as far as it must. */
#ifndef GW_LOOKAHEAD_H
#define GW_LOOKAHEAD_H

#include "trace/interleave.h"
#include "trace/requests.h"

/* Zeroed for a request that never ends. */
struct gw_outcome {
    struct gw_end end;
    uint32_t location; /* this and the next are of the event that ends it */
    uint64_t bytes;
    bool cancelled;
};

/* Whether so many waiting items are too many. Many open requests make for long waits anyway. */
static inline bool gw_lookahead_is_due(const struct gw_requests *requests, size_t waiting,
                                       size_t limit)
{
    return waiting > limit + 8 * requests->open.count;
}

struct gw_lookahead;

/* For the open request with that `order`, among those of all the events of `reader` that are on no
 * stream. `*ahead` starts as NULL. Returns false if it ends soon enough to wait for it. */
bool gw_lookahead_find(struct gw_lookahead **ahead, struct gw_interleave *reader, uint32_t order,
                       struct gw_outcome *outcome);
void gw_lookahead_free(struct gw_lookahead *ahead); /* accepts NULL */

#endif
