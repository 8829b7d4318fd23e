/* convert_listing.h - a part's files as text, for the tests of the conversion */
#ifndef TESTS_CONVERT_LISTING_H
#define TESTS_CONVERT_LISTING_H

#include <inttypes.h>
#include <stdio.h>

#include "archive/part.h"
#include "journal/notes.h"
#include "tests/unit/unit.h"
#include "trace/attributes.h"
#include "trace/encoding.h"
#include "util/file.h"

static char listing[1 << 14];
#define LIST(...) snprintf(listing + strlen(listing), sizeof listing - strlen(listing), __VA_ARGS__)

static inline uint64_t unpack(const uint8_t **at, enum gw_encoding encoding)
{
    uint64_t value = 0;
    size_t size = encoding == GW_AS_BYTE ? 1 : encoding == GW_AS_TIME ? 8 : *(*at)++;
    if (size == UINT8_MAX)
        return UINT64_MAX;
    memcpy(&value, *at, size);
    *at += size;
    return value;
}

static inline uint32_t id_at(struct gw_ids ids, uint64_t own)
{
    assert_true(own < ids.count);
    return ids.at ? ids.at[own] : GW_NONE;
}

/* Strings and regions are given as text, other definitions by the part's index. */
static inline void list_value(const struct gw_part *part, uint32_t location, const char *ids,
                              uint64_t value)
{
#define X(name) #name,
    static const char *const kinds[] = {GW_ID_KINDS(X)};
#undef X
    for (int kind = 0; kind < GW_PART_ID_KIND_COUNT; kind++) {
        struct gw_ids own = gw_part_ids(part, &part->locations.at[location], kind);
        if (strcmp(kinds[kind], ids))
            continue;
        value = id_at(own, value);
        if (kind == GW_ID_REGION || kind == GW_ID_STRING || kind == GW_ID_IO_FILE) {
            LIST("%s",
                 gw_part_text(part, kind == GW_ID_REGION ? part->regions.at[value].name : value));
            return;
        }
    }
    LIST("%" PRId64, value);
}

static inline void list_attributes(const struct gw_part *part, uint32_t location, const uint8_t *at)
{
#define X(id, name, type, description) {#id, #type},
    static const char *const rows[][2] = {GW_ATTRIBUTES(X)};
#undef X
    for (uint64_t count = unpack(&at, GW_AS_UINT32); count--;) {
        const char *const *row = rows[unpack(&at, GW_AS_UINT32)];
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the writer gives only the table's */
        LIST(" %s=", row[0]);
        at++;
        list_value(part, location, row[1],
                   unpack(&at, strcmp(row[1], "UINT8") ? GW_AS_UINT64 : GW_AS_BYTE));
    }
}

static inline const uint8_t *list_fields(const struct gw_part *part, uint32_t location,
                                         const char *fields, const uint8_t *at)
{
    assert_non_null(fields);
    for (; fields && *fields; fields++) {
        LIST(" ");
#define X(letter, encoding, member, ids) *fields == letter ? #ids:
        list_value(part, location, GW_EVENT_FIELD_KINDS(X) "",
                   unpack(&at, gw_encoding_of(*fields)));
#undef X
    }
    return at;
}

/* A line for each event of a location that fits one chunk: "TIME KIND FIELDS... ATTRIBUTES...". */
static inline const char *events_of(const struct gw_part *part, const char *folder,
                                    uint32_t location)
{
    static const struct {
        const char *name, *fields;
        bool has_length;
    } rows[UINT8_MAX + 1] = {
#define X(name, otf2, type, has_length, fields) [type] = {#name, fields, has_length},
        GW_EVENTS(X) GW_LIST_EVENTS(X)
#undef X
            [GW_OTF2_AttributeList] = {.has_length = true}};
    static uint8_t bytes[1 << 16];
    assert_true(gw_read_file(GW_PATH("%s/" GW_PART_EVENTS "/%u.evt", folder, location), bytes,
                             sizeof bytes) > 0);
    const uint8_t *at = bytes + GW_CHUNK_HEADER_BYTES, *attributes = NULL;
    uint64_t time = 0, count = 0;
    *listing = 0;
    for (uint8_t type; (type = *at++) != GW_OTF2_EndOfFile;) {
        uint64_t length = rows[type].has_length ? *at++ : 0;
        length = length == UINT8_MAX ? unpack(&at, GW_AS_TIME) : length;
        const uint8_t *end = at + length;
        if (type == GW_OTF2_Timestamp) {
            time = unpack(&at, GW_AS_TIME);
        } else if (type == GW_OTF2_AttributeList) {
            attributes = at;
        } else {
            LIST("%" PRIu64 " %s", time, rows[type].name);
            at = list_fields(part, location,
                             type == GW_EVENT_PROGRAM_BEGIN ? "S" : rows[type].fields, at);
            if (type == GW_EVENT_METRIC) {
                uint32_t counter =
                    id_at(gw_part_ids(part, &part->locations.at[location], GW_ID_METRIC),
                          unpack(&at, GW_AS_UINT32));
                at += 2;
                union {
                    uint64_t bits;
                    double real;
                } value = {unpack(&at, GW_AS_UINT64)};
                LIST(" %s=%g", gw_part_text(part, part->counters.at[counter].name), value.real);
            }
            if (attributes)
                list_attributes(part, location, attributes);
            LIST("\n");
            attributes = NULL;
            count++;
        }
        at = GW_MAX(at, end);
    }
    assert_int_equal(count, part->locations.at[location].events);
    return listing;
}

/* "CODE=count" for each. */
static inline const char *notes_of(const struct gw_part *part)
{
    *listing = 0;
    GW_EACH (note, part->notes)
        LIST("%s%s=%" PRIu64, *listing ? " " : "", gw_note_name(note->code), note->count);
    return listing;
}

/* "name calls total self" for each row. */
static inline const char *profile_of(const struct gw_part *part)
{
    *listing = 0;
    GW_EACH (row, part->profile)
        LIST("%s %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
             gw_part_text(part, part->regions.at[row->region].name), row->calls, row->total_ns,
             row->self_ns);
    return listing;
}

/* A folder for each test. */
static char scratch[32];

static inline int make_scratch(void **state)
{
    (void)state;
    return !mkdtemp(strcpy(scratch, "/tmp/gpuwrap-convert-XXXXXX"));
}

static inline int remove_scratch(void **state)
{
    (void)state;
    gw_remove_tree(scratch);
    return 0;
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, make_scratch, remove_scratch)
#define PART GW_PATH("%s/0.part", scratch)

#endif
