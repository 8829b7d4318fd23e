/* stream.c - the blocks of a journal of either version */
#include "journal/stream.h"

#include <unistd.h>

enum { SEARCH_BYTES = 4 << 10 };

bool gw_stream_open(struct gw_stream *s, const char *path, struct gw_error *error)
{
    *s = (struct gw_stream){.unpacked.fd = GW_UNCHECKED};
    return gw_blocks_open(&s->file, path, GW_JOURNAL_MAGIC, GW_PACKED_JOURNAL_VERSION, error);
}

void gw_stream_close(struct gw_stream *s)
{
    gw_blocks_release(&s->file);
    GW_FREE_ALL(s->detour.at, s->unpacked.held.at, s->walk.copy.at);
}

/* NULL unless a sound block of that kind is there, with at least `size` bytes. */
static const void *read_at(struct gw_block_reader *file, uint64_t offset, enum gw_block_kind kind,
                           size_t size)
{
    file->offset = GW_MIN(offset, file->size);
    return gw_blocks_next(file) && file->head.kind == kind && file->head.size >= size ? file->data
                                                                                      : NULL;
}

/* Finds the first key frame that starts from `from` on, and before `to`. */
static bool find_key_frame(struct gw_block_reader *file, uint64_t from, uint64_t to,
                           struct gw_key_frame *found)
{
    static const uint32_t mark[] = {GW_BLOCK_KEY_FRAME, GW_KEY_FRAME_ID};
    char bytes[SEARCH_BYTES + sizeof mark - 1];
    for (ssize_t size;
         from < to && (size = pread(file->fd, bytes,
                                    GW_MIN(to - from + sizeof mark - 1, sizeof bytes), from)) > 0;
         from += SEARCH_BYTES)
        for (char *at = bytes; (at = memmem(at, bytes + size - at, mark, sizeof mark)); at++) {
            uint64_t offset = from + (at - bytes);
            const struct gw_key_frame *frame =
                offset < to ? read_at(file, offset, GW_BLOCK_KEY_FRAME, sizeof *frame) : NULL;
            if (frame && frame->offset == offset) {
                *found = *frame;
                return true;
            }
        }
    return false;
}

void gw_stream_seek(struct gw_stream *s, int64_t raw)
{
    struct gw_key_frame best = {0}, frame;
    uint64_t start = s->file.offset, low = start;
    for (uint64_t high = s->file.version == GW_JOURNAL_VERSION ? 0 : s->file.size; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (find_key_frame(&s->file, middle, high, &frame) && frame.raw <= raw)
            low = (best = frame).offset + 1;
        else
            high = middle;
    }
    if (best.offset)
        GW_PUSH(s->detour, best.offset);
    for (uint64_t offset = best.standing; offset;) {
        const uint64_t *earlier = read_at(&s->file, offset, GW_BLOCK_STANDING_PACK, sizeof offset);
        GW_PUSH(s->detour, offset);
        if (!earlier || *earlier >= offset) { /* reading from the start will meet that damage */
            s->detour.count = 0;
            break;
        }
        offset = *earlier;
    }
    s->file.offset = start;
}

/* How many bytes come before the pack in such a block; -1 if it is a plain one. */
static int head_of(enum gw_block_kind kind)
{
    return kind == GW_BLOCK_PACK            ? 0
           : kind == GW_BLOCK_STANDING_PACK ? (int)sizeof(uint64_t)
           : kind == GW_BLOCK_KEY_FRAME     ? (int)sizeof(struct gw_key_frame)
                                            : -1;
}

static bool unpack(struct gw_stream *s, size_t head)
{
    const struct gw_block_reader *file = &s->file;
    s->unpacked.held.count = s->walk.offset = 0;
    if (file->head.size < head)
        return false;
    bool is_key_frame = file->head.kind == GW_BLOCK_KEY_FRAME;
    bool opens = is_key_frame && ((const struct gw_key_frame *)(const void *)file->data)->opens;
    bool is_redundant = is_key_frame && !s->on_detour && !opens;
    s->has_opened |= opens;
    return is_redundant ||
           gw_blocks_unpack(file->data + head, file->head.size - head, &s->unpacked);
}

bool gw_stream_next(struct gw_stream *s, struct gw_block *block)
{
    struct gw_block_reader *file = &s->file;
    s->walk.blocks = &s->unpacked;
    while (!s->damaged) {
        if (gw_blocks_walk(&s->walk, block))
            return true;
        if ((s->on_detour &= s->detour.count > 0))
            file->offset = s->detour.at[--s->detour.count];
        uint64_t offset = file->offset;
        if (!gw_blocks_next(file)) {
            s->damaged = file->damaged;
            break;
        }
        int head = head_of(file->head.kind);
        if (head < 0) {
            *block = (struct gw_block){file->head.kind, file->head.id, file->head.size, file->data};
            return true;
        }
        if (s->detour.count && !s->on_detour)
            s->on_detour = true;
        else if ((s->damaged = !unpack(s, head)))
            file->offset = offset;
    }
    return false;
}
