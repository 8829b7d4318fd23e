/* amd_gpus.c - which AMD GPUs the program will see, told without starting their runtime */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "util/file.h"
#include "wrapper/hardware.h"

#define NODE_PROPERTIES "/sys/devices/virtual/kfd/kfd/topology/nodes/%u/properties"

struct gpu {
    unsigned node;
    uint64_t unique_id;
};
typedef GW_VEC(struct gpu) gpu_list;

static uint64_t property(const char *text, const char *name)
{
    const char *line = strstr(text, GW_PATH("\n%s ", name));
    return line ? strtoull(line + 1 + strlen(name), NULL, 10) : 0;
}

/* A control group hides a GPU by refusing its render node. */
static gpu_list usable_gpus(void)
{
    gpu_list gpus = {0};
    FILE *file;
    for (unsigned node = 0; (file = fopen(GW_PATH(NODE_PROPERTIES, node), "re")); node++) {
        char text[4096] = "\n";
        text[1 + fread(text + 1, 1, sizeof text - 2, file)] = 0;
        fclose(file);
        const char *render =
            GW_PATH("/dev/dri/renderD%" PRIu64, property(text, "drm_render_minor"));
        int fd = property(text, "simd_count") ? open(render, O_RDWR | O_CLOEXEC) : -1;
        if (fd < 0)
            continue;
        close(fd);
        GW_PUSH(gpus, {node, property(text, "unique_id")});
    }
    return gpus;
}

/* A list names GPUs by index or by the start of their UUID, and ends at the first that it lacks. */
static void keep_listed(gpu_list *gpus, const char *list)
{
    gpu_list kept = {0};
    for (size_t length; (length = strcspn(list, ",")); list += length + !!list[length]) {
        char *end;
        size_t index = strtoul(list, &end, 10);
        if (end == list)
            for (index = 0; index < gpus->count; index++)
                if (!strncasecmp(GW_PATH("GPU-%016" PRIx64, gpus->at[index].unique_id), list,
                                 length))
                    break;
        if (index >= gpus->count)
            break;
        GW_PUSH(kept, gpus->at[index]);
    }
    free(gpus->at);
    *gpus = kept;
}

gw_words gw_amd_gpus(void)
{
    gpu_list gpus = usable_gpus();
    const char *of_hsa = getenv("ROCR_VISIBLE_DEVICES"), *of_hip = getenv("HIP_VISIBLE_DEVICES");
    if (!of_hip || !*of_hip)
        of_hip = getenv("CUDA_VISIBLE_DEVICES");
    if (of_hsa)
        keep_listed(&gpus, of_hsa);
    if (of_hip && *of_hip)
        keep_listed(&gpus, of_hip);
    gw_words names = {0};
    GW_EACH (gpu, gpus)
        GW_PUSH(names, gw_format("KFD node %u", gpu->node));
    free(gpus.at);
    return names;
}
