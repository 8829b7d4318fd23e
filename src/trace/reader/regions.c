/* regions.c - what each region means, and what only the names of locations tell */
#include <fnmatch.h>
#include <limits.h>

#include "trace/reader/loader.h"

/* The 1 of a stream named HIP[1:0] or CUDA[1:7], as Score-P and gpuwrap name them; or -1. */
static int32_t device_in(const char *name)
{
    const char *bracket = strchr(name, '[');
    char *end;
    long device = bracket ? strtol(bracket + 1, &end, 10) : -1;
    return bracket && end > bracket + 1 && device >= 0 && device < INT_MAX ? device : -1;
}

void gw_loader_classify(struct gw_loader *loader)
{
    struct gw_trace *trace = loader->trace;
    GW_EACH (group, loader->groups)
        for (uint32_t i = 0; group->type == OTF2_GROUP_TYPE_REGIONS && i < group->count; i++) {
            uint32_t region = gw_trace_index(trace, GW_IDS_REGION, group->members[i]);
            if (region != GW_NONE)
                loader->regions.at[region].group = group->name;
        }

    size_t guessed = 0;
    GW_EACH (region, trace->regions) {
        uint32_t index = region - trace->regions.at;
        struct gw_meaning meaning;
        if (!gw_meaning_read(loader->regions.at[index].description, &meaning)) {
            meaning = gw_meaning_guess(&loader->regions.at[index]);
            guessed++;
            gw_debug("region '%s' has no stored class, and is taken for %s of %s", region->name,
                     gw_class_info(meaning.cls)->name, gw_api_info(meaning.api)->name);
        }
        region->api = meaning.api;
        region->cls = meaning.cls;
        region->kind = gw_class_kind(meaning.cls);
    }
    GW_EACH (location, trace->locations) {
        if (location->kind == GW_TRACE_STREAM)
            location->device = device_in(location->name);
        /* Release 0.1.0 stored neither classes nor the kinds of locations. */
        if (trace->ours && guessed == trace->regions.count)
            location->made_up |=
                !fnmatch("@(Ranges [0-9]|Samples of )*", location->name, FNM_EXTMATCH);
    }
}

void gw_trace_finish_regions(struct gw_trace *trace)
{
    struct gw_map firsts = {0};
    GW_EACH (region, trace->regions) {
        uint64_t key = (uint64_t)(uintptr_t)region->name * GW_REGION_KIND_COUNT + region->kind;
        if ((region->first = gw_map_get(&firsts, key)) == GW_NONE)
            gw_map_set(&firsts, key, region->first = region - trace->regions.at);
    }
    gw_map_free(&firsts);
    gw_loader_label(trace);
}
