/* text.c - text for people, and lists of ranks from them */
#include "util/text.h"

#include "cli/ranks.h"
#include "clock/ticks.h"
#include "tests/unit/unit.h"
#include "util/figure.h"
#include "util/vec.h"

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

RUN_TESTS(cmocka_unit_test(only_valid_utf8_stays_as_it_is), cmocka_unit_test(figures_are_short),
          cmocka_unit_test(rank_lists_count_or_are_refused))
