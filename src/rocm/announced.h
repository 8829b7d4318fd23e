/* announced.h - the transfers that HIP may come to do with the CPU, by their first addresses
 *
 * The user locks it, but for gw_announced_maybe(). Those of graphs are kept for good. Of the
 * others, which are done soon or never, at least the latest GW_ANNOUNCED_KEPT are, and all of the
 * latest call's. */
#ifndef GW_ROCM_ANNOUNCED_H
#define GW_ROCM_ANNOUNCED_H

#include "probe/gpu.h"

enum { GW_ANNOUNCED_KEPT = 1 << 15, GW_ANNOUNCED_FILTER_BITS = 20 };

/* The largest of the transfers in pieces that start at two addresses; zeros if each is one piece.
 */
struct gw_announced {
    uint64_t bytes, span;
};

/* False if memory has run out. */
bool gw_announced_add(const struct gw_announcement *announcement);

bool gw_announced_find(uint64_t to, uint64_t from, struct gw_announced *found);

/* Whether a transfer in pieces with just this size was announced. */
bool gw_announced_exactly(const struct gw_transfer *transfer);

extern _Atomic uint64_t gw_announced_filter[(1 << GW_ANNOUNCED_FILTER_BITS) / 64];

GW_INLINE uint32_t gw_announced_bit(uint64_t to)
{
    return gw_scatter(to) >> (64 - GW_ANNOUNCED_FILTER_BITS);
}

/* False if no transfer starts at this destination. */
GW_INLINE bool gw_announced_maybe(uint64_t to)
{
    uint32_t bit = gw_announced_bit(to);
    return atomic_load_explicit(&gw_announced_filter[bit / 64], memory_order_relaxed) >> bit % 64 &
           1;
}

#endif
