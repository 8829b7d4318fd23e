/* packing.h - a run of a journal's blocks in few bytes
 *
 * Each number of a record is stored as its difference from the last record of its type, and times
 * apart from the rest. Zstandard then finds the loop. A pack needs no other to be read. */
#ifndef GW_PACKING_H
#define GW_PACKING_H

#include "journal/journal.h"
#include "util/map.h"

struct gw_block {
    uint32_t kind, id;
    size_t size;
    const void *data; /* aligned; but for records, a NUL follows it */
};

/* Goes through the blocks of a writer that has no file. The owner frees `copy.at`. */
struct gw_block_walk {
    const struct gw_block_writer *blocks;
    size_t offset;
    GW_VEC(uint64_t) copy;
};
bool gw_blocks_walk(struct gw_block_walk *walk, struct gw_block *block);

/* Both add to `to`. The second fails on anything that the first has not made. */
void gw_blocks_pack(const struct gw_block_writer *blocks, gw_byte_list *to);
bool gw_blocks_unpack(const void *pack, size_t size, struct gw_block_writer *to);

#endif
