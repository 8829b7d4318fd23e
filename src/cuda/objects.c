/* objects.c - defining each device, stream and kernel when it is first met */
#include <stdio.h>

#include "cuda/plugin.h"
#include "gpu/filter.h"
#include "probe/wordmap.h"
#include "util/hash.h"

enum { MAX_DEVICES = 256, WARP_THREADS = 32 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint32_t devices[MAX_DEVICES];
static struct gw_wordmap streams, kernels;
static int32_t stream_count;

static uint32_t attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    GW_DRIVER(cuDeviceGetAttribute, &value, which, device);
    return value;
}

static uint32_t uuid_of(CUdevice device)
{
    CUuuid uuid;
    char text[64] = "GPU", *end = text + strlen(text);
    if (GW_DRIVER(cuDeviceGetUuid_v2, &uuid, device))
        return 0;
    for (int i = 0; i < 16; i++) /* as nvidia-smi writes it */
        end += sprintf(end, "%s%02x", 1 << i & 0x551 ? "-" : "", (uint8_t)uuid.bytes[i]);
    return gw_text(text);
}

uint32_t gw_cuda_device(uint32_t ordinal)
{
    if (ordinal >= MAX_DEVICES)
        return 0;
    if (GW_LIKELY(devices[ordinal]))
        return devices[ordinal];
    /* The driver has locks of its own, so it is asked first. */
    CUdevice device = ordinal;
    char model[256] = "";
    GW_DRIVER(cuDeviceGetName, model, sizeof model - 1, device);
    struct gw_rec_device record = {
        .index = ordinal,
        .model = gw_text(model),
        .uuid = uuid_of(device),
        .pci_domain = attribute(device, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
        .pci_bdf = attribute(device, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID) << 8 |
                   attribute(device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID) << 3,
        .api = GW_API_CUDA,
    };
    pthread_mutex_lock(&lock);
    if (!devices[ordinal]) {
        uint32_t id = gw_new_id(GW_REC_DEVICE);
        gw_define(GW_REC_DEVICE, id, &record, sizeof record);
        devices[ordinal] = id;
    }
    pthread_mutex_unlock(&lock);
    return devices[ordinal];
}

uint32_t gw_cuda_device_of(CUcontext context)
{
    uint32_t ordinal;
    return GW_CUPTI(GetDeviceId, context, &ordinal) ? 0 : gw_cuda_device(ordinal);
}

static int32_t number_stream(uint32_t cupti_id, bool is_null)
{
    pthread_mutex_lock(&lock);
    uint64_t key = (uint64_t)cupti_id + 1;
    struct gw_wordmap_entry *entry = gw_wordmap_find(&streams, key);
    if (!entry && (entry = gw_wordmap_add(&streams, key)))
        entry->values[0] = is_null ? GW_STREAM_NULL : ++stream_count;
    int32_t stream = entry ? (int32_t)entry->values[0] : GW_STREAM_UNKNOWN;
    pthread_mutex_unlock(&lock);
    return stream;
}

int32_t gw_cuda_stream(uint32_t cupti_id)
{
    return number_stream(cupti_id, false);
}

void gw_cuda_context_created(CUcontext context)
{
    uint32_t id;
    gw_cuda_device_of(context);
    if (!GW_CUPTI(GetStreamIdEx, context, NULL, 0, &id))
        number_stream(id, true);
}

void gw_cuda_name_stream(CUstream stream, const char *name)
{
    uint32_t id;
    CUcontext context;
    if (gw_cuda_running && !GW_DRIVER(cuStreamGetCtx, stream, &context) &&
        !GW_CUPTI(GetStreamIdEx, context, stream, 0, &id))
        GW_DEFINE(NAME, gw_cuda_stream(id), .what = GW_NAMED_STREAM, .text = gw_text(name));
}

uint32_t gw_cuda_kernel(const char *symbol, int32_t registers)
{
    symbol = symbol ? symbol : GW_UNNAMED_KERNEL;
    uint64_t key = gw_hash_text(registers, symbol) | 1;
    pthread_mutex_lock(&lock);
    struct gw_wordmap_entry *entry = gw_wordmap_add(&kernels, key);
    uint32_t id = entry ? entry->values[0] : 0;
    if (entry && !id) {
        id = entry->values[0] = gw_new_id(GW_REC_KERNEL);
        GW_DEFINE(KERNEL, id, .name = gw_text(symbol), .arch_vgpr = registers, .accum_vgpr = -1,
                  .sgpr = -1, .wave_size = WARP_THREADS);
        gw_filter_learn(id, symbol);
    }
    pthread_mutex_unlock(&lock);
    return id;
}
