/* containers.c - the hash tables, against plain models */
#include <stdio.h>

#include "tests/unit/unit.h"
#include "util/file.h"
#include "util/map.h"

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

RUN_TESTS(cmocka_unit_test(a_map_agrees_with_an_array),
          cmocka_unit_test(interning_numbers_distinct_strings_in_order))
