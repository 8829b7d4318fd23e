/* namer.c - functions, files and lines for the addresses in many digests */
#include "live/namer.h"

#include "archive/merge/names.h"

enum { UNKNOWN_SITE, MOST_SITES = 1 << 21 };

void gw_namer_open(struct gw_namer *n)
{
    *n = (struct gw_namer){0};
    gw_name(&n->names, "");
    n->regions = gw_regions_create(&n->names, &n->notes, GW_MOST_NAMES);
    struct gw_part_context unknown = {gw_intern_text(&n->modules, ""), .caller = GW_OUTERMOST};
    gw_intern(&n->site_keys, &unknown, sizeof unknown);
    gw_regions_add_site(n->regions, "", unknown);
}

void gw_namer_close(struct gw_namer *n)
{
    gw_trace_close(n->trace);
    gw_regions_destroy(n->regions);
    gw_notes_free(&n->notes);
    gw_intern_free(&n->names);
    gw_intern_free(&n->modules);
    gw_intern_free(&n->site_keys);
    GW_FREE_ALL(n->sites.at, n->module_of.at);
}

void gw_namer_take(struct gw_namer *n, const struct gw_digest *d)
{
    n->sites.count = n->module_of.count = 0;
    GW_REACH(n->module_of, d->texts.count);
    GW_EACH (context, d->contexts) {
        struct gw_part_context key = *context;
        uint32_t *module = &n->module_of.at[key.path]; /* from 1 */
        *module = *module ? *module : 1 + gw_intern_text(&n->modules, gw_digest_text(d, key.path));
        key.path = *module - 1;
        key.caller = key.caller < GW_OUTERMOST ? n->sites.at[key.caller] : key.caller;
        if (key.size == GW_SCRIPT_FUNCTION)
            key.modified = gw_name(&n->names, gw_digest_text(d, key.modified));
        uint32_t site = gw_intern_find(&n->site_keys, &key, sizeof key);
        if (site == GW_NONE && (n->trace || n->site_keys.items.count >= MOST_SITES))
            site = key.caller < GW_OUTERMOST ? key.caller : UNKNOWN_SITE;
        if (site == GW_NONE) {
            site = gw_intern(&n->site_keys, &key, sizeof key);
            gw_regions_add_site(n->regions, gw_interned(&n->modules, key.path), key);
        }
        GW_PUSH(n->sites, site);
    }
}

uint32_t gw_namer_context(const struct gw_namer *n, uint32_t site)
{
    return site == GW_NONE ? site : gw_context_of_site(n->regions, site);
}

uint32_t gw_namer_region(struct gw_namer *n, const struct gw_digest *d, uint32_t name,
                         enum gw_api api, enum gw_class cls)
{
    uint32_t region = gw_regions_add(n->regions, gw_digest_text(d, name), api, cls,
                                     d->head.identity.kernel_names);
    return !n->trace                          ? region
           : region < n->trace->regions.count ? n->trace->regions.at[region].first
                                              : GW_NONE;
}

void gw_namer_resolve(struct gw_namer *n)
{
    gw_regions_resolve(n->regions);
    struct gw_trace *trace = n->trace = gw_trace_create();
    const struct gw_region_def *region;
    for (uint32_t id = 0; (region = gw_region_at(n->regions, id)); id++)
        GW_PUSH(trace->regions, {gw_trace_text(trace, gw_interned(&n->names, region->name)),
                                 .api = region->api, region->cls, gw_class_kind(region->cls)});
    const struct gw_context_def *context;
    for (uint32_t id = 0; (context = gw_context_at(n->regions, id)); id++)
        GW_PUSH(trace->contexts,
                {context->region, context->caller,
                 gw_trace_text(trace, gw_interned(&n->names, context->file)), context->line});
    gw_trace_finish_regions(trace);
}
