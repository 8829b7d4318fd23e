/* board.h - posting operations in flight, so that they are known if the process dies
 *
 *     struct gw_board_slot *slot = gw_board_take();
 *     slot->operation = gw_operation(origin);        and whatever else is known
 *     gw_board_post(slot);
 *     ...                                            it ends
 *     gw_operation_write(&slot->operation);          or another record with the same `ticket`
 *     gw_board_give_back(slot);
 *
 * None of this changes errno. A forked child must not touch its parent's slots. */
#ifndef GW_GPU_BOARD_H
#define GW_GPU_BOARD_H

#include "probe/probe.h"
#include "record/board.h"

/* NULL if memory has run out. */
struct gw_board_slot *gw_board_take(void);
void gw_board_give_back(struct gw_board_slot *slot);

/* Gives the slot's operation its ticket, and shows it to the recorder. */
void gw_board_post(struct gw_board_slot *slot);

/* For a slot that its user keeps, once the operation's record has been written. */
static inline void gw_board_clear(struct gw_board_slot *slot)
{
    atomic_store_explicit(&slot->posted, 0, memory_order_release);
}

#endif
