/* classify.h - a region's API and class in OTF2
 *
 * gpuwrap stores both in the region's description. Other tools' archives lack them, and so do the
 * archives and journals of release 0.1.0: only there are they guessed from names. */
#ifndef GW_CLASSIFY_H
#define GW_CLASSIFY_H

#include <otf2/otf2.h>

#include "record/apis.h"
#include "record/classes.h"

struct gw_meaning {
    enum gw_api api;
    enum gw_class cls;
};

OTF2_Paradigm gw_api_paradigm(enum gw_api api);
OTF2_RegionRole gw_class_role(enum gw_class cls);

/* As in "api=HIP class=GPU_LAUNCH". The caller owns the result. */
char *gw_meaning_describe(struct gw_meaning meaning);

/* Returns false if the description is no such text, or names rows that this build lacks. */
bool gw_meaning_read(const char *description, struct gw_meaning *meaning);

/* What an archive says of a region. `group` is its function group in Vampir, or empty. */
struct gw_region_signs {
    const char *name, *description, *file, *group;
    OTF2_Paradigm paradigm;
    OTF2_RegionRole role;
};
struct gw_meaning gw_meaning_guess(const struct gw_region_signs *region);

/* For a journal's SITE_WITH_ROLE record. Returns false if `api` or `role` is out of range. */
bool gw_meaning_of_old_site(uint32_t api, uint32_t role, const char *name,
                            struct gw_meaning *meaning);

/* A graph replays a communication library's kernels with no call into that library, so only their
 * symbols tell them from others. */
enum gw_class gw_class_of_kernel(const char *symbol);

#endif
