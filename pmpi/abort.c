/* abort.c - saying where the records are before a job is aborted */
#include "pmpi/abort.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmpi/call.h"
#include "probe/module.h"

enum { MOST_WAIT_MS = 500 };

static int launcher_fd;

/* The abort goes by another way, and must not overtake the line. */
static void say_farewell(void)
{
    int saved = errno, unread;
    struct stat file;
    bool is_in_pipe = gw_say_farewell() && !fstat(STDERR_FILENO, &file) && S_ISFIFO(file.st_mode);
    for (int waited = 0;
         is_in_pipe && waited < MOST_WAIT_MS && !ioctl(STDERR_FILENO, FIONREAD, &unread) && unread;
         waited++)
        usleep(1000);
    errno = saved;
}

static ssize_t watched_write(int fd, const void *data, size_t size)
{
    static const char command[] = "cmd=abort";
    if (fd == launcher_fd && size >= sizeof command && !memcmp(data, command, sizeof command - 1))
        say_farewell();
    return write(fd, data, size);
}

void gw_abort_watch(void)
{
    int saved = errno;
    const char *text = getenv("PMI_FD");
    if (text && (launcher_fd = strtol(text, NULL, 10)) > STDERR_FILENO)
        gw_redirect("libmpi", "write", (void *)watched_write);
    errno = saved;
}

void gw_mpi_on_abort(struct gw_mpi_call *call)
{
    say_farewell();
    gw_forward(call, false);
}
