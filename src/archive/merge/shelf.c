/* shelf.c - arrays that are put aside until they are needed */
#include "archive/merge/shelf.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/file.h"
#include "util/vec.h"

enum { HELD_BYTES = 1 << 20 };

struct gw_shelf {
    const char *folder;
    struct gw_error *error;
    int fd;
    uint64_t written;
    GW_VEC(char) held; /* what follows that */
};

struct gw_shelf *gw_shelf_create(const char *folder, struct gw_error *error)
{
    struct gw_shelf *shelf = gw_zalloc(1, sizeof *shelf);
    *shelf = (struct gw_shelf){folder, error, .fd = -1};
    return shelf;
}

void gw_shelf_destroy(struct gw_shelf *shelf)
{
    if (shelf->fd >= 0)
        close(shelf->fd);
    free(shelf->held.at);
    free(shelf);
}

static void write_held(struct gw_shelf *shelf)
{
    const char *path = GW_PATH("%s/" GW_SHELF_FILE, shelf->folder);
    if (shelf->fd < 0 && (shelf->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) >= 0)
        unlink(path);
    if (shelf->fd < 0 || !gw_write_all(shelf->fd, shelf->held.at, shelf->held.count))
        gw_fail(shelf->error, "can't write %s: %m", path);
    shelf->written += shelf->held.count;
    shelf->held.count = 0;
}

struct gw_shelved gw_shelf_put(struct gw_shelf *shelf, const void *at, size_t count, size_t size)
{
    if (shelf->held.count >= HELD_BYTES)
        write_held(shelf);
    struct gw_shelved array = {shelf->written + shelf->held.count, count, size};
    GW_APPEND(shelf->held, at, count * size);
    return array;
}

void *gw_shelf_get(const struct gw_shelf *shelf, struct gw_shelved array, struct gw_error *error)
{
    ssize_t bytes = (ssize_t)array.count * array.size;
    void *copy = gw_zalloc(bytes, 1);
    if (!bytes || gw_failed(error))
        return copy;
    if (array.offset >= shelf->written)
        memcpy(copy, shelf->held.at + (array.offset - shelf->written), bytes);
    else if (pread(shelf->fd, copy, bytes, array.offset) != bytes)
        gw_fail(error, "can't read %s/" GW_SHELF_FILE ": %m", shelf->folder);
    return copy;
}
