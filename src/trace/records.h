/* records.h - reading the records of OTF2's chunked files: see trace/encoding.h */
#ifndef GW_RECORDS_H
#define GW_RECORDS_H

#include <endian.h>

#include "trace/encoding.h"
#include "trace/trace.h"

enum {
    GW_RECORD_SHORT = 32,  /* the most that a timestamp and a record with no length take */
    GW_RECORD_PADDING = 64 /* lets a few fields be read before the record's end is checked */
};

struct gw_records {
    const uint8_t *at, *end; /* what is buffered of this chunk */
    bool big_endian;
    uint8_t *buffer;
    size_t capacity;
    uint64_t offset; /* of `end` in the file */
    uint64_t chunk, chunk_end, size;
    char *path;
};

/* Takes `path`. Returns false if there is no such file. Either way it must be closed. */
bool gw_records_open(struct gw_records *r, char *path, uint64_t chunk, size_t buffer);
void gw_records_close(struct gw_records *r);

/* Buffers `wanted` bytes from `at`, or the rest of the chunk. */
void gw_records_fill(struct gw_records *r, size_t wanted);

/* Call after a type below GW_OTF2_FIRST_RECORD. Returns false at the end of the file. */
bool gw_records_go_on(struct gw_records *r, uint8_t type);

_Noreturn void gw_records_fail(const struct gw_records *r, const char *what);

static inline uint8_t gw_records_type(struct gw_records *r)
{
    if (r->end - r->at < GW_RECORD_SHORT)
        gw_records_fill(r, GW_RECORD_SHORT);
    return *r->at++;
}

/* An integer of `size` bytes, at most 8. */
static inline uint64_t gw_records_fixed(struct gw_records *r, unsigned size)
{
    uint64_t word;
    memcpy(&word, r->at, sizeof word);
    r->at += size;
    if (!size)
        return 0;
    return r->big_endian ? be64toh(word) >> (64 - 8 * size)
                         : le64toh(word) & UINT64_MAX >> (64 - 8 * size);
}

static inline uint64_t gw_records_number(struct gw_records *r)
{
    unsigned size = *r->at++;
    if (size <= sizeof(uint64_t))
        return gw_records_fixed(r, size);
    if (size != UINT8_MAX)
        gw_records_fail(r, "a number is too long");
    return UINT64_MAX;
}

/* Reads a record's length and buffers its body. Returns the body's end. */
static inline const uint8_t *gw_records_body(struct gw_records *r)
{
    uint64_t length = *r->at++;
    if (length == UINT8_MAX)
        length = gw_records_fixed(r, sizeof length);
    if (r->at >= r->end || length >= (uint64_t)(r->end - r->at)) {
        gw_records_fill(r, GW_MIN(length, r->chunk) + 1);
        if (length >= (uint64_t)(r->end - r->at)) {
            r->at = r->end;
            gw_records_fail(r, "a record runs past the end of its chunk");
        }
    }
    return r->at + length;
}

static inline void gw_records_check(const struct gw_records *r, const uint8_t *end)
{
    if (r->at > end)
        gw_records_fail(r, "a record is too short for its fields");
}

/* The index of a global id, or GW_NONE. */
static inline uint32_t gw_trace_index(const struct gw_trace *trace, enum gw_id_kind kind,
                                      uint64_t id)
{
    const struct gw_trace_ids *ids = &trace->ids[kind];
    return id < ids->dense ? id : gw_map_get(&ids->others, id);
}

#endif
