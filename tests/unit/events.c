/* events.c - the encoder's event files against those of OTF2's own writer */
#include "archive/convert/encoder.h"
#include "tests/unit/unit.h"
#include "util/file.h"
#include "util/vec.h"

enum { MOST_CHUNKS = 12 };

/* The same events, written by both. */
struct pair {
    char folder[32];
    OTF2_Archive *archive;
    OTF2_EvtWriter *theirs;
    OTF2_AttributeList *their_list;
    struct gw_encoder ours;
    struct gw_error error;
    uint64_t time;
};

static OTF2_FlushType flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *caller,
                            bool last)
{
    (void)data, (void)type, (void)location, (void)caller, (void)last;
    return OTF2_FLUSH;
}

static void open_pair(struct pair *p)
{
    static const OTF2_FlushCallbacks flushing = {flush, NULL};
    *p = (struct pair){"/tmp/gpuwrap-events-XXXXXX", .their_list = OTF2_AttributeList_New()};
    assert_non_null(mkdtemp(p->folder));
    p->archive =
        OTF2_Archive_Open(p->folder, "a", OTF2_FILEMODE_WRITE, GW_EVENT_CHUNK, OTF2_CHUNK_SIZE_MIN,
                          OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(p->archive, &flushing, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(p->archive);
    OTF2_Archive_OpenEvtFiles(p->archive);
    p->theirs = OTF2_Archive_GetEvtWriter(p->archive, 0);
    gw_encoder_open(&p->ours, gw_format("%s/ours", p->folder), &p->error);
}

/* Returns the size of the files. */
static size_t compare_pair(struct pair *p)
{
    static uint8_t theirs[MOST_CHUNKS * GW_EVENT_CHUNK], ours[sizeof theirs];
    gw_encoder_close(&p->ours);
    OTF2_AttributeList_Delete(p->their_list);
    OTF2_Archive_CloseEvtWriter(p->archive, p->theirs);
    OTF2_Archive_Close(p->archive);
    ssize_t size = gw_read_file(GW_PATH("%s/a/0.evt", p->folder), theirs, sizeof theirs);
    ssize_t our_size = gw_read_file(GW_PATH("%s/ours", p->folder), ours, sizeof ours);
    gw_remove_tree(p->folder);
    assert_string_equal(p->error.text, "");
    assert_uint_in_range(size, 1, sizeof theirs - 1);
    assert_int_equal(our_size, size);
    if (memcmp(ours, theirs, size))
        assert_memory_equal(ours, theirs, size);
    return size;
}

static uint64_t greatest(enum gw_encoding encoding)
{
    return encoding == GW_AS_BYTE ? UINT8_MAX : encoding == GW_AS_UINT32 ? UINT32_MAX : UINT64_MAX;
}

/* Of any length, and often 0 or the greatest, which stands for "undefined". */
static uint64_t random_field(enum gw_encoding encoding)
{
    uint64_t most = greatest(encoding);
    return random_below(8)
               ? (random_below(UINT64_MAX) & most) >> random_below(64 - __builtin_clzll(most))
               : random_below(2) * most;
}

/* A random choice of that many from the table. */
static void add_attributes(struct pair *p, size_t count)
{
#define X(id, name, type, description) OTF2_TYPE_##type,
    static const OTF2_Type types[] = {GW_ATTRIBUTES(X)};
#undef X
    for (uint32_t id = random_below(GW_ATTRIBUTE_COUNT); count--;
         id = (id + 1) % GW_ATTRIBUTE_COUNT) {
        OTF2_AttributeValue value = {
            .uint64 = random_field(types[id] == OTF2_TYPE_UINT8    ? GW_AS_BYTE
                                   : types[id] == OTF2_TYPE_UINT64 ? GW_AS_UINT64
                                                                   : GW_AS_UINT32)};
        assert_int_equal(OTF2_AttributeList_AddAttribute(p->their_list, id, types[id], value),
                         OTF2_SUCCESS);
        gw_encode_attribute(&p->ours, id, types[id], value.uint64);
    }
}

static const struct kind {
    void *theirs;
    void (*ours)(struct gw_encoder *, uint64_t, const uint64_t *);
    const char *fields;
} kinds[] = {
#define X(name, otf2, type, has_length, fields)                                                    \
    {(void *)OTF2_EvtWriter_##otf2, gw_encode_##otf2, fields},
    GW_EVENTS(X)
#undef X
};

static void write_values(struct pair *p, const struct kind *kind, const uint64_t v[GW_MOST_FIELDS])
{
    typedef uint64_t w;
    assert_int_equal(((OTF2_ErrorCode(*)(void *, void *, w, w, w, w, w, w, w))kind->theirs)(
                         p->theirs, p->their_list, p->time, v[0], v[1], v[2], v[3], v[4], v[5]),
                     OTF2_SUCCESS);
    kind->ours(&p->ours, p->time, v);
}

static void write_Metric(struct pair *p)
{
    OTF2_MetricValue value = {.floating_point = random_below(8) ? random_between(-1e9, 1e9) : 0};
    OTF2_MetricRef metric = random_field(GW_AS_UINT32);
    OTF2_EvtWriter_Metric(p->theirs, p->their_list, p->time, metric, 1,
                          &(OTF2_Type){OTF2_TYPE_DOUBLE}, &value);
    gw_encode_Metric(&p->ours, p->time, metric, value.floating_point);
}

static void write_ProgramBegin(struct pair *p)
{
    OTF2_StringRef words[100] = {0};
    uint32_t count = 1 + random_below(GW_LENGTH(words));
    for (size_t i = 0; i < count; i++)
        words[i] = random_field(GW_AS_UINT32);
    OTF2_EvtWriter_ProgramBegin(p->theirs, p->their_list, p->time, *words, count - 1, words + 1);
    gw_encode_ProgramBegin(&p->ours, p->time, words, count);
}

#define X(name, otf2, ...) write_##otf2,
static void (*const list_kinds[])(struct pair *) = {GW_LIST_EVENTS(X)};
#undef X
enum { KIND_COUNT = GW_LENGTH(kinds) + GW_LENGTH(list_kinds) };

static void write_random(struct pair *p, size_t kind)
{
    uint64_t values[GW_MOST_FIELDS] = {0};
    if (kind >= GW_LENGTH(kinds)) {
        list_kinds[kind - GW_LENGTH(kinds)](p);
        return;
    }
    for (size_t i = 0; kinds[kind].fields[i]; i++)
        values[i] = random_field(gw_encoding_of(kinds[kind].fields[i]));
    write_values(p, &kinds[kind], values);
}

TEST(every_event_with_any_attributes_has_the_librarys_bytes)
{
    struct pair p;
    open_pair(&p);
    for (size_t round = 0; round < 400; round++)
        for (size_t kind = 0; kind < KIND_COUNT;
             kind++, p.time += random_below(2) << random_below(48)) {
            add_attributes(&p, round % 2 ? 0 : round / 2 % (GW_ATTRIBUTE_COUNT + 1));
            write_random(&p, kind);
        }
    assert_true(compare_pair(&p) > 5 * (size_t)GW_EVENT_CHUNK);
}

static size_t room_of(const struct pair *p)
{
    return p->ours.chunk + GW_EVENT_CHUNK - p->ours.at;
}

static const struct kind *kind_named(void *theirs)
{
    const struct kind *kind = kinds;
    while (kind->theirs != theirs)
        kind++;
    return kind;
}

/* Fills the first chunk until exactly `room` bytes are left. */
static void leave_room(struct pair *p, size_t room)
{
    static const OTF2_StringRef words[2000];
    p->time = 1;
    while (room_of(p) > room + 5 * sizeof words / 4 + 100) {
        OTF2_EvtWriter_ProgramBegin(p->theirs, NULL, p->time, 0, GW_LENGTH(words) - 1, words);
        gw_encode_ProgramBegin(&p->ours, p->time, words, GW_LENGTH(words));
    }
    while (room_of(p) > room) /* these take two bytes, or three */
        write_values(p, kind_named((void *)OTF2_EvtWriter_Enter),
                     (uint64_t[GW_MOST_FIELDS]){(room_of(p) - room) % 2});
    assert_int_equal(room_of(p), room);
}

/* The room that the encoder wants for the event: the least at which it begins no new chunk. */
static size_t room_wanted(size_t kind, size_t attributes)
{
    struct pair p;
    size_t low = 0, high = 2048;
    open_pair(&p);
    gw_fail(&p.error, "nothing need be written");
    for (uint64_t seed = random_state; low < high; random_state = seed) {
        size_t room = (low + high) / 2;
        uint64_t before = p.ours.events_before = p.ours.events++;
        p.ours.at = p.ours.chunk + GW_EVENT_CHUNK - room;
        add_attributes(&p, attributes);
        write_random(&p, kind);
        if (p.ours.events_before == before)
            high = room;
        else
            low = room + 1;
    }
    gw_encoder_close(&p.ours);
    OTF2_AttributeList_Delete(p.their_list);
    OTF2_Archive_Close(p.archive);
    gw_remove_tree(p.folder);
    return low;
}

/* With exactly the room that ours wants, and with a byte less, the library must do the same. */
TEST(every_event_begins_a_new_chunk_where_the_library_does)
{
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        size_t attributes = (size_t[]){0, 1, 16, 17}[kind % 4];
        size_t wanted = room_wanted(kind, attributes);
        for (size_t room = wanted - 1; room <= wanted; room++) {
            struct pair p;
            uint64_t seed = random_state;
            open_pair(&p);
            leave_room(&p, GW_MAX(room, 14));
            add_attributes(&p, attributes);
            write_random(&p, kind);
            assert_int_equal(compare_pair(&p) > GW_EVENT_CHUNK, GW_MAX(room, 14) < wanted);
            random_state = seed;
        }
    }
}

/* With only one byte left, OTF2 3.0 writes past its chunk. Ours then begins another. */
TEST(a_file_can_end_at_the_very_end_of_a_chunk)
{
    for (size_t left = 2; left <= 3; left++) {
        struct pair p;
        open_pair(&p);
        leave_room(&p, GW_LONGEST_TIME + 1 + 5 + left);
        p.time++;
        write_values(&p, kind_named((void *)OTF2_EvtWriter_Leave),
                     (uint64_t[GW_MOST_FIELDS]){UINT32_MAX - 1});
        assert_int_equal(room_of(&p), left);
        compare_pair(&p);
    }
}

TEST(a_file_with_no_events_is_the_librarys_too)
{
    struct pair p;
    open_pair(&p);
    assert_int_equal(compare_pair(&p), GW_CHUNK_HEADER_BYTES + 2);
}

RUN_TESTS(cmocka_unit_test(every_event_with_any_attributes_has_the_librarys_bytes),
          cmocka_unit_test(every_event_begins_a_new_chunk_where_the_library_does),
          cmocka_unit_test(a_file_can_end_at_the_very_end_of_a_chunk),
          cmocka_unit_test(a_file_with_no_events_is_the_librarys_too))
