/* truth.c - the ground-truth log: one tab-separated line per finished packet or copy. A line is
 * written before its completion is signalled, so the log is whole however the process ends. */
#include "sim.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* "%p" in the name becomes the process id. */
static int open_log(const char *pattern)
{
    char path[PATH_MAX];
    const char *mark = strstr(pattern, "%p");
    if (mark)
        snprintf(path, sizeof path, "%.*s%d%s", (int)(mark - pattern), pattern, getpid(), mark + 2);
    else
        snprintf(path, sizeof path, "%s", pattern);

    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        sim_die("cannot write %s: %s", path, strerror(errno));
    dprintf(fd, "kind\tgpu\tqueue\tstart\tend\tobject\tgrid\tworkgroup\tbytes\tname\n");
    return fd;
}

/* Only the queue thread calls this. */
void truth_write(unsigned gpu, unsigned queue, const struct work *w)
{
    static int fd = -1;
    const char *pattern = sim_config()->log;
    if (!pattern || !*pattern)
        return;
    if (fd < 0)
        fd = open_log(pattern);
    dprintf(fd, "%s\t%u\t%u\t%lu\t%lu\t%#lx\t%u,%u,%u\t%u,%u,%u\t%lu\t%s\n", w->kind, gpu, queue,
            w->start, w->end, w->object, w->grid[0], w->grid[1], w->grid[2], w->workgroup[0],
            w->workgroup[1], w->workgroup[2], w->bytes, w->name);
}
