/* stream.h - the blocks of a journal of either version, unpacked, from its start or a key frame */
#ifndef GW_STREAM_H
#define GW_STREAM_H

#include "journal/packing.h"

struct gw_stream {
    struct gw_block_reader file; /* at the end, its `offset` is as far as it could be read */
    bool damaged;
    GW_VEC(uint64_t) detour; /* the offsets of the packs that are to come first, the last first */
    bool on_detour;
    bool has_opened; /* it has met a key frame before which the journal lacks packs */
    struct gw_block_writer unpacked;
    struct gw_block_walk walk;
};

/* The cause of a failure does not name the file. Either way the stream must be closed. */
bool gw_stream_open(struct gw_stream *stream, const char *path, struct gw_error *error);

/* Before the first block is read: leaves out the packs ahead of the last key frame whose moment is
 * at most `raw`, if there is one, and gives its blocks in their place. */
void gw_stream_seek(struct gw_stream *stream, int64_t raw);

/* The block lasts until the next call. Returns false at the end, a cut or damage. */
bool gw_stream_next(struct gw_stream *stream, struct gw_block *block);

void gw_stream_close(struct gw_stream *stream);

#endif
