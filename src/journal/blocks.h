/* blocks.h - files of checksummed blocks, such as journals */
#ifndef GW_BLOCKS_H
#define GW_BLOCKS_H

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"
#include "util/vec.h"

#define GW_BLOCK_MAX_BYTES (64 << 20)

struct gw_file_head {
    char magic[16];
    uint32_t version, unused;
};

struct gw_block_head {
    uint32_t kind, id;
    uint64_t size;
    uint64_t checksum; /* of the fields above and the payload */
};

/* ---- Writing blocks. The first failure sticks, and nothing is written after it. ---- */

/* In place of a descriptor: like -1, for blocks that need no checksums since no file gets them. */
enum { GW_UNCHECKED = -2 };

struct gw_block_writer {
    int fd;    /* with -1, all blocks stay in `held` */
    int error; /* an errno */
    uint64_t bytes;
    GW_VEC(char) held; /* small blocks, until the next flush */
};

/* Creates the file, which must be new. On failure, returns false with errno set. */
bool gw_blocks_create(struct gw_block_writer *writer, const char *path, const char *magic,
                      uint32_t version);
void gw_blocks_add(struct gw_block_writer *writer, uint32_t kind, uint32_t id, const void *data,
                   size_t size);
void gw_blocks_flush(struct gw_block_writer *writer);

/* Adds all the blocks of a writer that has no file. */
void gw_blocks_add_all(struct gw_block_writer *writer, const struct gw_block_writer *from);

/* Ends the file at an earlier value of `bytes` that it has reached, and forgets any failure since.
 */
bool gw_blocks_rewind(struct gw_block_writer *writer, uint64_t bytes);

/* Returns false, with errno set, if any write failed. */
bool gw_blocks_close(struct gw_block_writer *writer);

/* ---- Reading blocks ---- */

struct gw_block_reader {
    int fd;
    uint32_t version;
    uint64_t size;   /* of the file when it was opened */
    uint64_t offset; /* of the next block; may be set */
    struct gw_block_head head;
    char *data;   /* the payload, aligned and followed by a NUL; valid until the next read */
    bool damaged; /* the last read met a bad block, and not the end of the file or a cut */
    GW_VEC(uint64_t) buffer;
};

/* Takes any version up to that one. The cause of a failure does not name the file. Either way the
 * reader must be released. */
bool gw_blocks_open(struct gw_block_reader *reader, const char *path, const char *magic,
                    uint32_t version, struct gw_error *error);

/* Reads the block at `offset`, and moves past it. Returns false if no whole, sound one is there. */
bool gw_blocks_next(struct gw_block_reader *reader);

/* The same for a block that has been read before, so that its checksum is known to hold. */
bool gw_blocks_again(struct gw_block_reader *reader, uint64_t offset);

void gw_blocks_release(struct gw_block_reader *reader);

#endif
