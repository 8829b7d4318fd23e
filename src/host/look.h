/* look.h - one round's look at a thread: what the kernel has counted since, and what it does now */
#ifndef GW_HOST_LOOK_H
#define GW_HOST_LOOK_H

#include "host/family.h"

/* A longer gap between two looks may be one in which the recorder was stopped. */
#define GW_ABSENCE_NS (50 * GW_NS_PER_MS)

/* Brings its ledger and totals up to date, or finds that it has ended. After the last look it
 * counts as ended in any case. */
void gw_look(struct gw_family *family, struct gw_kin_thread *thread, bool is_last);

#endif
