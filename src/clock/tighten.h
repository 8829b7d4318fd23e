/* tighten.h - correcting the domains' clocks until no data arrives before it was sent */
#ifndef GW_TIGHTEN_H
#define GW_TIGHTEN_H

#include <stdbool.h>

#include "clock/fit.h"
#include "util/ticks.h"

struct gw_instant {
    int64_t time; /* global */
    uint32_t domain;
};

/* Each of `givers` instants, from `first` on, happened before each of the `takers` that follow. */
struct gw_precedence {
    size_t first;
    uint32_t givers, takers;
};

struct gw_causality {
    GW_VEC(struct gw_instant) instants;
    GW_VEC(struct gw_precedence) rules;
};

/* How much later than it must a rule's first taker comes, once `maps` are applied; negative if the
 * rule is broken. Those that gw_tighten() has kept are not. */
int64_t gw_precedence_slack(const struct gw_causality *causality, const struct gw_precedence *rule,
                            const gw_fit *maps);

/* Gives each domain a map from global time to corrected global time; an empty one changes nothing.
 * The reference domain's stays empty. Returns how many rules are broken: if any, no plausible
 * clocks keep them all, and all maps are empty. */
size_t gw_tighten(const struct gw_causality *causality, size_t domains, uint32_t reference,
                  gw_fit *maps);

#endif
