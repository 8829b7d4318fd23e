/* publish.h - a merge's results: made aside, and then moved among whatever else is there */
#ifndef GW_PUBLISH_H
#define GW_PUBLISH_H

#include "journal/journal.h"
#include "util/file.h"

/* All of these end the process if they can't write. The caller holds the directory's lock. */
struct gw_place {
    const char *directory, *name;
    struct gw_path scratch; /* for parts; gw_die() removes it */
    struct gw_path fresh;   /* in that, for NAME.otf2 with its files, and for NAME.h5 */
    int archive, hdf5;      /* the numbers that their names got: see ledger.h */
};

/* Also removes what merges that were killed have left. */
void gw_place_open(struct gw_place *place, const char *directory,
                   const struct gw_identity *identity);
void gw_place_close(struct gw_place *place);

/* The archive comes first, and ends the earlier HDF5 file too. */
void gw_publish_archive(struct gw_place *place);
void gw_publish_hdf5(struct gw_place *place);
const char *gw_place_anchor(struct gw_path *path, const struct gw_place *place);

/* Adds a line that names the results. Returns the whole text, which the caller owns. */
char *gw_publish_summary(const struct gw_place *place, const char *text, bool is_final);

/* Makes the summary of `source` say where the results are. */
void gw_publish_pointer(const char *source, const char *directory);

#endif
