/* lines.h - from an address in an executable or library to its function, file and line */
#ifndef GW_LINES_H
#define GW_LINES_H

#include <stdint.h>

struct gw_lines;

struct gw_line {
    const char *function, *file; /* NULL if unknown; they last until `lines` is closed */
    int line;
};

/* NULL if the file can't be read, or there is no libdw. The next two accept that. */
struct gw_lines *gw_lines_open(const char *path);
struct gw_line gw_lines_find(struct gw_lines *lines, uint64_t address);
void gw_lines_close(struct gw_lines *lines);

#endif
