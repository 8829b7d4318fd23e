/* room.h - how large a journal may grow and still leave room for its archive */
#ifndef GW_ROOM_H
#define GW_ROOM_H

#include "journal/journal.h"

struct gw_room {
    uint64_t max_size;   /* the user's */
    uint64_t file_limit; /* what `ulimit -f` allows a journal */
    uint64_t free_at_start, ranks;
    uint64_t next_look; /* the journal's size at which to ask the file system again */
};

/* `wanted`, or less where the journal must stay small: a round that does not fit is lost whole. */
uint32_t gw_room_ring_bytes(uint32_t wanted, uint64_t max_size);

struct gw_room gw_room_start(const struct gw_block_writer *journal, uint64_t max_size,
                             int32_t ranks);

/* NULL if the journal may take `bytes` more; else why not, with the remedy. */
const char *gw_room_obstacle(struct gw_room *room, const struct gw_block_writer *journal,
                             uint64_t bytes);

#endif
