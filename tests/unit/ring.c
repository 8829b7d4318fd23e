/* ring.c - the probe's writer against the recorder's drain, in one process for ThreadSanitizer */
#include <sys/mman.h>

#include "journal/reader.h"
#include "probe/internal.h"
#include "recorder/drain.h"
#include "recorder/scribe.h"
#include "tests/unit/unit.h"
#include "util/file.h"

enum { WRITERS = 3, RECORDS = 100000 };

static struct gw_service service;
static _Atomic int writing = WRITERS;

/* Stands in for process.c, which would map the ring a second time: the sanitizer must see one
 * address. */
struct gw_probe gw_probe;
struct gw_hub *gw_hub;

void gw_process_detach(void)
{
    abort();
}

static void announce(struct gw_news news)
{
    pthread_mutex_lock(&service.lock);
    GW_PUSH(service.news, news);
    pthread_mutex_unlock(&service.lock);
}

/* Records of three sizes, numbered, so that they meet the ring's edge at every offset. */
static void *write_records(void *unused)
{
    struct gw_thread thread = {.mask = GW_RING_MIN_BYTES - 1};
    thread.ring = mmap(NULL, sizeof *thread.ring + GW_RING_MIN_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    announce((struct gw_news){
        .kind = GW_NEWS_RING, .process = 1, .ring = thread.ring, .use = GW_RING_THREAD});
    for (uint32_t i = 0; i < RECORDS; i++) {
        uint64_t size = gw_hash_word(0, i) % 3;
        if (size == 0)
            GW_EMIT(&thread, LEAVE, i, gw_now(), 0);
        else if (size == 1)
            GW_EMIT(&thread, RECV, i, gw_now(), .bytes = i);
        else
            GW_EMIT(&thread, GPU, i, gw_now(), .bytes = i);
    }
    if (!--writing)
        announce((struct gw_news){.kind = GW_NEWS_ENDED, .ticks = gw_now()});
    return unused;
}

static void check_ring(struct gw_journal *journal, const struct gw_journal_ring *ring)
{
    struct gw_cursor cursor = {journal, .ring = ring};
    uint64_t expected = 0, time = 0;
    for (struct gw_record record; gw_cursor_next(&cursor, &record); time = record.ticks) {
        assert_true(record.ticks >= time);
        if (record.type == GW_REC_GAP) /* a very slow machine */
            expected += ((const struct gw_rec_gap *)record.payload)->records;
        if (record.type == GW_REC_STALL || record.type == GW_REC_GAP)
            continue;
        if (record.type == GW_REC_RECV)
            assert_int_equal(((const struct gw_rec_message *)record.payload)->bytes, expected);
        if (record.type == GW_REC_GPU)
            assert_int_equal(((const struct gw_rec_gpu *)record.payload)->bytes, expected);
        assert_int_equal(record.argument, expected++);
    }
    assert_int_equal(expected + ring->loss.records, RECORDS);
}

TEST(every_record_reaches_the_journal_whole_and_in_order)
{
    const char *path = GW_PATH("ring-%d.journal", getpid());
    struct gw_block_writer writer;
    pthread_t threads[WRITERS];
    assert_true(gw_service_prepare(&service, GW_CLOCK_RAW, GW_RING_MIN_BYTES));
    assert_true(gw_blocks_create(&writer, path, GW_JOURNAL_MAGIC, GW_JOURNAL_VERSION));
    struct gw_identity identity = {.name = "trace", .expected = 1};
    gw_blocks_add(&writer, GW_BLOCK_IDENTITY, 0, &identity, sizeof identity);
    /* Its directory does not exist, so it leaves no status. */
    struct gw_home home = {&(struct gw_options){0}, .identity = &identity, .status = {.fd = -1},
                           .path = "nowhere", .held = {"nowhere"}};
    static struct gw_store store;
    gw_store_open(&store, &home, &writer, (struct gw_block_writer){.fd = -1}, 0);
    gw_hub = service.hub;
    announce((struct gw_news){.kind = GW_NEWS_PROCESS, .process = 1, .pid = getpid()});
    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_records, NULL), 0);
    struct gw_room room = gw_room_start(&writer, INT64_MAX, &identity, NULL);
    static struct gw_rounds backlog;
    gw_rounds_init(&backlog, 1, true);
    backlog.limit = 2 * GW_RING_MIN_BYTES; /* so that the drain has to wait too */
    gw_drain_start(&(struct gw_drain_setup){&service, .backlog = &backlog, .checks = true});
    gw_scribe_run(&(struct gw_scribe_setup){&backlog, &store, &room, .command = {"ring", 5}});
    for (int i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    assert_true(gw_blocks_close(&writer));

    struct gw_journal journal;
    assert_true(gw_journal_open(&journal, path, &(struct gw_error){0}));
    unlink(path);
    assert_int_equal(journal.rings.count, WRITERS);
    GW_EACH (ring, journal.rings)
        check_ring(&journal, ring);
    gw_journal_close(&journal);
}

RUN_TESTS(cmocka_unit_test(every_record_reaches_the_journal_whole_and_in_order))
