/* gpus.c - what amdgpu's files say of a GPU's place and of its energy */
#include <unistd.h>

#include "counters/amd_topology.h"
#include "counters/gpu_metrics.h"
#include "counters/source.h"
#include "tests/unit/unit.h"
#include "util/file.h"
#include "util/vec.h"

static char root[] = "/tmp/gpuwrap-gpus.XXXXXX";

static void put(const char *folder, const char *name, const void *data, size_t size)
{
    assert_true(gw_make_folders(GW_PATH("%s/%s", root, folder)));
    unlink(GW_PATH("%s/%s/%s", root, folder, name));
    assert_true(gw_write_file(GW_PATH("%s/%s/%s", root, folder, name), data, size));
}

static uint32_t place_of(uint32_t domain, uint32_t location, uint32_t driver_node)
{
    return gw_kfd_place_on_node(root, &(struct gw_rec_device){.pci_domain = domain,
                                                              .pci_bdf = location,
                                                              .driver_node = driver_node});
}

TEST(a_gpus_place_counts_those_that_a_control_group_hides)
{
    /* Two CPUs; two hidden GPUs; one in another domain; two partitions with one address. */
    static const char *const nodes[] = {"simd_count 0\nlocation_id 0\ndomain 0\n",
                                        "simd_count 0\nlocation_id 0\ndomain 0\n",
                                        "",
                                        "",
                                        "simd_count 440\nlocation_id 256\ndomain 1\n",
                                        "simd_count 440\nlocation_id 256\ndomain 0\n",
                                        "simd_count 440\nlocation_id 256\ndomain 0\n"};
    for (size_t i = 0; i < GW_LENGTH(nodes); i++)
        put(GW_PATH("%zu", i), "properties", nodes[i], strlen(nodes[i]));
    assert_int_equal(place_of(1, 256, 2), 3);
    assert_int_equal(place_of(0, 256, 3), 4);
    assert_int_equal(place_of(0, 256, 4), 5);
    assert_int_equal(place_of(0, 512, 2), 0);
}

struct metrics {
    unsigned char bytes[256];
};

/* `before`: the 16-bit fields between the head and the count. */
static struct metrics metrics_of(int content, size_t before, uint64_t count)
{
    struct metrics file;
    memset(&file, 0x11, sizeof file);
    memcpy(&file, (unsigned char[]){0, 1, 1, content}, 4);
    memcpy(file.bytes + 4 + 2 * before, &count, sizeof count);
    return file;
}

static uint64_t energy_in(struct metrics file, bool old_too)
{
    return gw_gpu_metrics_energy(file.bytes, sizeof file, old_too);
}

TEST(each_fixed_layout_gives_its_energy_count)
{
    static const size_t before[] = {[1] = 10, 10, 10, 6 + 4, 6 + 4 + 32, 6, 6 + 4, 6 + 4};
    for (int content = 1; content < (int)GW_LENGTH(before); content++) {
        assert_int_equal(energy_in(metrics_of(content, before[content], 77), true), 77);
        assert_int_equal(energy_in(metrics_of(content, before[content], 77), false),
                         content > 3 ? 77 : 0);
        assert_int_equal(energy_in(metrics_of(content, before[content], UINT64_MAX), true), 0);
    }
    assert_int_equal(energy_in(metrics_of(0, 10, 77), true), 0);
    assert_int_equal(energy_in(metrics_of(10, 10, 77), true), 0);
    struct metrics file = metrics_of(5, before[5], 77);
    for (size_t size = 0; size < 96; size++)
        assert_int_equal(gw_gpu_metrics_energy(file.bytes, size, true), 0);
}

TEST(the_tagged_layout_gives_its_energy_count)
{
    const struct __attribute__((packed)) {
        uint8_t head[4];
        int32_t attributes;
        uint64_t temperature_tag;
        uint16_t temperatures[3];
        uint64_t energy_tag, energy;
    } file = {{0, 0, 1, 9}, 2, 2 << 24 | 2 << 20 | 3, {7, 7, 7}, 6 << 20 | 7 << 10 | 1, 77};
    assert_int_equal(gw_gpu_metrics_energy((const void *)&file, sizeof file, false), 77);
    assert_int_equal(gw_gpu_metrics_energy((const void *)&file, sizeof file - 1, false), 0);
}

TEST(energy_goes_on_over_a_wrap_and_a_reset)
{
    static const struct {
        uint64_t count;
        double joules;
    } steps[] = {{0xfffe0000, 0}, {0xffff0000, 1}, {0x20000, 4}, {0x10000, 4}, {0x18000, 4.5}};
    static void *gpu; /* it lasts as long as the process */
    for (size_t i = 0; i < GW_LENGTH(steps); i++) {
        struct metrics file = metrics_of(4, 10, steps[i].count);
        put("bus/pci/devices/0000:c1:00.0", "gpu_metrics", &file, sizeof file);
        gpu = gpu ? gpu : gw_amdgpu_source.open(root, "0000:c1:00.0");
        assert_true(gw_amdgpu_source.read(gpu, GW_COUNTER_GPU_ENERGY) == steps[i].joules);
    }
}

__attribute__((constructor)) static void make_root(void)
{
    if (!mkdtemp(root))
        abort();
}

__attribute__((destructor)) static void remove_root(void)
{
    gw_remove_tree(root);
}

RUN_TESTS(cmocka_unit_test(a_gpus_place_counts_those_that_a_control_group_hides),
          cmocka_unit_test(each_fixed_layout_gives_its_energy_count),
          cmocka_unit_test(the_tagged_layout_gives_its_energy_count),
          cmocka_unit_test(energy_goes_on_over_a_wrap_and_a_reset))
