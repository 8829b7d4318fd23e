/* events.c - the converter's event files against those of OTF2's own writer */
#include "archive/convert/events.h"

#include <unistd.h>

#include "archive/otf2.h"
#include "tests/unit/unit.h"
#include "util/file.h"

/* Of any length, and often the greatest, which stands for "undefined". */
static uint64_t random_field(char field)
{
    int bits = field == 'b' ? 8 : field == 'u' ? 32 : 64;
    uint64_t most = UINT64_MAX >> (64 - bits);
    return random_below(8) ? (random_below(UINT64_MAX) & most) >> random_below(bits) : most;
}

struct pair {
    OTF2_EvtWriter *theirs;
    OTF2_AttributeList *their_list;
    struct gw_event_file ours;
    struct gw_attributes our_list;
};

static void add_attributes(struct pair *p)
{
    for (uint32_t id = random_below(2) ? 0 : random_below(15); id > 0; id--) {
        static const OTF2_Type types[] = {OTF2_TYPE_UINT8,  OTF2_TYPE_UINT32,
                                          OTF2_TYPE_STRING, OTF2_TYPE_CALLING_CONTEXT,
                                          OTF2_TYPE_COMM,   OTF2_TYPE_UINT64};
        size_t kind = random_below(GW_LENGTH(types));
        OTF2_AttributeValue value = {.uint64 = random_field("buuuuU"[kind])};
        OTF2_AttributeList_AddAttribute(p->their_list, id, types[kind], value);
        gw_attribute_add(&p->our_list, id, types[kind], value.uint64);
    }
}

static void write_each_kind(struct pair *p, uint64_t time)
{
    static const struct {
        void *theirs;
        void (*ours)(struct gw_event_file *, struct gw_attributes *, uint64_t, const uint64_t *);
        const char *fields;
    } kinds[] = {
#define X(Name, fields) {(void *)OTF2_EvtWriter_##Name, gw_event_##Name, fields},
        GW_EVENT_RECORDS(X)
#undef X
    };
    typedef uint64_t w;
    for (size_t i = 0; i < GW_LENGTH(kinds); i++, time += random_below(2)) {
        const char *fields = kinds[i].fields + (*kinds[i].fields == '=');
        w v[GW_EVENT_FIELDS] = {0};
        for (size_t j = 0; fields[j]; j++)
            v[j] = random_field(fields[j]);
        add_attributes(p);
        ((OTF2_ErrorCode(*)(void *, void *, w, w, w, w, w, w, w))kinds[i].theirs)(
            p->theirs, p->their_list, time, v[0], v[1], v[2], v[3], v[4], v[5]);
        kinds[i].ours(&p->ours, &p->our_list, time, v);
    }
    OTF2_MetricValue value = {.floating_point = random_between(-1e9, 1e9)};
    OTF2_EvtWriter_Metric(p->theirs, NULL, time, 300, 1, &(OTF2_Type){OTF2_TYPE_DOUBLE}, &value);
    gw_event_metric(&p->ours, &p->our_list, time, 300, value.floating_point);
}

TEST(every_record_has_the_bytes_that_the_library_gives_it)
{
    static uint8_t theirs[GW_EVENT_CHUNK], ours[GW_EVENT_CHUNK];
    char folder[] = "/tmp/gpuwrap-events-XXXXXX";
    assert_non_null(mkdtemp(folder));
    OTF2_Archive *archive = gw_otf2_create(folder, "a", 0);
    struct pair p = {.theirs = OTF2_Archive_GetEvtWriter(archive, 0), OTF2_AttributeList_New()};
    gw_event_file_open(&p.ours, gw_format("%s/ours", folder));

    OTF2_StringRef words[400];
    for (size_t i = 0; i < GW_LENGTH(words); i++)
        words[i] = random_field('u');
    for (uint32_t count = 1; count <= GW_LENGTH(words); count *= 20) {
        OTF2_EvtWriter_ProgramBegin(p.theirs, NULL, 5, *words, count - 1, words + 1);
        gw_event_program_begin(&p.ours, &p.our_list, 5, words, count);
    }
    for (uint64_t round = 1; round <= 50; round++)
        write_each_kind(&p, round << 40);

    gw_event_file_close(&p.ours);
    OTF2_AttributeList_Delete(p.their_list);
    OTF2_Archive_CloseEvtWriter(archive, p.theirs);
    OTF2_Archive_Close(archive);
    ssize_t size = gw_read_file(GW_PATH("%s/a/0.evt", folder), theirs, sizeof theirs);
    assert_int_equal(gw_read_file(GW_PATH("%s/ours", folder), ours, sizeof ours), size);
    gw_remove_tree(folder);
    assert_uint_in_range(size, 50000, GW_EVENT_CHUNK - 1);
    assert_memory_equal(ours, theirs, size);
}

RUN_TESTS(cmocka_unit_test(every_record_has_the_bytes_that_the_library_gives_it))
