/* publish.h - a merge's results: made aside, and then moved among whatever else is there */
#ifndef GW_PUBLISH_H
#define GW_PUBLISH_H

#include "journal/journal.h"
#include "util/error.h"
#include "util/file.h"

/* Where the results go. The caller holds the directory's lock. */
struct gw_place {
    const char *directory, *name;
    struct gw_path scratch; /* for parts and the shelf */
    struct gw_path fresh;   /* in that, for NAME.otf2 with its files, and for NAME.h5 */
    int archive, hdf5;      /* the numbers that their names got: see ledger.h */
};

/* Makes a directory that has none of the launch's journals its own, or finds that it is. */
bool gw_place_claim(const char *directory, uint64_t launch_key, struct gw_error *error);

/* Also removes what merges that were killed have left. It must be closed even if this fails. */
bool gw_place_open(struct gw_place *place, const char *directory,
                   const struct gw_identity *identity, struct gw_error *error);
void gw_place_close(struct gw_place *place);

/* Replaces the earlier results by the fresh ones. The archive's anchor comes last, so that there is
 * never one without the HDF5 file. */
bool gw_publish_results(struct gw_place *place, struct gw_error *error);

/* Returns when the disk has them, so that they would outlast a failure of this node. */
bool gw_place_sync(const struct gw_place *place, struct gw_error *error);

const char *gw_place_anchor(struct gw_path *path, const struct gw_place *place);

/* Adds a line that names the results. Returns the whole text, which the caller owns. Does nothing
 * after a failure. */
char *gw_publish_summary(const struct gw_place *place, const char *text, bool is_final,
                         struct gw_error *error);

/* Makes the summary of `source` say where the results are. */
void gw_publish_pointer(const char *source, const char *directory);

#endif
