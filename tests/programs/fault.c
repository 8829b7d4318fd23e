/* fault.c - a preloaded library that makes the file system fail under a journal
 *
 * While a file named "quota" is in the working directory, writes to journals fail with EDQUOT.
 * While one named "stall" is, they block for good; while one named "crawl" is, they wait for it to
 * go. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_journal(int fd)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".journal");
}

ssize_t write(int fd, const void *data, size_t size)
{
    if (is_journal(fd)) {
        /* One sleep for all of it, as in a real stall: gpuwrap takes CPU time for progress. */
        if (!access("stall", F_OK))
            sleep(1000);
        while (!access("crawl", F_OK))
            usleep(10000);
        if (!access("quota", F_OK)) {
            errno = EDQUOT;
            return -1;
        }
    }
    return syscall(SYS_write, fd, data, size);
}
