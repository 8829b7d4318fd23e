/* chunks.h - reading the records of OTF2's chunked files: see trace/encoding.h
 *
 * After a failure, reads stay within the buffer but give nonsense, and every check fails. */
#ifndef GW_CHUNKS_H
#define GW_CHUNKS_H

#include <endian.h>

#include "trace/encoding.h"
#include "trace/reader/internals.h"

/* Each kind of event gets code of its own, which is more than compilers inline unasked. */
#define GW_INLINE static inline __attribute__((always_inline))

enum {
    GW_RECORD_SHORT = 32,  /* the most that a timestamp and a record with no length take */
    GW_RECORD_PADDING = 96 /* lets its fields be read before the record's end is checked */
};

struct gw_chunks {
    const uint8_t *at, *end; /* what is buffered of this chunk */
    bool big_endian, failed;
    uint8_t *buffer;
    size_t capacity;
    uint64_t offset; /* of `end` in the file */
    uint64_t chunk, chunk_end, size;
    char *path;
    struct gw_error *error;
};

/* Takes `path`. Returns false on failure, and if there is no such file, which is a failure only if
 * it is `needed`. Either way it must be closed. */
bool gw_chunks_open(struct gw_chunks *r, char *path, uint64_t chunk, size_t buffer, bool needed,
                    struct gw_error *error);
void gw_chunks_close(struct gw_chunks *r);

/* Buffers `wanted` bytes from `at`, or the rest of the chunk. */
void gw_chunks_fill(struct gw_chunks *r, size_t wanted);

/* Call after a type below GW_OTF2_FIRST_RECORD. Returns false if there is no more to read. */
bool gw_chunks_go_on(struct gw_chunks *r, uint8_t type);

/* Returns false. */
__attribute__((cold)) bool gw_chunks_fail(struct gw_chunks *r, const char *what);

GW_INLINE uint8_t gw_chunks_type(struct gw_chunks *r)
{
    if (r->end - r->at < GW_RECORD_SHORT)
        gw_chunks_fill(r, GW_RECORD_SHORT);
    return *r->at++;
}

/* An integer of `size` bytes, from 1 to 8. */
GW_INLINE uint64_t gw_chunks_fixed(struct gw_chunks *r, unsigned size)
{
    uint64_t word;
    memcpy(&word, r->at, sizeof word);
    r->at += size;
    return r->big_endian ? be64toh(word) >> (64 - 8 * size)
                         : le64toh(word) & UINT64_MAX >> (64 - 8 * size);
}

GW_INLINE uint64_t gw_chunks_number(struct gw_chunks *r)
{
    unsigned size = *r->at++;
    if (size <= 1)
        return size ? *r->at++ : 0;
    if (size <= sizeof(uint64_t))
        return gw_chunks_fixed(r, size);
    if (size != UINT8_MAX)
        gw_chunks_fail(r, "a number is too long");
    return UINT64_MAX;
}

/* Reads a record's length and buffers its body. Returns the body's end. */
GW_INLINE const uint8_t *gw_chunks_body(struct gw_chunks *r)
{
    uint64_t length = *r->at++;
    if (length == UINT8_MAX)
        length = gw_chunks_fixed(r, sizeof length);
    if (r->at >= r->end || length >= (uint64_t)(r->end - r->at)) {
        gw_chunks_fill(r, GW_MIN(length, r->chunk) + 1);
        if (length >= (uint64_t)(r->end - r->at)) {
            r->at = r->end;
            gw_chunks_fail(r, "a record runs past the end of its chunk");
            return r->end;
        }
    }
    return r->at + length;
}

GW_INLINE bool gw_chunks_check(struct gw_chunks *r, const uint8_t *end)
{
    return r->at <= end ? !r->failed : gw_chunks_fail(r, "a record is too short for its fields");
}

#endif
