/* tail.h - a rank's last seconds, in summary mode: a journal in memory that forgets its past
 *
 * Packing costs more than all the adding up, so it waits until the seconds are wanted. */
#ifndef GW_TAIL_H
#define GW_TAIL_H

#include "journal/packer.h"
#include "totals/follower.h"

/* A key frame, and the blocks up to the next. */
struct gw_tail_segment {
    struct gw_moment moment;
    struct gw_block_writer state, blocks; /* the first is empty at the journal's start */
};

/* Starts zeroed but for the first two. */
struct gw_tail {
    struct gw_block_writer start; /* the journal's plain blocks */
    size_t most_bytes;            /* of records */
    struct gw_standing seen;
    struct gw_block_writer standing;
    bool is_given_up; /* since the standing blocks alone have become too many */
    GW_VEC(struct gw_tail_segment) segments;
};

void gw_tail_add(struct gw_tail *tail, const struct gw_block *block);

/* After each round. Once a rank is stuck, the seconds before that are the ones to keep. */
void gw_tail_end_round(struct gw_tail *tail, const struct gw_follower *follower);

/* A journal of version 2, without its header; empty if it was given up. */
gw_byte_list gw_tail_pack(const struct gw_tail *tail);

#endif
