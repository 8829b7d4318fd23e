/* files.h - the names under which the results give a rank's totals for a file
 *
 * In the archive, each row is an IoRegularFile of its own, with a property for each figure that is
 * not 0. The same names are HDF5's columns. */
#ifndef GW_TRACE_FILES_H
#define GW_TRACE_FILES_H

#include <stddef.h>

#include "record/files.h"

#define GW_FILE_RANK "rank" /* comes first */
#define GW_FILE_BY_MPI "mpi_io"
#define GW_FILE_FIRST "first_ns"
#define GW_FILE_LAST "last_ns"
#define GW_FILE_SITE "call site"

struct gw_file_figure {
    const char *name; /* NULL after the last */
    const char *units;
    size_t offset; /* in an array of struct gw_file_use */
};

static inline const struct gw_file_figure *gw_file_figures(void)
{
#define AT(name, member)                                                                           \
    GW_FILE_##name * sizeof(struct gw_file_use) + offsetof(struct gw_file_use, member)
#define BYTES_0(name, stem)
#define BYTES_1(name, stem) {stem "_bytes", "bytes", AT(name, bytes)},
#define X(name, word, stem, has_bytes)                                                             \
    {word, "count", AT(name, calls)},                                                              \
        BYTES_##has_bytes(name, stem){stem "_ns", "ns", AT(name, time)},
    static const struct gw_file_figure figures[] = {GW_FILE_USES(X){0}};
#undef X
#undef BYTES_1
#undef BYTES_0
#undef AT
    return figures;
}

static inline uint64_t *gw_file_figure(const struct gw_file_use *uses,
                                       const struct gw_file_figure *figure)
{
    return (uint64_t *)((const char *)uses + figure->offset);
}

#endif
