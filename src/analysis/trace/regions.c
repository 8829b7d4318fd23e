/* regions.c - what kind of thing each region is, and what to call it */
#include <fnmatch.h>

#include "analysis/names.h"
#include "analysis/trace/loader.h"

#define X(name, label) label,
const char *const gw_region_kind_labels[] = {GW_REGION_KINDS(X)};
#undef X

enum family { OTHER, MPI, GPU };

/* OTF2's roles do not tell these apart. The first pattern that fits, in any case, decides. */
static const struct rule {
    enum family family;
    const char *pattern;
    enum gw_region_kind kind;
    bool polls;
} rules[] = {
    {MPI, "MPI_Init", GW_REGION_STARTUP, false},
    {MPI, "MPI_Init_thread", GW_REGION_STARTUP, false},
    {MPI, "MPI_Finalize", GW_REGION_STARTUP, false},
    {MPI, "MPI_Session_init", GW_REGION_STARTUP, false},
    {MPI, "MPI_Session_finalize", GW_REGION_STARTUP, false},
    {MPI, "MPI_File_*", GW_REGION_IO, false},
    {MPI, "MPI_Test*", GW_REGION_MPI, true},
    {MPI, "MPI_*probe", GW_REGION_MPI, true},
    {MPI, "MPI_Request_get_status*", GW_REGION_MPI, true},
    {MPI, "MPI_*", GW_REGION_MPI, false},
    {GPU, "nccl*", GW_REGION_CCL, false},
    {GPU, "*Synchronize*", GW_REGION_GPU_SYNC, false},
    {GPU, "*StreamQuery*", GW_REGION_GPU_SYNC, true},
    {GPU, "*EventQuery*", GW_REGION_GPU_SYNC, true},
    {GPU, "hipFree", GW_REGION_GPU_SYNC, false},
    {GPU, "cudaFree", GW_REGION_GPU_SYNC, false},
    {GPU, "cuMemFree_v2", GW_REGION_GPU_SYNC, false},
    {GPU, "*Launch*", GW_REGION_GPU_LAUNCH, false},
    {GPU, "*Graph*", GW_REGION_GPU_CALL, false},
    {GPU, "*Memcpy*", GW_REGION_GPU_COPY, false},
    {GPU, "*Memset*", GW_REGION_GPU_COPY, false},
    {GPU, "*", GW_REGION_GPU_CALL, false},
};

static enum family family_of(const struct gw_trace_region *region)
{
    switch (region->paradigm) {
    case OTF2_PARADIGM_CUDA:
    case OTF2_PARADIGM_HIP:
    case OTF2_PARADIGM_OPENCL:
        return GPU;
    /* Not every writer sets the paradigm. */
    default:
        return region->paradigm != OTF2_PARADIGM_SAMPLING &&
                       !strncasecmp(region->name, "MPI_", 4) &&
                       (region->paradigm != OTF2_PARADIGM_USER || !*region->group)
                   ? MPI
                   : OTHER;
    }
}

static void classify(struct gw_trace_region *region)
{
    enum family family = family_of(region);
    if (family == GPU && (strstr(region->group, "_KERNEL") || strstr(region->file, "_KERNEL"))) {
        region->kind = GW_REGION_KERNEL;
        return;
    }
    if (region->role == OTF2_REGION_ROLE_FILE_IO ||
        region->role == OTF2_REGION_ROLE_FILE_IO_METADATA)
        region->kind = GW_REGION_IO;
    for (const struct rule *rule = rules; family && rule < rules + GW_LENGTH(rules); rule++)
        if (rule->family == family && !fnmatch(rule->pattern, region->name, FNM_CASEFOLD)) {
            region->kind = rule->kind;
            region->polls = rule->polls;
            return;
        }
}

void gw_loader_classify(struct gw_loader *loader)
{
    struct gw_trace *trace = loader->trace;
    GW_EACH (group, loader->groups)
        for (uint32_t i = 0; group->type == OTF2_GROUP_TYPE_REGIONS && i < group->count; i++) {
            uint32_t region = gw_trace_index(trace, GW_IDS_REGION, group->members[i]);
            if (region != GW_NONE)
                trace->regions.at[region].group = group->name;
        }
    const char **names = gw_zalloc(trace->regions.count, sizeof *names);
    GW_EACH (region, trace->regions) {
        classify(region);
        names[region - trace->regions.at] = region->name;
    }
    char **labels = gw_names_shorten(names, trace->regions.count);
    GW_EACH (region, trace->regions)
        region->label = labels[region - trace->regions.at];
    free(labels);
    free(names);
}
