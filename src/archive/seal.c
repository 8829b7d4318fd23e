/* seal.c - a file's size and checksum */
#include "archive/seal.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/hash.h"

void gw_seal_add(struct gw_seal *seal, const void *piece, size_t size)
{
    seal->bytes += size;
    seal->checksum = gw_hash(seal->checksum, piece, size);
}

struct gw_seal gw_seal_of(int fd)
{
    struct gw_seal seal = {0};
    char *piece = gw_realloc(NULL, GW_SEAL_PIECE, 1);
    for (size_t size = GW_SEAL_PIECE; size == GW_SEAL_PIECE;) {
        ssize_t got;
        for (size = 0; size < GW_SEAL_PIECE && (got = pread(fd, piece + size, GW_SEAL_PIECE - size,
                                                            seal.bytes + size)) > 0;)
            size += got;
        if (size)
            gw_seal_add(&seal, piece, size);
    }
    free(piece);
    return seal;
}

bool gw_seal_holds(struct gw_seal seal, const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct gw_seal found = gw_seal_of(fd);
    close(fd);
    return found.bytes == seal.bytes && found.checksum == seal.checksum;
}
