/* order.h - a ring's records in the order of their times
 *
 * A START record is written when its call has succeeded but carries the call's start, so in the
 * ring it follows the calls that were nested in that call. Here it comes before them. */
#ifndef GW_ORDER_H
#define GW_ORDER_H

#include "journal/reader.h"

/* Zeroed but for `cursor`, it is at the start. */
struct gw_ordered {
    struct gw_cursor cursor;
    bool ended, in_call;
    uint64_t start; /* of the open call */
    GW_VEC(struct gw_held) held;
    size_t next_held;
};

bool gw_ordered_next(struct gw_ordered *ordered, struct gw_record *record);
void gw_ordered_free(struct gw_ordered *ordered);

#endif
