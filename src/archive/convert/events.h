/* events.h - writing one location's OTF2 event file
 *
 * The library's writer took a third of the time of a conversion, for which a job's allocation
 * waits. This gives the same bytes: tests/unit/events.c compares them. */
#ifndef GW_CONVERT_EVENTS_H
#define GW_CONVERT_EVENTS_H

#include <endian.h>
#include <otf2/otf2.h>

#include "trace/encoding.h"
#include "util/vec.h"

/* X(OTF2's name, fields), with the fields in the order of the library's arguments:
 * b is a byte, u and U are packed integers of 32 and 64 bits, I is a signed one, and T a time.
 * A leading = marks a record that has no length. */
#define GW_EVENT_RECORDS(X)                                                                        \
    X(BufferFlush, "T")                                                                            \
    X(MeasurementOnOff, "b")                                                                       \
    X(Enter, "=u")                                                                                 \
    X(Leave, "=u")                                                                                 \
    X(MpiSend, "uuuU")                                                                             \
    X(MpiIsend, "uuuUU")                                                                           \
    X(MpiIsendComplete, "=U")                                                                      \
    X(MpiIrecvRequest, "=U")                                                                       \
    X(MpiRecv, "uuuU")                                                                             \
    X(MpiIrecv, "uuuUU")                                                                           \
    X(MpiRequestTest, "=U")                                                                        \
    X(MpiRequestCancelled, "=U")                                                                   \
    X(MpiCollectiveBegin, "")                                                                      \
    X(MpiCollectiveEnd, "buuUU")                                                                   \
    X(ParameterUnsignedInt, "uU")                                                                  \
    X(RmaWinCreate, "u")                                                                           \
    X(RmaWinDestroy, "u")                                                                          \
    X(RmaCollectiveBegin, "")                                                                      \
    X(RmaCollectiveEnd, "buuuUU")                                                                  \
    X(RmaGroupSync, "uuu")                                                                         \
    X(RmaRequestLock, "uuUb")                                                                      \
    X(RmaReleaseLock, "uuU")                                                                       \
    X(RmaSync, "uub")                                                                              \
    X(RmaPut, "uuUU")                                                                              \
    X(RmaGet, "uuUU")                                                                              \
    X(RmaAtomic, "uubUUU")                                                                         \
    X(RmaOpCompleteBlocking, "uU")                                                                 \
    X(RmaOpCompleteNonBlocking, "uU")                                                              \
    X(RmaOpTest, "uU")                                                                             \
    X(RmaOpCompleteRemote, "uU")                                                                   \
    X(ThreadBegin, "uU")                                                                           \
    X(ThreadEnd, "uU")                                                                             \
    X(CallingContextSample, "uuu")                                                                 \
    X(IoCreateHandle, "ubuu")                                                                      \
    X(IoDestroyHandle, "u")                                                                        \
    X(IoSeek, "uIbU")                                                                              \
    X(IoDeleteFile, "bu")                                                                          \
    X(IoOperationBegin, "ubuUU")                                                                   \
    X(IoOperationTest, "uU")                                                                       \
    X(IoOperationIssued, "uU")                                                                     \
    X(IoOperationComplete, "uUU")                                                                  \
    X(IoOperationCancelled, "uU")                                                                  \
    X(ProgramEnd, "I")                                                                             \
    X(NonBlockingCollectiveRequest, "U")                                                           \
    X(NonBlockingCollectiveComplete, "buuUUU")                                                     \
    X(CommCreate, "u")                                                                             \
    X(CommDestroy, "u")

/* The attributes of the next event, whose writing empties them. */
enum { GW_ATTRIBUTE_BYTES = 1024 };
struct gw_attributes {
    unsigned count, size;
    uint8_t bytes[GW_ATTRIBUTE_BYTES + sizeof(uint64_t)];
};

struct gw_event_file {
    uint8_t *chunk, *at;
    uint64_t events, events_before; /* in all, and in earlier chunks */
    uint64_t time;                  /* of the chunk's last event */
    char *path;
    int fd;
};

enum {
    GW_EVENT_CHUNK = OTF2_CHUNK_SIZE_MIN, /* readers hold one per location */
    GW_EVENT_FIELDS = 6,
    GW_EVENT_ROOM = 128, /* for a time, a list's head, an event's fields and the chunk's end */
};

/* Takes `path`. These end the process if they can't write. */
void gw_event_file_open(struct gw_event_file *file, char *path);
void gw_event_file_turn(struct gw_event_file *file);
void gw_event_file_close(struct gw_event_file *file);

/* A count of bytes and those bytes. It may scribble on the 8 after them. */
static inline uint8_t *gw_pack(uint8_t *at, uint64_t value, bool is_undefined)
{
    unsigned size = value && !is_undefined ? 8 - __builtin_clzll(value) / 8 : 0;
    *at = is_undefined ? UINT8_MAX : size;
    value = htole64(value);
    memcpy(at + 1, &value, sizeof value);
    return at + 1 + size;
}

static inline uint8_t *gw_pack_field(uint8_t *at, char field, uint64_t value)
{
    if (field == 'b') {
        *at = value;
        return at + 1;
    }
    if (field == 'T') {
        value = htole64(value);
        return (uint8_t *)memcpy(at, &value, sizeof value) + sizeof value;
    }
    return field == 'u' ? gw_pack(at, (uint32_t)value, (uint32_t)value == UINT32_MAX)
                        : gw_pack(at, value, field == 'U' && value == UINT64_MAX);
}

/* The type is UINT8, UINT64, or one of 32 bits such as a reference. */
static inline void gw_attribute_add(struct gw_attributes *list, uint32_t id, OTF2_Type type,
                                    uint64_t value)
{
    enum { LONGEST = 5 + 1 + 9 };
    if (list->size + LONGEST > GW_ATTRIBUTE_BYTES)
        gw_die("an event has too many attributes");
    uint8_t *at = gw_pack_field(list->bytes + list->size, 'u', id);
    *at++ = type;
    at = gw_pack_field(at,
                       type == OTF2_TYPE_UINT8    ? 'b'
                       : type == OTF2_TYPE_UINT64 ? 'U'
                                                  : 'u',
                       value);
    list->size = at - list->bytes;
    list->count++;
}

uint8_t *gw_pack_attributes(uint8_t *at, struct gw_attributes *list);

/* Writes all that comes before an event's record, which may take `extra` bytes more than most. */
static inline uint8_t *gw_event_begin(struct gw_event_file *file, struct gw_attributes *list,
                                      uint64_t time, size_t extra)
{
    if (file->at + GW_EVENT_ROOM + list->size + extra > file->chunk + GW_EVENT_CHUNK)
        gw_event_file_turn(file);
    uint8_t *at = file->at;
    if (time != file->time || file->events == file->events_before) {
        *at = GW_OTF2_Timestamp;
        at = gw_pack_field(at + 1, 'T', file->time = time);
    }
    file->events++;
    return list->count ? gw_pack_attributes(at, list) : at;
}

/* With constant `fields`, the loop and its branches fold away. */
static inline __attribute__((always_inline)) void
gw_event_write(struct gw_event_file *file, struct gw_attributes *list, uint64_t time, uint8_t type,
               const char *fields, const uint64_t *values)
{
    uint8_t *start = gw_event_begin(file, list, time, 0), *at = start + (*fields == '=' ? 1 : 2);
    bool has_length = *fields != '=';
    fields += !has_length;
#pragma GCC unroll 6
    for (size_t i = 0; i < strlen(fields); i++)
        at = gw_pack_field(at, fields[i], values[i]);
    start[0] = type;
    if (has_length)
        start[1] = at - start - 2;
    file->at = at;
}

/* gw_event_Enter() and the like. */
#define X(Name, fields)                                                                            \
    static inline void gw_event_##Name(struct gw_event_file *file, struct gw_attributes *list,     \
                                       uint64_t time, const uint64_t values[GW_EVENT_FIELDS])      \
    {                                                                                              \
        gw_event_write(file, list, time, GW_OTF2_##Name, fields, values);                          \
    }
GW_EVENT_RECORDS(X)
#undef X

/* For a class of one member, whose type is DOUBLE. */
void gw_event_metric(struct gw_event_file *file, struct gw_attributes *list, uint64_t time,
                     OTF2_MetricRef metric, double value);

/* `words` are the program's name and its arguments. */
void gw_event_program_begin(struct gw_event_file *file, struct gw_attributes *list, uint64_t time,
                            const OTF2_StringRef *words, uint32_t count);

#endif
