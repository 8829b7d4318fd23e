/* source.c - sorting a trace's regions into colour groups and rocprofv3's domains */
#include "export/source.h"

#include <fnmatch.h>

#include "util/ranks.h"

#define X(name, label) label,
const char *const gw_group_labels[] = {GW_GROUPS(X)}, *const gw_table_stems[] = {GW_TABLES(X)};
#undef X
#define X(name, stem) #name,
const char *const gw_table_labels[] = {GW_TABLES(X)};
#undef X

/* For calls into a GPU library. The first pattern that fits the name decides. */
static const struct {
    const char *pattern, *kind;
    enum gw_table_kind table;
} libraries[] = {
    {"__hip*", "HIP_COMPILER_API", GW_TABLE_HIP_API},
    {"hsa_amd_*", "HSA_AMD_EXT_API", GW_TABLE_HSA_API},
    {"hsa_ext_program*", "HSA_FINALIZE_EXT_API", GW_TABLE_HSA_API},
    {"hsa_ext_*", "HSA_IMAGE_EXT_API", GW_TABLE_HSA_API},
    {"hsa_*", "HSA_CORE_API", GW_TABLE_HSA_API},
    {"rocDec*", "ROCDECODE_API", GW_TABLE_ROCDECODE_API},
    {"nccl*", "RCCL_API", GW_TABLE_RCCL_API},
    {"*", "HIP_RUNTIME_API", GW_TABLE_HIP_API},
};

static enum gw_group group_of(const struct gw_trace_region *region)
{
    switch (region->kind) {
    case GW_REGION_MPI:
    case GW_REGION_STARTUP:
        return GW_GROUP_MPI;
    case GW_REGION_CCL:
        return GW_GROUP_CCL;
    case GW_REGION_GPU_CALL:
    case GW_REGION_GPU_LAUNCH:
    case GW_REGION_GPU_COPY:
        return GW_GROUP_GPU_CALL;
    case GW_REGION_GPU_SYNC:
        return GW_GROUP_GPU_WAIT;
    case GW_REGION_KERNEL:
        return GW_GROUP_KERNEL;
    case GW_REGION_USER:
        if (region->paradigm != OTF2_PARADIGM_MEASUREMENT_SYSTEM &&
            region->role != OTF2_REGION_ROLE_BARRIER &&
            region->role != OTF2_REGION_ROLE_IMPLICIT_BARRIER)
            return GW_GROUP_APPLICATION;
        /* fall through */
    default:
        return GW_GROUP_OTHER;
    }
}

static struct gw_name classified(const struct gw_trace_region *region)
{
    struct gw_name name = {region->name,
                           region->label,
                           region->name,
                           NULL,
                           GW_TABLE_REGION,
                           group_of(region),
                           region->role == OTF2_REGION_ROLE_ALLOCATE ||
                               region->role == OTF2_REGION_ROLE_DEALLOCATE};
    if (name.group == GW_GROUP_KERNEL) {
        name.table = GW_TABLE_KERNEL_DISPATCH;
    } else if (name.group == GW_GROUP_MPI || region->paradigm == OTF2_PARADIGM_MPI) {
        name.table = GW_TABLE_MPI_API;
    } else if (region->paradigm == OTF2_PARADIGM_CUDA) {
        name.table = name.group == GW_GROUP_CCL ? GW_TABLE_NCCL_API : GW_TABLE_CUDA_API;
    } else if (region->paradigm == OTF2_PARADIGM_HIP) {
        size_t i = 0;
        while (i + 1 < GW_LENGTH(libraries) && fnmatch(libraries[i].pattern, name.text, 0))
            i++;
        name.kind = libraries[i].kind;
        name.table = libraries[i].table;
    } else if (region->paradigm == OTF2_PARADIGM_USER || region->paradigm == OTF2_PARADIGM_KOKKOS) {
        name.kind = "MARKER_CORE_API";
        name.table = GW_TABLE_MARKER_API;
    }
    name.kind = name.kind ? name.kind : gw_table_labels[name.table];
    return name;
}

static void list_names(struct gw_source *source)
{
#define X(name, text, operation, table, group)                                                     \
    {text, text, operation, NULL, GW_##table, GW_GROUP_##group, false},
    static const struct gw_name own[] = {GW_OWN_NAMES(X)};
#undef X
    for (size_t i = 0; i < GW_LENGTH(own); i++) {
        GW_PUSH(source->names, own[i]);
        GW_LAST(source->names).kind =
            own[i].table == GW_NO_TABLE ? "" : gw_table_labels[own[i].table];
    }
    const struct gw_trace *trace = source->trace;
    struct gw_intern distinct = {0};
    source->name_of = gw_zalloc(trace->regions.count, sizeof *source->name_of);
    GW_EACH (region, trace->regions) {
        struct gw_name name = classified(region);
        /* The trace holds each text once. */
        uint64_t key[] = {(uintptr_t)name.text, gw_pair(name.table, name.group)};
        uint32_t index = GW_OWN_NAME_COUNT + gw_intern(&distinct, key, sizeof key);
        source->name_of[region - trace->regions.at] = index;
        if (index == source->names.count)
            GW_PUSH(source->names, name);
    }
    gw_intern_free(&distinct);
}

void gw_source_open(struct gw_source *source, const struct gw_trace *trace, struct gw_window window)
{
    *source = (struct gw_source){
        trace,
        window,
        .pids = gw_zalloc(trace->groups.count, sizeof *source->pids),
        .sites = gw_zalloc(trace->contexts.count, sizeof *source->sites),
        .callsite = GW_NONE,
    };
    const char *whole = gw_trace_property(&trace->properties, "OTF2::MPI_COMMUNICATION_COMPLETE");
    source->all_messages = whole && !strcasecmp(whole, "true");
    GW_EACH (name, trace->parameters)
        if (!strcmp(*name, "callsite id"))
            source->callsite = name - trace->parameters.at;
    GW_EACH (rank, trace->ranks)
        if (gw_ranks_have(window.ranks, rank->rank))
            GW_PUSH(source->ranks, *rank);
    list_names(source);
}

void gw_source_close(struct gw_source *source)
{
    for (size_t i = 0; i < source->trace->contexts.count; i++)
        free(source->sites[i]);
    free(source->sites);
    free(source->pids);
    free(source->command);
    free(source->name_of);
    free(source->names.at);
    free(source->ranks.at);
    gw_intern_free(&source->series);
}

const char *gw_source_node(const struct gw_source *source, uint32_t location)
{
    uint32_t node = gw_source_process(source, location)->node;
    return node == GW_NONE ? "" : source->trace->places.at[node].name;
}

const char *gw_curve_place(const struct gw_source *source, const struct gw_curve *series)
{
    const struct gw_trace *trace = source->trace;
    const struct gw_trace_metric *metric = &trace->metrics.at[series->metric];
    const struct gw_trace_location *location = &trace->locations.at[series->location];
    const struct gw_trace_group *group =
        &trace->groups.at[metric->group == GW_NONE ? location->group : metric->group];
    if (metric->place != GW_NONE)
        return trace->places.at[metric->place].name;
    if (location->kind == GW_TRACE_METRICS && group->device != GW_NONE)
        return trace->places.at[group->device].name;
    return metric->group == GW_NONE ? location->name : group->name;
}

char *gw_curve_unit(const struct gw_source *source, const struct gw_curve *series)
{
    const struct gw_trace_member *member = &source->trace->members.at[series->member];
    bool rate = (member->mode & OTF2_METRIC_VALUE_MASK) == OTF2_METRIC_VALUE_ACCUMULATED;
    return gw_format("%s%s", strcmp(member->unit, "#") ? member->unit : "", rate ? "/s" : "");
}
