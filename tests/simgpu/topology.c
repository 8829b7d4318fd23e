/* topology.c - the machine: node 0 is the CPU, nodes 1..N are gfx90a GPUs.
 * Each GPU has a PCIe link to the CPU and an xGMI link to every other GPU. */
#include "sim.h"

#include <linux/kfd_sysfs.h>
#include <string.h>
#include <unistd.h>

static void put(FILE *out, const char *key, uint64_t value)
{
    fprintf(out, "%s %llu\n", key, (unsigned long long)value);
}

/* rocprofv3 insists on every property, even those that mean nothing for a node. */
static void put_zeros(FILE *out, const char *keys)
{
    for (int length; (length = strcspn(keys, " ")); keys += length + !!keys[length])
        fprintf(out, "%.*s 0\n", length, keys);
}

static void print_cpu(FILE *out)
{
    put_zeros(out, "simd_count caches_count cpu_core_id_base simd_id_base max_waves_per_simd "
                   "lds_size_in_kb gds_size_in_kb num_gws wave_front_size array_count "
                   "simd_arrays_per_engine cu_per_simd_array simd_per_cu max_slots_scratch_cu "
                   "gfx_target_version vendor_id device_id location_id domain drm_render_minor "
                   "hive_id num_sdma_engines num_sdma_xgmi_engines num_sdma_queues_per_engine "
                   "num_cp_queues");
    put(out, "cpu_cores_count", sysconf(_SC_NPROCESSORS_ONLN));
    put(out, "mem_banks_count", 1);
    put(out, "io_links_count", sim_config()->gpus);
    put(out, "max_engine_clk_ccompute", 2000);
}

static void print_gpu(FILE *out, unsigned gpu)
{
    unsigned gpus = sim_config()->gpus;
    put(out, "gfx_target_version", 90010);
    put(out, "vendor_id", 0x1002);
    put(out, "device_id", SIM_DEVICE_ID);
    put(out, "location_id", (0xc1 + gpu) << 8);
    put(out, "unique_id", 0x51d0000000000000ull + gpu);
    put(out, "hive_id", gpus > 1);
    put(out, "drm_render_minor", SIM_FIRST_RENDER_MINOR + gpu);
    put(out, "capability",
        HSA_CAP_DOORBELL_TYPE_2_0 << HSA_CAP_DOORBELL_TYPE_TOTALBITS_SHIFT |
            HSA_CAP_SRAM_EDCSUPPORTED);
    put(out, "fw_version", 78);
    put(out, "sdma_fw_version", 8);
    put(out, "max_engine_clk_fcompute", 1700);

    put(out, "simd_count", 104 * 4);
    put(out, "simd_per_cu", 4);
    put(out, "simd_id_base", 0x80000000u + gpu * 0x1000);
    put(out, "array_count", 8);
    put(out, "simd_arrays_per_engine", 1);
    put(out, "cu_per_simd_array", 13);
    put(out, "max_waves_per_simd", 8);
    put(out, "wave_front_size", 64);
    put(out, "lds_size_in_kb", 64);
    put(out, "max_slots_scratch_cu", 32);

    put_zeros(out, "cpu_cores_count cpu_core_id_base gds_size_in_kb domain "
                   "max_engine_clk_ccompute local_mem_size");
    put(out, "num_cp_queues", 24);
    put(out, "num_gws", 64); /* without them, HIP refuses cooperative launches */
    put(out, "num_sdma_engines", 2);
    put(out, "num_sdma_xgmi_engines", 3);
    put(out, "num_sdma_queues_per_engine", 8);
    put(out, "mem_banks_count", 1);
    put(out, "caches_count", 2);
    put(out, "io_links_count", gpus);
}

static void print_bank(FILE *out, unsigned node)
{
    uint64_t ram = (uint64_t)sysconf(_SC_PHYS_PAGES) * SIM_PAGE;
    put(out, "heap_type", node ? HSA_MEM_HEAP_TYPE_FB_PUBLIC : HSA_MEM_HEAP_TYPE_SYSTEM);
    put(out, "size_in_bytes", node ? sim_config()->vram_bytes : ram);
    put(out, "width", node ? 4096 : 64);
    put(out, "mem_clk_max", 1600);
    put(out, "flags", 0);
}

static void print_cache(FILE *out, unsigned gpu, unsigned index)
{
    put(out, "processor_id_low", 0x80000000u + gpu * 0x1000);
    put(out, "level", index + 1);
    put(out, "size", index ? 8192 : 16);
    put(out, "cache_line_size", 64);
    put_zeros(out, "cache_lines_per_tag association latency");
    put(out, "type", HSA_CACHE_TYPE_DATA | HSA_CACHE_TYPE_HSACU);
}

/* A node's links lead to all other nodes, in order. */
static void print_link(FILE *out, unsigned from, unsigned index)
{
    unsigned to = index < from ? index : index + 1;
    bool xgmi = from && to;
    put(out, "type", xgmi ? HSA_IOLINK_TYPE_XGMI : HSA_IOLINK_TYPE_PCIEXPRESS);
    put(out, "node_from", from);
    put(out, "node_to", to);
    put_zeros(out, "version_major version_minor min_latency max_latency min_bandwidth "
                   "recommended_transfer_size");
    put(out, "weight", xgmi ? 15 : 20);
    put(out, "max_bandwidth", xgmi ? 50000 : 32000);
    put(out, "flags", HSA_IOLINK_FLAGS_ENABLED);
}

static bool print_node_file(FILE *out, unsigned node, const char *file)
{
    unsigned index;
    if (!strcmp(file, "gpu_id"))
        fprintf(out, "%u\n", node ? SIM_FIRST_GPU_ID + node - 1 : 0);
    else if (!strcmp(file, "name"))
        fputs(node ? "aldebaran\n" : "\n", out);
    else if (!strcmp(file, "properties"))
        node ? print_gpu(out, node - 1) : print_cpu(out);
    else if (!strcmp(file, "mem_banks/0/properties"))
        print_bank(out, node);
    else if (node && sscanf(file, "caches/%u/", &index) == 1)
        print_cache(out, node - 1, index);
    else if (sscanf(file, "io_links/%u/", &index) == 1)
        print_link(out, node, index);
    else
        return false;
    return true;
}

bool topology_print(FILE *out, const char *path)
{
    unsigned node;
    int file = 0;
    if (!strcmp(path, "generation_id"))
        fputs("1\n", out);
    else if (!strcmp(path, "system_properties"))
        put(out, "platform_rev", 1);
    else if (sscanf(path, "nodes/%u/%n", &node, &file) == 1 && file && node <= sim_config()->gpus)
        return print_node_file(out, node, path + file);
    else
        return false;
    return true;
}

/* All GPUs share the process's 47-bit address space. */
int topology_apertures(struct kfd_ioctl_get_process_apertures_new_args *args)
{
    struct kfd_process_device_apertures *out = (void *)args->kfd_process_device_apertures_ptr;
    unsigned gpus = sim_config()->gpus;
    for (unsigned gpu = 0; gpu < gpus && gpu < args->num_of_nodes; gpu++)
        out[gpu] = (struct kfd_process_device_apertures){
            .gpu_id = SIM_FIRST_GPU_ID + gpu,
            .lds_base = 1ull << 48,
            .lds_limit = (1ull << 48) + UINT32_MAX,
            .scratch_base = 2ull << 48,
            .scratch_limit = (2ull << 48) + UINT32_MAX,
            .gpuvm_base = 0x10000,
            .gpuvm_limit = (1ull << 47) - 1,
        };
    if (!args->num_of_nodes || args->num_of_nodes > gpus)
        args->num_of_nodes = gpus;
    return 0;
}
