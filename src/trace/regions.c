/* regions.c - what kind of thing each region is, and what to call it */
#include "trace/loader.h"
#include "trace/names.h"

#define X(name, label) label,
const char *const gw_region_kind_labels[] = {GW_REGION_KINDS(X)};
#undef X

static void classify(struct gw_trace_region *region)
{
    struct gw_meaning meaning = gw_meaning_of_region(
        &(struct gw_region_signs){region->name, region->description, region->file, region->group,
                                  region->paradigm, region->role});
    region->api = meaning.api;
    region->cls = meaning.cls;
    region->kind = gw_class_kind(meaning.cls);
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
