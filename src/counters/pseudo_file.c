/* pseudo_file.c - a file of /proc or /sys that is read again and again */
#include "counters/pseudo_file.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/alloc.h"

struct gw_pseudo_file gw_pseudo_file(const char *path)
{
    return (struct gw_pseudo_file){.path = gw_format("%s", path)};
}

static void shut(struct gw_pseudo_file *file)
{
    if (file->is_open)
        close(file->fd);
    file->is_open = false;
}

/* Opening costs more than reading, so files stay open. But rings need descriptors more. */
static size_t read_start(struct gw_pseudo_file *file, void *data, size_t size)
{
    bool keep = true;
    if (!file->is_open) {
        file->fd = file->path ? open(file->path, O_RDONLY | O_CLOEXEC) : -1;
        file->is_open = file->fd >= 0;
        keep = file->is_open && file->fd < sysconf(_SC_OPEN_MAX) / 2 - 16;
    }
    ssize_t length = file->is_open ? pread(file->fd, data, size, 0) : -1;
    if (length <= 0 || !keep)
        shut(file);
    return length > 0 ? length : 0;
}

bool gw_pseudo_text(struct gw_pseudo_file *file, char *text, size_t size)
{
    size_t length = read_start(file, text, size - 1);
    text[length] = 0;
    return length;
}

size_t gw_pseudo_bytes(struct gw_pseudo_file *file, void *data, size_t size)
{
    struct stat status;
    /* A file that was removed or replaced would go on giving its last value. */
    if (file->is_open && (fstat(file->fd, &status) || !status.st_nlink))
        shut(file);
    return read_start(file, data, size);
}

double gw_pseudo_number(struct gw_pseudo_file *file)
{
    char text[64], *end;
    text[gw_pseudo_bytes(file, text, sizeof text - 1)] = 0;
    double number =
        *text == '-' ? (double)strtoll(text, &end, 10) : (double)strtoull(text, &end, 10);
    return end > text && (!*end || *end == '\n' || *end == '@') ? number : NAN;
}

void gw_pseudo_free(struct gw_pseudo_file *file)
{
    shut(file);
    free(file->path);
    file->path = NULL;
}
