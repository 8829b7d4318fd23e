/* kernel.c - defining each kernel when it is first dispatched
 *
 * Libraries load tens of thousands of kernels and run a few, so nothing is read at load time. */
#include "rocm/plugin.h"

#include <hsa/hsa_ven_amd_loader.h>
#include <stdlib.h>

#include "gpu/filter.h"
#include "probe/wordmap.h"
#include "rocm/blit.h"
#include "rocm/descriptor.h"

enum { KERNEL, EXECUTABLE }; /* the values of an entry */

_Atomic uint32_t gw_kernel_epoch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gw_wordmap kernels; /* by address */
static hsa_ven_amd_loader_1_00_pfn_t loader;

struct search {
    uint64_t object;
    char *name;
    uint32_t argument_bytes;
};

static hsa_status_t match(hsa_executable_t executable, hsa_executable_symbol_t symbol, void *data)
{
    (void)executable;
    __typeof__(hsa_executable_symbol_get_info) *info = GW_HSA(hsa_executable_symbol_get_info);
    struct search *search = data;
    hsa_symbol_kind_t kind;
    uint64_t object;
    uint32_t length;
    if (info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_TYPE, &kind) || kind != HSA_SYMBOL_KIND_KERNEL ||
        info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &object) ||
        object != search->object || info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH, &length))
        return HSA_STATUS_SUCCESS;
    info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE, &search->argument_bytes);
    search->name = calloc(length + 1, 1); /* the runtime writes no terminator */
    if (search->name)
        info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME, search->name);
    return HSA_STATUS_INFO_BREAK;
}

/* The symbol of a descriptor ends in ".kd". Older code objects have neither. */
static bool strip_suffix(char *name)
{
    char *suffix = name ? strrchr(name, '.') : NULL;
    if (!suffix || strcmp(suffix, ".kd"))
        return false;
    *suffix = 0;
    return true;
}

static struct gw_kernel define(const struct gw_hsa_device *device, uint64_t object,
                               hsa_executable_t *executable)
{
    struct search search = {.object = object};
    const void *descriptor = NULL;
    if (loader.hsa_ven_amd_loader_query_executable &&
        !loader.hsa_ven_amd_loader_query_executable((const void *)object, executable))
        GW_HSA(hsa_executable_iterate_symbols)(*executable, match, &search);
    if (strip_suffix(search.name))
        loader.hsa_ven_amd_loader_query_host_address((const void *)object, &descriptor);

    const char *name = search.name ? search.name : GW_UNNAMED_KERNEL;
    struct gw_rec_kernel record = gw_descriptor_read(device->target, descriptor);
    struct gw_kernel kernel = {gw_new_id(GW_REC_KERNEL), gw_blit_named(name),
                               search.argument_bytes};
    record.name = gw_text(name);
    gw_define(GW_REC_KERNEL, kernel.id, &record, sizeof record);
    gw_filter_learn(kernel.id, name);
    free(search.name);
    return kernel;
}

struct gw_kernel gw_kernel_at(const struct gw_hsa_device *device, uint64_t object)
{
    struct gw_kernel kernel = {0};
    pthread_mutex_lock(&lock);
    struct gw_wordmap_entry *entry = gw_wordmap_find(&kernels, object);
    if (entry)
        memcpy(&kernel, &entry->values[KERNEL], sizeof kernel);
    pthread_mutex_unlock(&lock);
    if (entry)
        return kernel;

    /* The loader has locks of its own. Two threads may define a kernel twice, which is harmless. */
    hsa_executable_t executable = {0};
    kernel = define(device, object, &executable);
    pthread_mutex_lock(&lock);
    if ((entry = gw_wordmap_add(&kernels, object))) {
        memcpy(&entry->values[KERNEL], &kernel, sizeof kernel);
        entry->values[EXECUTABLE] = executable.handle;
    }
    pthread_mutex_unlock(&lock);
    return kernel;
}

static hsa_status_t destroy_executable(hsa_executable_t executable)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < kernels.capacity; i++)
        while (kernels.slots[i].key && kernels.slots[i].values[EXECUTABLE] == executable.handle)
            gw_wordmap_remove(&kernels, &kernels.slots[i]);
    gw_kernel_epoch++;
    pthread_mutex_unlock(&lock);
    return GW_HSA(hsa_executable_destroy)(executable);
}

void gw_kernels_install(void)
{
    gw_wordmap_clear(&kernels);
    gw_kernel_epoch++;
    GW_HSA(hsa_system_get_major_extension_table)
    (HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader);
    GW_HOOK(hsa_executable_destroy, destroy_executable);
}
