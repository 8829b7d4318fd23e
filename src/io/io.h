/* io.h - counting file I/O, as other wrappers see it */
#ifndef GW_IO_H
#define GW_IO_H

#include "probe/probe.h"
#include "record/files.h"

/* While this is set, the files that the thread opens or names are not counted. It is for a layer
 * whose own calls are recorded. */
extern GW_TLS bool gw_io_muted GW_PLUGIN_API(io_muted);

/* Writes the whole path of the `length` bytes of `name`, which start at the descriptor `folder` or
 * at AT_FDCWD. Returns its length, or 0 if it can't be told or is too long. May change errno. */
size_t gw_io_path(char path[GW_FILE_PATH_BYTES], int folder, const char *name, size_t length)
    GW_PLUGIN_API(io_path);

#endif
