/* pseudo_file.h - a file of /proc or /sys that is read again and again */
#ifndef GW_PSEUDO_FILE_H
#define GW_PSEUDO_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* Zeroed, it is a file that never exists. */
struct gw_pseudo_file {
    char *path;
    int fd;
    bool is_open;
};

struct gw_pseudo_file gw_pseudo_file(const char *path);

/* Returns false if there is nothing to read now. The text ends with a NUL. */
bool gw_pseudo_text(struct gw_pseudo_file *file, char *text, size_t size);

/* The same for any bytes, from the file that has the name now. Returns how many. */
size_t gw_pseudo_bytes(struct gw_pseudo_file *file, void *data, size_t size);

/* NaN unless the file holds one integer, which "@" and its time may follow. */
double gw_pseudo_number(struct gw_pseudo_file *file);

void gw_pseudo_free(struct gw_pseudo_file *file);

#endif
