/* text.c - text for people, and lists of ranks from them */
#include "util/text.h"

#include "tests/unit/unit.h"
#include "util/command.h"
#include "util/figure.h"
#include "util/ranks.h"
#include "util/ticks.h"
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

TEST(commands_keep_only_what_is_harmless)
{
    static const char *const kept[] = {
        "./app 12 -3 0.5 1e-6 123456789 20000000000 4294967296 0.000000000001 ''",
        "app --steps 5 --n=5 --use_GPU -v -in -O3 - -- --empty= lr=0.1",
        "app --numTimeSteps --fp16 MAX_L2=3 Nx2=8",
        "app /dev/null . --in=/dev/null -I/dev out=/dev/null",
    };
    static const char *const changed[][2] = {
        {"app word --token=abc --password abc", "app ... --token=... --password ..."},
        {"app -psecret -pS3 -p=abc -Dkey=abc -9abc -_abc", "app -p... -p... -p=... -D... ... ..."},
        {"app KEY=abc c2VjcmV0= c2VjcmU== =abc", "app ... ... ... ..."},
        {"app postgres://me:abc@db/x /dev/null/abc /dev/abc", "app ... ... ..."},
        {"app 4111111111111111 --pin=1234567891 1.234567891 1e1234 0x1f",
         "app ... --pin=... ... ... ..."},
        {"app --a1b2c3d4e5 '--a b' ---abc --=abc", "app ... ... ... ..."},
        {"app --Xk3_fQ9zLmA2-b7 aB3dE9xQ7=1 --aBcDeFgHiJ", "app ... ... ..."},
        {"sh -c 'app --token 5' 'it'\\''s 7' 8", "sh -c ... ... 8"},
        {"'postgres: me abc' 1", "... 1"},
        {"app 'cut 1 sho...", "app ..."},
    };
    for (size_t i = 0; i < GW_LENGTH(kept); i++)
        assert_owned_text(gw_command_screen_line(kept[i], strlen(kept[i])), kept[i]);
    for (size_t i = 0; i < GW_LENGTH(changed); i++)
        assert_owned_text(gw_command_screen_line(*changed[i], strlen(*changed[i])), changed[i][1]);

    char cut[] = "a title\0null\0"
                 "1234";
    struct gw_bytes words =
        gw_command_screen((struct gw_bytes){cut, sizeof cut - 1}, "/dev", "/app");
    assert_owned_text(gw_text_command(words.data, words.size), "/app null ...");
    free(words.data);
}

RUN_TESTS(cmocka_unit_test(commands_keep_only_what_is_harmless),
          cmocka_unit_test(only_valid_utf8_stays_as_it_is), cmocka_unit_test(figures_are_short),
          cmocka_unit_test(rank_lists_count_or_are_refused))
