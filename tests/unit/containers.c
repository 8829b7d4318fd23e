/* containers.c - the hash tables, the spool and text, against plain models */
#include <stdio.h>
#include <unistd.h>

#include "archive/spool.h"
#include "cli/ranks.h"
#include "tests/unit/unit.h"
#include "util/figure.h"
#include "util/file.h"
#include "util/text.h"

TEST(a_map_agrees_with_an_array)
{
    enum { KEYS = 500 };
    uint32_t model[KEYS];
    struct gw_map map = {0};
    memset(model, 0xff, sizeof model);
    for (uint32_t step = 0; step < 100000; step++) {
        uint32_t key = random_below(KEYS);
        assert_int_equal(gw_map_get(&map, gw_pair(key, key % 3)), model[key]);
        model[key] = random_below(2) ? step : GW_NONE;
        if (model[key] == GW_NONE)
            gw_map_remove(&map, gw_pair(key, key % 3));
        else
            gw_map_set(&map, gw_pair(key, key % 3), step);
    }
    gw_map_free(&map);
}

TEST(interning_numbers_distinct_strings_in_order)
{
    struct gw_intern table = {0};
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < 2000; i++)
            assert_int_equal(gw_intern_text(&table, GW_PATH("%0*u", (int)i % 70, i)), i);
    assert_string_equal(gw_interned(&table, 73), "073");
    gw_intern_free(&table);
}

struct drained {
    struct gw_row last;
    uint64_t count, sum;
};

static void check_order(void *context, struct gw_row *row)
{
    struct drained *d = context;
    assert_true(
        row->track > d->last.track ||
        (row->track == d->last.track &&
         (row->start > d->last.start || (row->start == d->last.start && row->end <= d->last.end))));
    d->last = *row;
    d->count++;
    d->sum += gw_hash_word(0, row->range.id);
}

TEST(the_spool_sorts_any_number_of_runs)
{
    struct gw_spool spool = {.path = GW_PATH("spool-%d", getpid()), .run_rows = 50};
    static const uint64_t counts[] = {0, 1, 49, 50, 51, 100, 101, 4321};
    for (size_t i = 0; i < GW_LENGTH(counts); i++) {
        struct drained drained = {.last.start = -1};
        uint64_t sum = 0;
        for (uint64_t id = 0; id < counts[i]; id++) {
            gw_spool_add(&spool, &(struct gw_row){.track = random_below(3),
                                                  random_below(99),
                                                  random_below(9),
                                                  .range.id = id});
            sum += gw_hash_word(0, id);
        }
        gw_spool_drain(&spool, check_order, &drained);
        assert_int_equal(drained.count, counts[i]);
        assert_int_equal(drained.sum, sum);
        assert_false(gw_exists(spool.path));
    }
}

static void assert_owned_text(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    free(text);
}

TEST(only_valid_utf8_stays_as_it_is)
{
    assert_owned_text(gw_text_valid("aé€😀\n", false), "aé€😀\n");
    assert_owned_text(gw_text_valid("\n\x1b", true), "\\x0a\\x1b");
    assert_owned_text(gw_text_valid("\xc0\xaf\xed\xa0\x80\xf4\x90\x80\x80\xe2\x82", false),
                      "\\xc0\\xaf\\xed\\xa0\\x80\\xf4\\x90\\x80\\x80\\xe2\\x82");
}

TEST(figures_are_short)
{
    assert_string_equal(gw_figure_count(1234567).text, "1,234,567");
    assert_string_equal(gw_figure_time(1712 * GW_NS_PER_S).text, "1712 s");
    assert_string_equal(gw_figure_time(1500).text, "1.50 us");
    assert_string_equal(gw_figure_bytes(50 << 20).text, "50.0 MiB");
}

TEST(rank_lists_count_or_are_refused)
{
    static const char *const wrong[] = {"",    ",",     "1,", "-1",  "1-",         "3-1",
                                        "2,2", "0-5,3", "a",  "1;2", "99999999999"};
    assert_int_equal(gw_ranks_count("0-3, 17", 0, 100), 5);
    assert_int_equal(gw_ranks_count("0-3,17", 3, 16), 1);
    for (size_t i = 0; i < GW_LENGTH(wrong); i++)
        assert_int_equal(gw_ranks_count(wrong[i], 0, 100), -1);
}

RUN_TESTS(cmocka_unit_test(a_map_agrees_with_an_array),
          cmocka_unit_test(interning_numbers_distinct_strings_in_order),
          cmocka_unit_test(the_spool_sorts_any_number_of_runs),
          cmocka_unit_test(only_valid_utf8_stays_as_it_is), cmocka_unit_test(figures_are_short),
          cmocka_unit_test(rank_lists_count_or_are_refused))
