/* rocm.c - the parts of the ROCm plugin that depend on releases and GPUs that no test runs on */
#include "probe/handles.h"
#include "probe/wordmap.h"
#include "rocm/announced.h"
#include "rocm/blit.h"
#include "rocm/descriptor.h"
#include "rocm/table.h"
#include "tests/unit/unit.h"

/* ---- Table layouts ---- */

enum { CORE_BYTES = 16 + 125 * 8, ABSENT = -1 };

static struct {
    struct gw_hsa_version version;
    void *slots[128];
} parts[6];
static struct {
    struct gw_hsa_version version;
    void *parts[6];
} root;

static const struct gw_hsa_root *release(uint32_t root_major, uint32_t major, uint32_t amd_bytes)
{
    root.version = (struct gw_hsa_version){.major = root_major, .bytes = root_major < 3 ? 48 : 64};
    for (int i = 0; i < 6; i++) {
        parts[i].version = (struct gw_hsa_version){.major = major, .bytes = 64};
        root.parts[i] = &parts[i];
    }
    parts[GW_HSA_CORE].version.bytes = CORE_BYTES;
    parts[GW_HSA_AMD].version.bytes = amd_bytes;
    return (const struct gw_hsa_root *)&root;
}

static long index_in(enum gw_hsa_part part, enum gw_hsa_slot slot)
{
    void **place = gw_hsa_slot((const struct gw_hsa_root *)&root, slot);
    return place ? place - parts[part].slots : ABSENT;
}

#define AMD_INDEX(name) index_in(GW_HSA_AMD, GW_SLOT_hsa_amd_##name)

TEST(slots_follow_each_release)
{
    static const struct {
        uint32_t root_major, major, bytes;
        long on_engine, intercept_create, rect, spm, cu_get_mask, handle_create, batch_copy;
    } releases[] = {
        {1, 1, 400, ABSENT, 35, 38, ABSENT, 47, ABSENT, ABSENT}, /* 5.2 to 5.4 */
        {1, 1, 424, ABSENT, 35, 38, 47, 50, ABSENT, ABSENT},     /* 5.5 */
        {1, 1, 456, 16, 37, 40, 49, 52, ABSENT, ABSENT},         /* 5.6, 5.7 */
        {2, 2, 552, 16, 37, 40, 49, 52, 57, ABSENT},             /* 6.0 */
        {3, 2, 560, 16, 37, 40, 49, 52, 57, ABSENT},             /* 6.1 */
        {3, 2, 584, 16, 37, 40, 49, 52, 57, ABSENT},             /* 6.3 */
        {3, 2, 624, 16, 37, 40, 49, 52, 57, ABSENT},             /* 7.2 */
        {3, 2, 760, 16, 37, 40, 49, 52, 57, 78},                 /* later */
    };
    for (size_t i = 0; i < sizeof releases / sizeof *releases; i++) {
        __auto_type r = &releases[i];
        assert_true(gw_hsa_known(release(r->root_major, r->major, r->bytes)));
        assert_int_equal(AMD_INDEX(memory_async_copy), 15);
        assert_int_equal(AMD_INDEX(memory_async_copy_on_engine), r->on_engine);
        assert_int_equal(AMD_INDEX(queue_intercept_create), r->intercept_create);
        assert_int_equal(AMD_INDEX(memory_async_copy_rect), r->rect);
        assert_int_equal(AMD_INDEX(spm_acquire), r->spm);
        assert_int_equal(AMD_INDEX(queue_cu_get_mask), r->cu_get_mask);
        assert_int_equal(AMD_INDEX(vmem_handle_create), r->handle_create);
        assert_int_equal(AMD_INDEX(memory_async_batch_copy), r->batch_copy);
        assert_int_equal(index_in(GW_HSA_CORE, GW_SLOT_hsa_queue_create), 7);
        struct gw_hsa_habits habits = gw_hsa_habits_of((const struct gw_hsa_root *)&root);
        assert_int_equal(habits.keeps_back, r->bytes >= 552);
        assert_int_equal(habits.mishandles_wraps, r->bytes == 624);
        assert_int_equal(index_in(GW_HSA_CORE, GW_SLOT_hsa_executable_destroy), 84);
        assert_int_equal(index_in(GW_HSA_TOOLS, GW_SLOT_hsa_amd_tool_scratch_event_alloc_end),
                         r->root_major < 3 ? ABSENT : 1);
    }
}

TEST(unknown_layouts_are_refused)
{
    assert_false(gw_hsa_known(release(4, 2, 584)));
    assert_false(gw_hsa_known(release(3, 3, 584)));
    assert_false(gw_hsa_known(release(1, 1, 392)));
    assert_false(gw_hsa_known(release(1, 1, 440)));
    assert_false(gw_hsa_known(release(2, 2, 456)));
    assert_int_equal(AMD_INDEX(memory_async_copy), ABSENT);

    const struct gw_hsa_root *tables = release(3, 2, 584);
    root.parts[GW_HSA_IMAGE] = NULL;
    assert_int_equal(index_in(GW_HSA_IMAGE, GW_SLOT_hsa_ext_image_create), ABSENT);
    assert_true(gw_hsa_known(tables));
    parts[GW_HSA_CORE].version.bytes -= 8;
    assert_false(gw_hsa_known(tables));
}

/* ---- Registers ---- */

TEST(registers_follow_each_gpu)
{
    static const struct {
        const char *target;
        uint16_t properties;
        int arch, accum, sgpr, wave;
    } gpus[] = {
        {"gfx906", 0, 88, 0, 48, 64},         {"gfx908", 0, 88, 88, 48, 64},
        {"gfx90a", 0, 152, 24, 48, 64},       {"gfx90c", 0, 88, 0, 48, 64},
        {"gfx942", 0, 152, 24, 48, 64},       {"gfx950", 0, 152, 24, 48, 64},
        {"gfx1030", 0, 88, 0, 128, 64},       {"gfx1100", 1 << 10, 176, 0, 128, 32},
        {"gfx1300", 1 << 10, -1, -1, -1, -1}, {"", 0, -1, -1, -1, -1},
    };
    for (size_t i = 0; i < sizeof gpus / sizeof *gpus; i++) {
        struct gw_descriptor descriptor = {
            .rsrc1 = 0xaf0000 | 5 << 6 | 21, .rsrc3 = 37, .properties = gpus[i].properties};
        struct gw_rec_kernel kernel = gw_descriptor_read(gpus[i].target, &descriptor);
        assert_int_equal(kernel.arch_vgpr, gpus[i].arch);
        assert_int_equal(kernel.accum_vgpr, gpus[i].accum);
        assert_int_equal(kernel.sgpr, gpus[i].sgpr);
        assert_int_equal(kernel.wave_size, gpus[i].wave);
    }
    assert_int_equal(gw_descriptor_read("gfx90a", NULL).sgpr, -1);
}

/* ---- The arguments of HIP's copy and fill kernels ---- */

#define FROM UINT64_C(0x7f0000000000)
#define TO UINT64_C(0x7e0000000000)

/* 0 if the arguments are refused. */
static uint64_t blit_bytes(const char *name, uint32_t grid, const uint64_t arguments[16])
{
    struct gw_transfer transfer;
    return gw_blit_read(gw_blit_named(name), arguments, 16 * sizeof *arguments,
                        (uint32_t[]){grid, 1, 1}, &transfer)
               ? transfer.bytes
               : 0;
}

#define BLIT(name, grid, ...) blit_bytes("__amd_rocclr_" name, grid, (uint64_t[16]){__VA_ARGS__})

TEST(blits_of_other_releases_are_read)
{
    assert_int_equal(BLIT("copyBuffer", 1024, FROM, TO, 0, 1, 1001, 8), 1001);
    assert_int_equal(BLIT("copyBufferAligned", 256, FROM, TO, 0, 0, 100, 16), 1600);
    uint64_t around = 3 | 1 << 16 | UINT64_C(1) << 32 | UINT64_C(5) << 48;
    assert_int_equal(BLIT("fillBufferUnAligned", 256, TO + 5, [4] = 10, [12] = TO + 16, around),
                     3 + 8 + 160 + 8 + 5);
}

TEST(blits_that_disagree_with_themselves_are_refused)
{
    assert_int_equal(BLIT("copyBuffer", 256, FROM, TO, 4096, UINT64_C(16) << 32, TO + 2048), 0);
    assert_int_equal(BLIT("copyBuffer", 256, FROM, TO, 0, 0, 5000, 1), 0);
    assert_int_equal(BLIT("fillBufferAligned", 256, TO, FROM, 1 | UINT64_C(8) << 32, TO - 8), 0);
    assert_int_equal(BLIT("fillBufferAligned", 256, 0, 0, TO, 0, FROM, 1, 0, 9000), 0);
    assert_int_equal(BLIT("fillBufferUnAligned", 256, TO, [4] = 10, [12] = TO + 16), 0);
    assert_int_equal(BLIT("copyBufferBatch", 256, FROM, TO, 64), 0);
    assert_int_equal(gw_blit_named("__amd_rocclr_initHeap"), GW_BLIT_NONE);
}

/* ---- Containers, against a plain array ---- */

enum { KEYS = 1500 };

TEST(containers_agree_with_an_array)
{
    static struct gw_handles handles;
    static uint64_t expected[KEYS];
    struct gw_wordmap map = {0};
    uint64_t random = 1;
    for (uint64_t step = 1; step < 200000; step++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        size_t i = (random >> 33) % KEYS;
        uint64_t key = TO + 64 * i;
        struct gw_wordmap_entry *entry = gw_wordmap_find(&map, key);
        assert_int_equal(gw_wordmap_get(&map, key), expected[i]);
        assert_int_equal(gw_handles_get(&handles, key), expected[i]);
        if (random >> 63) {
            gw_wordmap_add(&map, key)->values[0] = expected[i] = step;
            assert_true(gw_handles_put(&handles, key, step));
        } else {
            gw_wordmap_remove(&map, entry);
            assert_int_equal(gw_handles_remove(&handles, key), expected[i]);
            expected[i] = 0;
        }
    }
    gw_wordmap_clear(&map);
}

TEST(a_full_table_of_handles_refuses_and_recovers)
{
    static struct gw_handles handles;
    uint64_t refused = 1;
    while (gw_handles_put(&handles, refused, refused))
        refused++;
    assert_uint_in_range(refused, GW_HANDLE_SLOTS / 2, GW_HANDLE_SLOTS + 1);
    for (uint64_t handle = 1; handle < refused; handle++)
        assert_int_equal(gw_handles_remove(&handles, handle), handle);
    assert_true(gw_handles_put(&handles, refused, 1));
    assert_false(gw_handles_put(&handles, 0, 1));
}

/* ---- Announced transfers ---- */

static void announce(uint64_t to, bool lasting, bool first)
{
    assert_true(gw_announced_add(&(struct gw_announcement){{to, 0, 8}, 8, lasting, first}));
}

static bool is_announced(uint64_t to)
{
    return gw_announced_maybe(to) && gw_announced_find(to, 0, &(struct gw_announced){0}) &&
           gw_announced_exactly(&(struct gw_transfer){to, 0, 8});
}

TEST(graphs_and_the_latest_transfers_stay_announced)
{
    enum { GRAPH = 1, MANY = 5 * GW_ANNOUNCED_KEPT };
    announce(GRAPH, true, true);
    for (uint64_t to = GRAPH; to <= MANY; to++)
        announce(to, false, true);
    assert_true(is_announced(GRAPH) && !is_announced(GRAPH + 1));
    for (uint64_t to = MANY - GW_ANNOUNCED_KEPT + 1; to <= MANY; to++)
        assert_true(is_announced(to));

    for (uint64_t to = MANY + 1; to <= 2 * (uint64_t)MANY; to++) /* one batch */
        announce(to, false, to == MANY + 1);
    assert_true(is_announced(MANY + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slots_follow_each_release),
        cmocka_unit_test(unknown_layouts_are_refused),
        cmocka_unit_test(registers_follow_each_gpu),
        cmocka_unit_test(blits_of_other_releases_are_read),
        cmocka_unit_test(blits_that_disagree_with_themselves_are_refused),
        cmocka_unit_test(containers_agree_with_an_array),
        cmocka_unit_test(a_full_table_of_handles_refuses_and_recovers),
        cmocka_unit_test(graphs_and_the_latest_transfers_stay_announced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
