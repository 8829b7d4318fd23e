/* regions.h - a job's regions under their readable names, and the places that call them
 *
 * A site is an address in a module, from which a call was made or at which a stack was sampled.
 * Resolving makes it a context: a function, file and line, with a further one for each function
 * that was inlined there. Many sites may have one context. */
#ifndef GW_MERGE_REGIONS_H
#define GW_MERGE_REGIONS_H

#include "archive/merge/notes.h"

struct gw_region_def {
    uint32_t name, mangled, api, cls;
};

struct gw_context_def {
    uint32_t region, file, line;
    uint32_t caller; /* a context, or GW_NONE */
};

struct gw_regions;

/* Beyond `most` distinct markers, or as many other regions, further ones share one name. */
struct gw_regions *gw_regions_create(struct gw_intern *names, struct gw_notes *notes, size_t most);
void gw_regions_destroy(struct gw_regions *regions);

/* Each returns an id. The caller of a site, if it has one, is the id of an earlier site. A script's
 * function is one of `names`. */
uint32_t gw_regions_add(struct gw_regions *regions, const char *name, enum gw_api api,
                        enum gw_class cls, enum gw_kernel_names style);
uint32_t gw_regions_add_site(struct gw_regions *regions, const char *module,
                             struct gw_part_context site);

/* Comes after the last site, and reads each module once. */
void gw_regions_resolve(struct gw_regions *regions);
uint32_t gw_context_of_site(const struct gw_regions *regions, uint32_t site);

/* Ids count from 0. These return NULL after the last. */
const struct gw_region_def *gw_region_at(const struct gw_regions *regions, uint32_t id);
const struct gw_context_def *gw_context_at(const struct gw_regions *regions, uint32_t id);

#endif
