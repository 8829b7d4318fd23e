/* room.c - how much of the disk a rank's trace may take */
#include "recorder/room.h"

#include <sys/resource.h>

#include "archive/footprint.h"
#include "journal/folder.h"
#include "record/ring.h"
#include "util/disk.h"

enum {
    SHARE_DIVISOR = 10,
    SAMPLES_DIVISOR = 4,
    LEAST_SHARE = 128 << 10,
    ASSUMED_RANKS = 256, /* where the launcher does not tell */
    LEAST_LOTS = 64,
    MOST_TRIES = 64,
    FILE_GROWTH = 3, /* no file of the results is larger than this many times its journal */
    ROUNDS = 8,      /* that a journal should have room for */
    /* A large job must not keep a file server busy with questions. */
    LOOK_MS = 100,
    RANKS_PER_LOOK = 16,
    LONGEST_LOOK_MS = 10000,
};

static uint64_t file_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    return limit.rlim_cur / FILE_GROWTH;
}

static bool is_shared_out(const struct gw_room *room)
{
    return room->max_size == GW_NO_MAX_SIZE && room->free_at_start != UINT64_MAX;
}

static uint64_t fixed_footprint(uint64_t ranks)
{
    return GW_JOB_FOOTPRINT + ranks * GW_RANK_FOOTPRINT;
}

struct gw_room gw_room_start(const struct gw_block_writer *journal, uint64_t max_size,
                             const struct gw_identity *identity, const char *directory)
{
    struct gw_room room = {journal,
                           directory,
                           max_size,
                           file_limit(),
                           gw_disk_free(journal->fd),
                           .ranks = GW_MAX(identity->expected, 1)};
    room.free = room.free_at_start;
    /* A node's own disk serves only that node's ranks, though launchers don't all tell how many. */
    uint64_t most_on_node = GW_MAX(identity->node_cpus, ASSUMED_RANKS);
    if (room.ranks > most_on_node && gw_disk_is_local(journal->fd))
        room.ranks = most_on_node;
    uint64_t sharers = identity->expected ? room.ranks : ASSUMED_RANKS;
    room.job_share = room.free_at_start / SHARE_DIVISOR;
    room.job_share -= GW_MIN(room.job_share, fixed_footprint(room.ranks));
    room.share = room.job_share / sharers;
    if (directory && sharers > 1) {
        room.share /= 2;
        room.lots = GW_MAX(2 * sharers, LEAST_LOTS);
        room.lot_bytes = room.job_share / 2 / room.lots;
        room.next_lot = identity->rank * (room.lots / sharers);
    }
    if (identity->expected)
        room.share = GW_MAX(room.share, LEAST_SHARE);
    return room;
}

uint64_t gw_room_for_tail(int fd, uint64_t max_size, const struct gw_identity *identity)
{
    uint64_t share = gw_disk_free(fd) / SHARE_DIVISOR /
                     (identity->expected ? identity->expected : ASSUMED_RANKS);
    return GW_MIN(max_size == GW_NO_MAX_SIZE ? share : max_size, file_limit());
}

bool gw_room_is_too_small(const struct gw_room *room)
{
    return is_shared_out(room) && fixed_footprint(room->ranks) + room->ranks * LEAST_SHARE >
                                      2 * room->free_at_start / SHARE_DIVISOR;
}

static uint32_t ring_for(uint32_t wanted, uint64_t journal_bytes)
{
    while (wanted > journal_bytes / ROUNDS && wanted > GW_RING_MIN_BYTES)
        wanted /= 2;
    return wanted;
}

uint32_t gw_room_ring_bytes(uint32_t wanted, uint64_t max_size)
{
    return ring_for(wanted, GW_MIN(max_size, file_limit()));
}

uint32_t gw_room_fit_ring(const struct gw_room *room, uint32_t wanted)
{
    return is_shared_out(room) ? ring_for(wanted, room->job_share / room->ranks / FILE_GROWTH)
                               : wanted;
}

uint64_t gw_room_for_samples(const struct gw_room *room)
{
    uint64_t bytes = is_shared_out(room) ? room->share / (1 + GW_OTHER_GROWTH) : room->max_size;
    return GW_MIN(bytes, room->file_limit) / SAMPLES_DIVISOR;
}

static bool win_lot(struct gw_room *room)
{
    for (uint64_t tries = 0; tries < GW_MIN(room->lots, MOST_TRIES); tries++)
        if (gw_folder_take_lot(room->directory, room->next_lot++ % room->lots)) {
            room->share += room->lot_bytes;
            return true;
        }
    return false;
}

/* What will be made of a journal of that size. */
static uint64_t made_of(const struct gw_room *room, uint64_t size)
{
    return room->is_packed ? 0
                           : room->events.footprint +
                                 GW_OTHER_GROWTH * (size - GW_MIN(size, room->events.bytes));
}

/* All journals together are no more than the disk has lost, and are taken to be no more than if
 * every rank had written as much as this one. */
static uint64_t all_journals(const struct gw_room *room)
{
    uint64_t own = room->journal->bytes;
    uint64_t lost = room->free_at_start - GW_MIN(room->free, room->free_at_start);
    uint64_t all = GW_MIN(lost, own * room->ranks);
    if (is_shared_out(room))
        all = GW_MIN(all, room->job_share / FILE_GROWTH);
    return GW_MAX(all, own);
}

/* For `bytes` more in this journal, and for the results of all. */
static uint64_t still_needed(const struct gw_room *room, uint64_t bytes)
{
    uint64_t size = room->journal->bytes + bytes;
    double growth = (double)made_of(room, size) / GW_MAX(size, 1);
    return bytes + growth * (all_journals(room) + bytes) + fixed_footprint(room->ranks);
}

/* Returns false if the last look is recent enough for a journal of that size. */
static bool look(struct gw_room *room, uint64_t size)
{
    int64_t now = gw_clock_ns(CLOCK_MONOTONIC);
    if (size < room->next_look && now < room->next_look_ns)
        return false;
    room->free = gw_disk_free(room->journal->fd);
    uint64_t pause = GW_MIN(LOOK_MS * (1 + room->ranks / RANKS_PER_LOOK), LONGEST_LOOK_MS);
    room->next_look_ns = now + (pause - LOOK_MS / 2) * GW_NS_PER_MS;
    return true;
}

static const char *check_disk(struct gw_room *room, uint64_t bytes)
{
    uint64_t size = room->journal->bytes + bytes;
    if (!look(room, size))
        return NULL;
    /* Unless the user has asked for more, as much again is left to the program. */
    uint64_t needed = still_needed(room, bytes) * (1 + is_shared_out(room));
    if (room->free < needed)
        return "the disk was nearly full; choose a larger one with -d";
    uint64_t step = (room->free - needed) / (8 * (GW_OTHER_GROWTH + 1) * room->ranks);
    room->next_look = size + GW_MIN(step, 64 << 20);
    return NULL;
}

const char *gw_room_take(struct gw_room *room, struct gw_load events, uint64_t other)
{
    uint64_t bytes = events.bytes + other, size = room->journal->bytes + bytes;
    if (size > room->max_size)
        return "--max-size was reached";
    if (size > room->file_limit)
        return "the file size limit was near; raise ulimit -f";
    room->events.bytes += events.bytes;
    room->events.footprint += events.footprint;
    while (is_shared_out(room) && size + made_of(room, size) > room->share)
        if (!win_lot(room))
            return "the trace had its share of the disk, 10% of the room that was free; raise that "
                   "with --max-size, or choose a larger disk with -d";
    return check_disk(room, bytes);
}

uint64_t gw_room_bearable_size(struct gw_room *room)
{
    if (!is_shared_out(room))
        return UINT64_MAX;
    room->next_look = UINT64_MAX;
    if (!look(room, 0) || room->free >= all_journals(room))
        return UINT64_MAX;
    /* Such that what is given back has room for the results of what is left. */
    uint64_t all = all_journals(room);
    return (double)room->journal->bytes * (room->free + all) / all / (2 * (GW_OTHER_GROWTH + 1));
}

bool gw_room_is_tight(const struct gw_room *room)
{
    return is_shared_out(room) && room->free < 2 * still_needed(room, 0);
}
