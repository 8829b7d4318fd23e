/* seal.h - a file's size and checksum, by which the merge knows it for what was written */
#ifndef GW_SEAL_H
#define GW_SEAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { GW_SEAL_PIECE = 256 << 10 };

/* Zeroed, it is that of an empty file. */
struct gw_seal {
    uint64_t bytes, checksum;
};

/* All pieces but a file's last must have GW_SEAL_PIECE bytes. */
void gw_seal_add(struct gw_seal *seal, const void *piece, size_t size);

/* That of as much as can be read from the file's start. */
struct gw_seal gw_seal_of(int fd);

bool gw_seal_holds(struct gw_seal seal, const char *path);

#endif
