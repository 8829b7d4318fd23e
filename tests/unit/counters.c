/* counters.c - seeded properties of what samples stacks and names counters */
#include <unistd.h>

#include "counters/near.h"
#include "symbols/unwind.h"
#include "tests/unit/unit.h"

/* They last as long as the process. */
static struct gw_modules modules;

TEST(a_space_holds_the_last_mapping_of_each_address)
{
    enum { SIZE = 200 };
    uint64_t offsets[SIZE] = {0};
    uint32_t owners[SIZE] = {0};
    gw_space space = {0};
    for (uint32_t module = 1; module < 2000; module++) {
        uint64_t start = random_below(SIZE), length = 1 + random_below(30);
        uint64_t end = GW_MIN(start + length, SIZE), last = 0, covered = 0;
        gw_space_add(&space, (struct gw_mapping){start, end, module * 1000, module});
        for (uint64_t at = start; at < end; at++) {
            owners[at] = module;
            offsets[at] = module * 1000 + at - start;
        }
        GW_EACH (mapping, space) {
            assert_true(last <= mapping->start && mapping->start < mapping->end);
            for (last = mapping->start; last < mapping->end; last++, covered++) {
                assert_int_equal(owners[last], mapping->module);
                assert_int_equal(offsets[last], mapping->offset + last - mapping->start);
            }
        }
        for (int at = 0; at < SIZE; at++)
            covered -= !!owners[at];
        assert_int_equal(covered, 0);
    }
    free(space.at);
}

/* The stack is the program's to fill: here with addresses of real code and of the stack itself. */
TEST(any_stack_unwinds_within_bounds)
{
    enum { TOP = 1 << 20 };
    size_t deepest = 0;
    gw_space space = {0};
    gw_space_read(&space, &modules, getpid());
    assert_true(space.count >= 3);
    struct gw_unwinder *unwinder = gw_unwinder_create();
    struct gw_code own = {&modules, &space, GW_OWN_MACHINE, getpid(), gw_memory_read};
    for (int i = 0; GW_OWN_MACHINE && i < 20000; i++) {
        size_t words = random_below(200);
        uint64_t *stack = gw_zalloc(words + 1, 8);
        for (size_t j = 0; j <= words; j++) {
            const struct gw_mapping *code = &space.at[random_below(space.count)];
            stack[j] = random_below(4) ? code->start + random_below(code->end - code->start)
                                       : TOP + random_below(2000) - 100;
        }
        /* Half are as a blocked thread's, of which two registers are known. */
        struct gw_snapshot snapshot = {{i % 2 * (TOP + random_below(999)),
                                        i % 2 * (TOP + 8 * random_below(99)), TOP, stack[words]},
                                       (char *)stack,
                                       words * 8,
                                       random_below(3)};
        struct gw_frames frames;
        gw_unwind(unwinder, &own, &snapshot, &frames);
        assert_uint_in_range(frames.count, 1, GW_MOST_FRAMES);
        for (size_t j = 1; j < frames.count; j++)
            assert_uint_in_range(frames.at[j].module, 1, modules.list.count);
        deepest = GW_MAX(deepest, frames.count);
        if (i % 100 == 0) {
            gw_unwind_system_call(unwinder, &own, (uintptr_t)stack, &frames);
            gw_modules_sweep(&modules);
        }
        free(stack);
    }
    assert_true(deepest > 3 || !GW_OWN_MACHINE);
    gw_unwinder_destroy(unwinder);
    free(space.at);
}

static void assert_near(const char *wanted, const char *expected)
{
    static const char *const names[] = {"SQ_WAVES_SUM", "SQ_WAVES", "GRBM_COUNT", "SQ_WAVES"};
    char *text = gw_near_names(wanted, names, GW_LENGTH(names));
    assert_string_equal(text, expected);
    free(text);
}

TEST(near_names_come_nearest_first_and_once)
{
    assert_near("SQ_WAVE", "; near names are SQ_WAVES, SQ_WAVES_SUM");
    assert_near("grbm_cuont", "; near names are GRBM_COUNT");
    assert_near("TCC_HIT", "");
}

RUN_TESTS(cmocka_unit_test(a_space_holds_the_last_mapping_of_each_address),
          cmocka_unit_test(any_stack_unwinds_within_bounds),
          cmocka_unit_test(near_names_come_nearest_first_and_once))
