/* lines.h - from addresses in an executable or library to their functions, files and lines
 *
 * Debug information is looked for on this machine alone: in the file, by its build id, and by its
 * debug link. Each table is read once for all addresses, and none is sorted or kept. */
#ifndef GW_LINES_H
#define GW_LINES_H

#include <stdbool.h>

#include "util/vec.h"

struct gw_line {
    char *function, *file; /* as from gw_function_name(); each is NULL if unknown */
    int line;
};

struct gw_address {
    uint64_t address;
    /* The function that it is in, and then those that were inlined there. Each but the last has the
     * line at which it calls the next. There is at least one. */
    GW_VEC(struct gw_line) frames;
};

/* Unpacking compressed debug information takes time, which not every file is worth. */
enum gw_effort { GW_SYMBOLS_ONLY, GW_LINES_IF_QUICK, GW_LINES_ALWAYS };

/* Fills in the frames of rising addresses. Returns false if `path` is NULL or can't be read. */
bool gw_lines_find(const char *path, enum gw_effort effort, struct gw_address *addresses,
                   size_t count);
void gw_address_free(struct gw_address *address);

#endif
