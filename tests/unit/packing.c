/* packing.c - packs give back what they were given, and a window reads little of a long journal */
#include <unistd.h>

#include "journal/folder.h"
#include "journal/packer.h"
#include "journal/reader.h"
#include "journal/stream.h"
#include "totals/follower.h"
#include "totals/records.h"
#include "unit.h"
#include "window/cut.h"

static uint64_t random_word(uint64_t last)
{
    static const uint64_t extremes[] = {0,          1,         INT32_MAX,  1u << 31,
                                        UINT32_MAX, INT64_MAX, 1ull << 63, UINT64_MAX};
    switch (random_below(4)) {
    case 0:
        return extremes[random_below(GW_LENGTH(extremes))];
    case 1:
        return last + extremes[random_below(GW_LENGTH(extremes))];
    case 2:
        return last + random_below(600) - 300;
    default:
        return random_below(UINT64_MAX);
    }
}

static void add_record(gw_byte_list *to)
{
    static uint64_t time, word;
    enum gw_record_type type = random_below(GW_REC_COUNT);
    uint64_t head = gw_record_head(type, random_word(0), time = random_word(time));
    size_t words = gw_record_words[type];
    GW_APPEND(*to, &head, sizeof head);
    if (type == GW_REC_BLOB) {
        struct gw_rec_blob blob = {.size = random_below(100)};
        GW_APPEND(*to, &blob, sizeof blob);
        words = (blob.size + 7) / 8;
    }
    while (words--) {
        word = random_word(word);
        GW_APPEND(*to, &word, sizeof word);
    }
}

/* Some have records that are cut or overwritten, as a program can leave them. */
static struct gw_block_writer random_blocks(void)
{
    struct gw_block_writer blocks = {.fd = GW_UNCHECKED};
    for (size_t count = random_below(12); count--;) {
        gw_byte_list data = {0};
        for (size_t records = random_below(1 << random_below(9)); records--;)
            add_record(&data);
        if (data.count && !random_below(5))
            data.at[random_below(data.count)] = (char)random_below(256);
        if (data.count && !random_below(5))
            data.count = random_below(data.count);
        gw_blocks_add(&blocks, random_below(3) ? GW_BLOCK_RECORDS : random_word(0), random_word(0),
                      data.at, data.count);
        free(data.at);
    }
    return blocks;
}

TEST(any_blocks_come_back_as_they_were)
{
    for (int trial = 0; trial < 1500; trial++) {
        struct gw_block_writer blocks = random_blocks(), again = {.fd = GW_UNCHECKED};
        gw_byte_list pack = {0};
        gw_blocks_pack(&blocks, &pack);
        assert_true(gw_blocks_unpack(pack.at, pack.count, &again));
        assert_int_equal(again.held.count, blocks.held.count);
        if (blocks.held.count)
            assert_memory_equal(again.held.at, blocks.held.at, blocks.held.count);
        assert_false(gw_blocks_unpack(pack.at, random_below(pack.count), &again));
        GW_FREE_ALL(blocks.held.at, again.held.at, pack.at);
    }
}

/* ---- A long journal, whose one thread makes a call each millisecond ---- */

enum { SECONDS = 1000, ROUNDS_PER_S = 10, CALLS_PER_ROUND = 100, THREAD_RING = 2 };
#define START_NS (5 * GW_NS_PER_S)

static struct gw_moment moment_of(int round)
{
    int64_t time = START_NS + round * GW_NS_PER_S / ROUNDS_PER_S;
    return (struct gw_moment){time, time, time, time};
}

struct recorder {
    struct gw_packer packer;
    struct gw_follower *follower;
};

static void add(struct recorder *r, struct gw_block block)
{
    gw_follow(r->follower, &block);
    gw_packer_add(&r->packer, &block);
}
#define ADD(r, kind, id, type, ...)                                                                \
    add(r, (struct gw_block){GW_BLOCK_##kind, id, sizeof(type), &(type){__VA_ARGS__}})

static void add_round(struct recorder *r, int round)
{
    struct gw_record_writer w = {0};
    struct gw_moment begin = moment_of(round), end = moment_of(round + 1);
    for (int call = 0; call < CALLS_PER_ROUND; call++) {
        uint64_t time = begin.ticks + call * GW_NS_PER_MS + 1 + random_below(1000);
        gw_record_put(&w, GW_REC_ENTER, 0, time, NULL);
        gw_record_put(&w, GW_REC_LEAVE, 0, time + random_below(1000), NULL);
    }
    add(r, (struct gw_block){GW_BLOCK_RECORDS, THREAD_RING, 8 * w.words.count, w.words.at});
    add(r, (struct gw_block){GW_BLOCK_MOMENT, 0, sizeof end, &end});
    gw_packer_flush(&r->packer);
    struct gw_block_writer frame = {.fd = GW_UNCHECKED};
    if ((round + 1) % ROUNDS_PER_S == 0) {
        gw_follower_key_frame(r->follower, &frame);
        gw_packer_key_frame(&r->packer, &end, &frame, false);
    }
    GW_FREE_ALL(w.words.at, frame.held.at);
}

/* Returns its size. */
static uint64_t write_journal(const char *path)
{
    struct gw_block_writer file;
    struct recorder r = {{.file = &file}, gw_follower_create(GW_COUNTS_ENDS)};
    struct gw_identity identity = {.size = 1, .expected = 1, .name = "trace"};
    struct gw_moment first = moment_of(0);
    assert_true(gw_blocks_create(&file, path, GW_JOURNAL_MAGIC, GW_PACKED_JOURNAL_VERSION));
    gw_blocks_add(&file, GW_BLOCK_IDENTITY, 0, &identity, sizeof identity);
    gw_blocks_add(&file, GW_BLOCK_MOMENT, 0, &first, sizeof first);
    ADD(&r, PROCESS, 1, struct gw_process_start, first.ticks, 1, -1);
    ADD(&r, RING, 1, struct gw_ring_start, 1, GW_RING_DEFINITIONS);
    ADD(&r, RING, THREAD_RING, struct gw_ring_start, 1, GW_RING_MAIN_THREAD);
    for (int round = 0; round < SECONDS * ROUNDS_PER_S; round++)
        add_round(&r, round);
    gw_packer_free(&r.packer);
    gw_follower_destroy(r.follower);
    assert_true(gw_blocks_close(&file));
    return file.bytes;
}

static uint64_t bytes_read(void)
{
    char text[256];
    assert_true(gw_read_text("/proc/self/io", text, sizeof text) > 0);
    return strtoull(text + strlen("rchar:"), NULL, 10);
}

static size_t calls_in(const char *path)
{
    struct gw_journal journal;
    size_t calls = 0;
    assert_true(gw_journal_open(&journal, path, &(struct gw_error){0}));
    struct gw_cursor cursor = {&journal, .ring = &journal.rings.at[THREAD_RING - 1]};
    for (struct gw_record record; gw_cursor_next(&cursor, &record);)
        calls += record.type == GW_REC_ENTER;
    gw_journal_close(&journal);
    return calls;
}

TEST(a_window_has_its_calls_and_reads_little_else)
{
    if (!gw_exists("/proc/self/io"))
        skip();
    struct gw_path folder;
    gw_path_format(&folder, "%s/gpuwrap-packing-XXXXXX", gw_temporary_folder());
    assert_non_null(mkdtemp(folder.text));
    assert_true(gw_make_folders(GW_PATH("%s/" GW_JOURNAL_FOLDER, folder.text)));
    uint64_t size = write_journal(GW_RANK_PATH(folder.text, 0, GW_JOURNAL_SUFFIX));
    for (int from = 0; from + 2 <= SECONDS; from += 1 + (int)random_below(SECONDS / 10)) {
        const char *into = GW_PATH("%s/%d", folder.text, from);
        uint64_t before = bytes_read();
        assert_true(gw_make_folders(into));
        assert_true(gw_cut_window(&(struct gw_cut){folder.text, from, .to = from + 2}, into,
                                  &(struct gw_error){0}));
        assert_uint_in_range(bytes_read() - before, 2 * size / SECONDS, size / 10);
        assert_int_equal(calls_in(GW_RANK_PATH(into, 0, GW_JOURNAL_SUFFIX)),
                         2 * ROUNDS_PER_S * CALLS_PER_ROUND);
    }
    gw_remove_tree(folder.text);
}

RUN_TESTS(cmocka_unit_test(any_blocks_come_back_as_they_were),
          cmocka_unit_test(a_window_has_its_calls_and_reads_little_else))
