/* pals.c - the file in which Cray's PALS describes an application to its ranks
 *
 * Its layout is the one that Slurm and Flux write for Cray's MPI, in versions 1 and 5 alike. */
#include "launchers/pals.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "util/file.h"

struct table {
    size_t row_bytes, offset;
    int rows;
};

int32_t gw_pals_size(void)
{
    struct {
        int version;
        size_t file_bytes;
        struct table network_profiles, commands, ranks, nodes;
    } head;
    const char *path = getenv("PALS_APINFO");
    struct stat file;
    if (!path || stat(path, &file) || !S_ISREG(file.st_mode) ||
        gw_read_file(path, &head, sizeof head) != sizeof head)
        return 0;
    /* Whatever the version says, another layout would not put each table where the last ends. */
    const struct table *ranks = &head.ranks;
    bool fits = ranks->rows > 0 && ranks->row_bytes && ranks->offset >= sizeof head &&
                ranks->offset + ranks->rows * ranks->row_bytes == head.nodes.offset &&
                head.nodes.offset <= (size_t)file.st_size;
    return fits ? ranks->rows : 0;
}
