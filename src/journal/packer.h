/* packer.h - writing a journal of version 2
 *
 * After the plain blocks with which any journal starts, it has packs and key frames:
 *
 *     standing pack   what later blocks may name: processes, rings, definitions, stack frames
 *     pack            all else
 *     key frame       blocks that stand for all packs before it
 *
 * A key frame points to the last standing pack, and each of those to the one before. So a reader
 * can start at any key frame, and finds one by bisecting the file: see stream.h. */
#ifndef GW_PACKER_H
#define GW_PACKER_H

#include "journal/packing.h"

/* Tells the standing blocks from the others, if it sees all in their order. Starts zeroed. */
struct gw_standing {
    struct gw_map definition_rings;
    uint32_t threads;
};
bool gw_block_is_standing(struct gw_standing *seen, const struct gw_block *block);

/* Starts zeroed but for `file`. */
struct gw_packer {
    struct gw_block_writer *file;
    struct gw_standing seen;
    struct gw_block_writer standing, others; /* not yet written */
    uint64_t last_standing;                  /* its offset, or 0 */
};

void gw_packer_add(struct gw_packer *packer, const struct gw_block *block);

/* Hands all that was added to `file`. */
void gw_packer_flush(struct gw_packer *packer);

/* `state` is as from gw_follower_key_frame(). `opens` says that the packs before it are missing. */
void gw_packer_key_frame(struct gw_packer *packer, const struct gw_moment *moment,
                         const struct gw_block_writer *state, bool opens);

void gw_packer_free(struct gw_packer *packer);

#endif
