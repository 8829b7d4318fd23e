/* exchange.h - comparing this domain's clock with its parent's, all through the run */
#ifndef GW_EXCHANGE_H
#define GW_EXCHANGE_H

#include "clock/source.h"

struct gw_exchanger;

/* Starts a thread that works until the process ends. `folder` is the tree's; `interface` may be
 * NULL. No port is opened unless the job has a second domain. */
struct gw_exchanger *gw_exchanger_start(const char *folder, enum gw_clock_source source,
                                        uint64_t domain, const char *interface);

/* Takes the oldest result; false if there is none. */
bool gw_exchanger_take(struct gw_exchanger *exchanger, struct gw_exchange *exchange);

/* Whether the job is known to have another clock domain. */
bool gw_exchanger_has_company(const struct gw_exchanger *exchanger);

/* Asks for one more comparison now, and gives it a moment. */
void gw_exchanger_hurry(struct gw_exchanger *exchanger);

#endif
