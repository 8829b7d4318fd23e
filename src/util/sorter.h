/* sorter.h - sorting more items than memory holds, to be read in any order and any number of times
 */
#ifndef GW_SORTER_H
#define GW_SORTER_H

#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

/* All must outlive the sorter. */
struct gw_sorter_room {
    size_t items;     /* that it may hold in memory */
    const char *path; /* of a file for more, which has no name once it is open */
    struct gw_error *error;
};

struct gw_sorter *gw_sorter_create(size_t size, int (*compare)(const void *, const void *),
                                   struct gw_sorter_room room);
void gw_sorter_destroy(struct gw_sorter *sorter);

void gw_sorter_add(struct gw_sorter *sorter, const void *item);

/* Ends the adding. Returns how many items there are; 0 after a failure. */
uint64_t gw_sorter_finish(struct gw_sorter *sorter);

/* The result lasts until the next call. If the file can't be read, it is zeroed. */
const void *gw_sorter_at(struct gw_sorter *sorter, uint64_t index);

#endif
