/* room.h - how much of the disk a rank's trace may take
 *
 * By default the job's journals, and all that will be made of them, get a tenth of the room that
 * was free. Half of that is shared out equally. The other half is in lots, which go to whoever
 * needs them first, so that one busy rank is not cut for the sake of idle ones. */
#ifndef GW_ROOM_H
#define GW_ROOM_H

#include "journal/journal.h"

#define GW_NO_MAX_SIZE UINT64_MAX

/* Events in a journal, and what will be made of them. */
struct gw_load {
    uint64_t bytes, footprint;
};

struct gw_room {
    const struct gw_block_writer *journal;
    const char *directory;
    uint64_t max_size;             /* the user's, which replaces the share */
    uint64_t file_limit;           /* what `ulimit -f` allows a journal */
    uint64_t free_at_start, ranks; /* that may write to this disk */
    uint64_t job_share, share;     /* the second is what this rank has so far */
    uint64_t lot_bytes, lots, next_lot;
    struct gw_load events;
    uint64_t free;      /* at the last look */
    uint64_t next_look; /* the journal's size at which to ask the file system again */
    int64_t next_look_ns;
    bool is_packed; /* nothing will be made of the journal */
};

/* `directory` is NULL if the ranks have one each. */
struct gw_room gw_room_start(const struct gw_block_writer *journal, uint64_t max_size,
                             const struct gw_identity *identity, const char *directory);

/* For summary mode, which has no journal: how much of its last seconds a rank may keep. */
uint64_t gw_room_for_tail(int fd, uint64_t max_size, const struct gw_identity *identity);

/* Whether even a trace of nothing would take far more than the share. */
bool gw_room_is_too_small(const struct gw_room *room);

/* `wanted`, or less where the journal must stay small: a round that does not fit is lost whole. The
 * second is for once the room is known. */
uint32_t gw_room_ring_bytes(uint32_t wanted, uint64_t max_size);
uint32_t gw_room_fit_ring(const struct gw_room *room, uint32_t wanted);

/* The bytes of the journal that samples should keep within. */
uint64_t gw_room_for_samples(const struct gw_room *room);

/* NULL if the journal may take these events and `other` bytes; else why not, with the remedy. */
const char *gw_room_take(struct gw_room *room, struct gw_load events, uint64_t other);

/* The size that the journal should go back to, since the disk is running out; or more than it has.
 */
uint64_t gw_room_bearable_size(struct gw_room *room);

/* Whether converting might take the last room from programs that are still running. */
bool gw_room_is_tight(const struct gw_room *room);

#endif
