/* packing.c - a run of a journal's blocks in few bytes */
#include "journal/packing.h"

#include "journal/reader.h"
#include "util/squeeze.h"

/* A pack is one frame for each of these, since each has its own statistics. */
enum stream {
    SHAPES,     /* the heads of blocks, and all of a record but its times */
    PLAIN,      /* other blocks, and texts */
    TIME_TAILS, /* the lowest byte of each difference in time, which is noise */
    TIME_HEADS,
    SPANS, /* the times within payloads */
    STREAM_COUNT
};

enum {
    SAME_TIME = 0x80,  /* added to a type */
    NO_RECORDS = 0x7f, /* as a type: the rest of the block is plain */
    MOST_WORDS = sizeof(struct gw_rec_gpu) / 8,
    SPAN_WORDS = 3,
    MOST_BYTES = 4 * GW_BLOCK_MAX_BYTES,
};
_Static_assert((int)GW_REC_COUNT < NO_RECORDS, "a type has seven bits");

struct coder {
    uint8_t *at[STREAM_COUNT], *end[STREAM_COUNT];
    bool failed;
    uint32_t time;
    uint64_t last[GW_REC_COUNT][MOST_WORDS];
};

bool gw_blocks_walk(struct gw_block_walk *walk, struct gw_block *block)
{
    struct gw_block_head head;
    if (walk->offset >= walk->blocks->held.count)
        return false;
    const char *at = walk->blocks->held.at + walk->offset;
    memcpy(&head, at, sizeof head);
    walk->offset += sizeof head + head.size;
    *block = (struct gw_block){head.kind, head.id, head.size, at + sizeof head};
    if (head.kind != GW_BLOCK_RECORDS || (uintptr_t)block->data % 8) {
        char *copy = (char *)GW_RESERVE(walk->copy, head.size / 8 + 1);
        block->data = memcpy(copy, block->data, head.size);
        copy[head.size] = 0;
    }
    return true;
}

static inline size_t span_words(enum gw_record_type type)
{
    return type == GW_REC_GPU || type == GW_REC_FOLD ? SPAN_WORDS : 0;
}

/* An operation's end is near its start. */
static inline uint64_t span_base(const struct coder *c, enum gw_record_type type, size_t word)
{
    return c->last[type][type == GW_REC_GPU && word == 1 ? 0 : word];
}

/* Differences near 0 become small numbers. */
static inline uint64_t zigzag(int64_t difference)
{
    return (uint64_t)difference << 1 ^ (uint64_t)(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
}

/* ---- Packing ---- */

static inline uint8_t *put(uint8_t *at, uint64_t number)
{
    for (; number > 127; number >>= 7)
        *at++ = number | 128;
    *at++ = number;
    return at;
}

static void put_plain(struct coder *c, const void *data, size_t size)
{
    c->at[PLAIN] = mempcpy(c->at[PLAIN], data, size);
}

static void pack_records(struct coder *c, const uint64_t *at, size_t size)
{
    const uint64_t *end = at + size / 8;
    uint8_t *shapes = c->at[SHAPES], *tails = c->at[TIME_TAILS], *heads = c->at[TIME_HEADS];
    uint32_t time = c->time;
    for (size_t length; at < end && (length = gw_record_length(at, end)); at += length) {
        uint8_t type = *at;
        uint64_t later = zigzag((int32_t)((uint32_t)(*at >> 32) - time));
        time = *at >> 32;
        *shapes++ = type | (later ? 0 : SAME_TIME);
        shapes = put(shapes, *at >> 8 & GW_ID_MAX);
        if (later) {
            *tails++ = later;
            heads = put(heads, later >> 8);
        }
        size_t words = gw_record_words[type], i = 0;
        for (uint64_t *last = c->last[type]; i < words; i++) {
            uint64_t word = at[1 + i];
            if (i < span_words(type)) {
                c->at[SPANS] = put(c->at[SPANS], zigzag(word - span_base(c, type, i)));
            } else {
                shapes = put(shapes, zigzag((int32_t)(word - last[i])));
                shapes = put(shapes, zigzag((int32_t)((word >> 32) - (last[i] >> 32))));
            }
            last[i] = word;
        }
        if (length > 1 + words)
            put_plain(c, at + 1 + words, 8 * (length - 1 - words));
    }
    size_t rest = 8 * (end - at) + size % 8;
    if (rest) {
        *shapes++ = NO_RECORDS;
        put_plain(c, at, rest);
    }
    c->at[SHAPES] = shapes;
    c->at[TIME_TAILS] = tails;
    c->at[TIME_HEADS] = heads;
    c->time = time;
}

void gw_blocks_pack(const struct gw_block_writer *blocks, gw_byte_list *to)
{
    /* A word takes at most ten bytes. Only the pages that are used cost anything. */
    size_t room = blocks->held.count / 4 * 5 + 64;
    uint8_t *memory = gw_realloc(NULL, STREAM_COUNT, room);
    struct coder *c = gw_zalloc(1, sizeof *c);
    for (int i = 0; i < STREAM_COUNT; i++)
        c->at[i] = memory + i * room;
    struct gw_block_walk walk = {.blocks = blocks};
    for (struct gw_block block; gw_blocks_walk(&walk, &block);) {
        c->at[SHAPES] = put(put(put(c->at[SHAPES], block.kind), block.id), block.size);
        if (block.kind == GW_BLOCK_RECORDS)
            pack_records(c, block.data, block.size);
        else
            put_plain(c, block.data, block.size);
    }
    for (int i = 0; i < STREAM_COUNT; i++)
        gw_squeeze(memory + i * room, c->at[i] - (memory + i * room), to);
    GW_FREE_ALL(walk.copy.at, memory, c);
}

/* ---- Unpacking. After a failure, all reads give zeros. ---- */

static inline uint8_t get_byte(struct coder *c, enum stream from)
{
    c->failed |= c->at[from] == c->end[from];
    return c->failed ? 0 : *c->at[from]++;
}

static inline uint64_t get(struct coder *c, enum stream from)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = get_byte(c, from);
        number |= (uint64_t)(byte & 127) << shift % 64;
        if (byte < 128)
            return number;
    }
}

static void get_plain(struct coder *c, void *to, size_t size)
{
    c->failed |= size > (size_t)(c->end[PLAIN] - c->at[PLAIN]);
    if (!c->failed) {
        memcpy(to, c->at[PLAIN], size);
        c->at[PLAIN] += size;
    }
}

static uint64_t get_word(struct coder *c, enum gw_record_type type, size_t index)
{
    if (index < span_words(type))
        return span_base(c, type, index) + unzigzag(get(c, SPANS));
    uint64_t last = c->last[type][index];
    uint32_t low = last + unzigzag(get(c, SHAPES));
    return gw_pair((last >> 32) + unzigzag(get(c, SHAPES)), low);
}

static void unpack_records(struct coder *c, uint64_t *at, size_t size)
{
    while (size && !c->failed) {
        uint8_t mark = get_byte(c, SHAPES), type = mark & ~SAME_TIME;
        if (type == NO_RECORDS) {
            get_plain(c, at, size);
            return;
        }
        if (type >= GW_REC_COUNT || size / 8 <= gw_record_words[type]) {
            c->failed = true;
            return;
        }
        uint32_t argument = get(c, SHAPES);
        if (!(mark & SAME_TIME)) {
            uint64_t tail = get_byte(c, TIME_TAILS);
            c->time += unzigzag(get(c, TIME_HEADS) << 8 | tail);
        }
        *at = gw_record_head(type, argument, c->time);
        size_t words = gw_record_words[type];
        for (size_t i = 0; i < words; i++)
            at[1 + i] = c->last[type][i] = get_word(c, type, i);
        size_t length = gw_record_length(at, at + size / 8);
        c->failed |= !length;
        if (length > 1 + words)
            get_plain(c, at + 1 + words, 8 * (length - 1 - words));
        at += length;
        size -= 8 * length;
    }
}

bool gw_blocks_unpack(const void *pack, size_t size, struct gw_block_writer *to)
{
    struct coder *c = gw_zalloc(1, sizeof *c);
    gw_byte_list streams[STREAM_COUNT] = {0};
    for (size_t i = 0, used = 0; i < STREAM_COUNT && !c->failed; i++) {
        size_t frame =
            gw_unsqueeze((const char *)pack + used, size - used, MOST_BYTES, &streams[i]);
        used += frame;
        c->failed = !frame;
        c->at[i] = (uint8_t *)streams[i].at;
        c->end[i] = frame ? c->at[i] + streams[i].count : c->at[i];
    }
    GW_VEC(uint64_t) block = {0};
    for (uint64_t all = 0; !c->failed && c->at[SHAPES] < c->end[SHAPES];) {
        uint32_t kind = get(c, SHAPES), id = get(c, SHAPES);
        uint64_t bytes = get(c, SHAPES);
        if ((c->failed |= bytes > GW_BLOCK_MAX_BYTES ||
                          (all += sizeof(struct gw_block_head) + bytes) > MOST_BYTES))
            break;
        GW_RESERVE(block, bytes / 8 + 1);
        if (kind == GW_BLOCK_RECORDS)
            unpack_records(c, block.at, bytes);
        else
            get_plain(c, block.at, bytes);
        if (!c->failed)
            gw_blocks_add(to, kind, id, block.at, bytes);
    }
    bool whole = !c->failed;
    for (int i = 0; i < STREAM_COUNT; i++)
        free(streams[i].at);
    GW_FREE_ALL(block.at, c);
    return whole;
}
