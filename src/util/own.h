/* own.h - removing and moving files, so that none is lost that gpuwrap did not write
 *
 * A name proves nothing. A working file is known by its content and its place, as a layout
 * describes them; a result, by the ledger (ledger.h). Files are only ever created exclusively. */
#ifndef GW_OWN_H
#define GW_OWN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GW_NUMBER_PATTERN "+([0-9])"
#define GW_HEX_PATTERN "+([0-9a-f])"

/* One kind of entry in a folder of gpuwrap's. A layout is a list of them that ends with {0}. */
struct gw_layout {
    const char *pattern;             /* for fnmatch(), with its extensions */
    bool (*proof)(const char *path); /* NULL if the folder's own proof stands for it */
    const struct gw_layout *inside;  /* for a folder */
};

/* Removes what the layout describes, in its order, and then the folder if that leaves it empty.
 * Follows no link. Returns true if the folder is gone. */
bool gw_own_remove(const char *folder, const struct gw_layout *layout);

/* The same, but the folder stays. */
void gw_own_clear(const char *folder, const struct gw_layout *layout);

/* Removes one file, if the proof holds. */
void gw_own_unlink(const char *path, bool (*proof)(const char *path));

/* Renames a file or folder. Fails with EEXIST if anything has the new name, even a broken link. */
bool gw_own_move(const char *from, const char *to);

/* For proofs. All take a link, a pipe or the like for no file at all. */
int64_t gw_own_size(const char *path); /* -1 if it is no file */
size_t gw_own_head(const char *path, void *data, size_t size);
bool gw_own_starts_with(const char *path, const char *start);
bool gw_own_is_empty(const char *path);
bool gw_own_is_folder(const char *path);

#endif
