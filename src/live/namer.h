/* namer.h - functions, files and lines for the addresses in many digests
 *
 * It takes all their contexts first, and then reads each module once, as a merge does. */
#ifndef GW_NAMER_H
#define GW_NAMER_H

#include "archive/merge/regions.h"
#include "totals/digest.h"
#include "trace/trace.h"

struct gw_namer {
    struct gw_intern names, modules, site_keys;
    struct gw_notes notes; /* on modules that can't be read */
    struct gw_regions *regions;
    GW_VEC(uint32_t) sites; /* those of the digest that was last taken, by its contexts */
    GW_VEC(uint32_t) module_of;
    struct gw_trace *trace; /* once resolved: it has only regions and contexts */
};

void gw_namer_open(struct gw_namer *namer);
void gw_namer_close(struct gw_namer *namer);

/* Once resolved, a new frame counts for its caller. */
void gw_namer_take(struct gw_namer *namer, const struct gw_digest *digest);

/* For the digest that was last taken. Both pass GW_NONE on. */
static inline uint32_t gw_namer_site(const struct gw_namer *namer, uint32_t context)
{
    return context == GW_NONE ? context : namer->sites.at[context];
}
uint32_t gw_namer_context(const struct gw_namer *namer, uint32_t site);

/* An index into the trace's regions. Once resolved, a new one is GW_NONE. */
uint32_t gw_namer_region(struct gw_namer *namer, const struct gw_digest *digest, uint32_t name,
                         enum gw_api api, enum gw_class cls);

void gw_namer_resolve(struct gw_namer *namer);

#endif
