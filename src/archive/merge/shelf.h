/* shelf.h - arrays that are put aside until they are needed, so that they take no memory
 *
 * All go into one file, which a small job never creates, and which has no name once it is open. */
#ifndef GW_MERGE_SHELF_H
#define GW_MERGE_SHELF_H

#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

#define GW_SHELF_FILE "shelf"

struct gw_shelf;
struct gw_shelved {
    uint64_t offset;
    uint32_t count, size; /* of the items */
};

/* `folder` and `error`, which gets a failure to write, must outlive it. */
struct gw_shelf *gw_shelf_create(const char *folder, struct gw_error *error);
void gw_shelf_destroy(struct gw_shelf *shelf);

struct gw_shelved gw_shelf_put(struct gw_shelf *shelf, const void *at, size_t count, size_t size);
#define GW_SHELVE(shelf, vec) gw_shelf_put(shelf, (vec).at, (vec).count, sizeof *(vec).at)

/* The caller owns the result, which is zeroed after a failure. Threads may call this at once. */
void *gw_shelf_get(const struct gw_shelf *shelf, struct gw_shelved array, struct gw_error *error);

#endif
