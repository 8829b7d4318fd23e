/* room.c - how large a journal may grow and still leave room for its archive */
#include "recorder/room.h"

#include <sys/resource.h>
#include <sys/statvfs.h>

#include "journal/ring.h"

enum {
    GROWTH = 3,             /* results take up to this many times their journal */
    SPARE_BYTES = 512 << 10 /* for definitions, the HDF5 file's structure and the summary */
};

static uint64_t free_bytes(const struct gw_block_writer *journal)
{
    struct statvfs disk;
    bool known = !fstatvfs(journal->fd, &disk) && disk.f_blocks;
    return known ? (uint64_t)disk.f_bavail * disk.f_frsize : UINT64_MAX;
}

static uint64_t file_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    return limit.rlim_cur / GROWTH;
}

uint32_t gw_room_ring_bytes(uint32_t wanted, uint64_t max_size)
{
    uint64_t most = GW_MIN(max_size, file_limit()) / 8;
    while (wanted > most && wanted > GW_RING_MIN_BYTES)
        wanted /= 2;
    return wanted;
}

struct gw_room gw_room_start(const struct gw_block_writer *journal, uint64_t max_size,
                             int32_t ranks)
{
    return (struct gw_room){max_size, file_limit(), free_bytes(journal), GW_MAX(ranks, 1), 0};
}

const char *gw_room_obstacle(struct gw_room *room, const struct gw_block_writer *journal,
                             uint64_t bytes)
{
    uint64_t size = journal->bytes + bytes;
    if (size > room->max_size)
        return "--max-size was reached";
    if (size > room->file_limit)
        return "the file size limit was near; raise ulimit -f";
    if (size < room->next_look)
        return NULL;

    /* All journals together are no more than what the disk has lost since the start, and are taken
     * to be no more than if every rank had written as much as this one. */
    uint64_t available = free_bytes(journal);
    uint64_t lost = room->free_at_start - GW_MIN(available, room->free_at_start);
    uint64_t journals = GW_MIN(lost, journal->bytes * room->ranks) + bytes;
    uint64_t needed = bytes + GROWTH * journals + SPARE_BYTES;
    if (available < needed)
        return "the disk was nearly full; choose a larger one with -d";
    room->next_look = size + GW_MIN((available - needed) / (4 * GROWTH * room->ranks), 64 << 20);
    return NULL;
}
