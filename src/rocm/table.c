/* table.c - finding a slot in any release's tables */
#include "rocm/table.h"

#include <stddef.h>

/* Until ROCm 5.6, slots were inserted into the AMD table without a change of version, so only its
 * size tells the layouts apart. Since then, all tables have only grown at the end. */
enum { AMD_BYTES_5_2 = 400, AMD_BYTES_5_5 = 424, AMD_BYTES_5_6 = 456, AMD_BYTES_6_0 = 552 };
enum { NEWEST_ROOT_MAJOR = 3, NEWEST_PART_MAJOR = 2 };

static const enum gw_hsa_slot first_slots[] = {
    [GW_HSA_CORE] = GW_SLOT_hsa_init,
    [GW_HSA_AMD] = GW_SLOT_hsa_amd_coherency_get_type,
    [GW_HSA_FINALIZER] = GW_SLOT_hsa_ext_program_create,
    [GW_HSA_IMAGE] = GW_SLOT_hsa_ext_image_get_capability,
    [GW_HSA_TOOLS] = GW_SLOT_hsa_amd_tool_scratch_event_alloc_start,
};

static const struct insertion {
    enum gw_hsa_slot first, last;
    uint32_t since_bytes;
} insertions[] = {
    {GW_SLOT_hsa_amd_memory_async_copy_on_engine, GW_SLOT_hsa_amd_memory_copy_engine_status,
     AMD_BYTES_5_6},
    {GW_SLOT_hsa_amd_spm_acquire, GW_SLOT_hsa_amd_spm_set_dest_buffer, AMD_BYTES_5_5},
};

static bool has(const struct gw_hsa_version *version, size_t index)
{
    return sizeof *version + (index + 1) * sizeof(void *) <= version->bytes;
}

static struct gw_hsa_table *part_of(const struct gw_hsa_root *root, enum gw_hsa_part part)
{
    struct gw_hsa_table *table = has(&root->version, part) ? root->parts[part] : NULL;
    return table && table->version.major && table->version.major <= NEWEST_PART_MAJOR ? table
                                                                                      : NULL;
}

bool gw_hsa_known(const struct gw_hsa_root *root)
{
    if (!root->version.major || root->version.major > NEWEST_ROOT_MAJOR)
        return false;
    const struct gw_hsa_table *core = part_of(root, GW_HSA_CORE), *amd = part_of(root, GW_HSA_AMD);
    if (!core || !amd || !has(&core->version, first_slots[GW_HSA_AMD] - 1))
        return false;
    uint32_t bytes = amd->version.bytes;
    if (amd->version.major > 1)
        return bytes >= AMD_BYTES_6_0;
    return bytes == AMD_BYTES_5_2 || bytes == AMD_BYTES_5_5 || bytes == AMD_BYTES_5_6;
}

void **gw_hsa_slot(const struct gw_hsa_root *root, enum gw_hsa_slot slot)
{
    enum gw_hsa_part part = GW_HSA_TOOLS;
    while (slot < first_slots[part])
        part--;
    struct gw_hsa_table *table = gw_hsa_known(root) ? part_of(root, part) : NULL;
    if (!table)
        return NULL;

    size_t index = slot - first_slots[part];
    for (size_t i = 0; part == GW_HSA_AMD && i < sizeof insertions / sizeof *insertions; i++) {
        const struct insertion *inserted = &insertions[i];
        if (table->version.bytes >= inserted->since_bytes || slot < inserted->first)
            continue;
        if (slot <= inserted->last)
            return NULL;
        index -= inserted->last - inserted->first + 1;
    }
    return has(&table->version, index) ? &table->slots[index] : NULL;
}

/* No version tells of batches, so the span of releases is taken wide: it starts with a function
 * that is older than the fault, and ends with one that is newer than its cure. */
struct gw_hsa_habits gw_hsa_habits_of(const struct gw_hsa_root *root)
{
    return (struct gw_hsa_habits){
        .keeps_back = root->parts[GW_HSA_AMD]->version.major > 1,
        .mishandles_wraps = gw_hsa_slot(root, GW_SLOT_hsa_amd_signal_wait_all) &&
                            !gw_hsa_slot(root, GW_SLOT_hsa_amd_queue_create),
    };
}
