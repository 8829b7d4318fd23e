/* fault.c - a preloaded library that makes the file system fail under a journal
 *
 * While a file named "quota" is in the working directory, writes to journals fail with EDQUOT.
 * While a named pipe "stall" is, they wait for it to be opened; while a file "crawl" is, they poll
 * for it to go. While "small-quota" is there, the user has a quota with 16 MiB left. While
 * "bad-disk" is, fsync() fails, and while "no-memory" is, so does growing a large array. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/quota.h>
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
        int gate = open("stall", O_RDONLY);
        if (gate >= 0)
            close(gate);
        while (!access("crawl", F_OK))
            usleep(10000);
        if (!access("quota", F_OK)) {
            errno = EDQUOT;
            return -1;
        }
    }
    return syscall(SYS_write, fd, data, size);
}

int fsync(int fd)
{
    if (access("bad-disk", F_OK))
        return syscall(SYS_fsync, fd);
    errno = EIO;
    return -1;
}

void *reallocarray(void *array, size_t count, size_t size)
{
    return count * size >= 256 << 10 && !access("no-memory", F_OK) ? NULL
                                                                   : realloc(array, count * size);
}

#ifdef SYS_quotactl_fd
static long (*real_syscall)(long, ...);

long syscall(long number, ...)
{
    if (!real_syscall)
        real_syscall = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    va_list list;
    va_start(list, number);
    void *words[6];
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, void *);
    va_end(list);
    if (number != SYS_quotactl_fd || access("small-quota", F_OK))
        return real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    *(struct dqblk *)words[3] =
        (struct dqblk){.dqb_bhardlimit = 48 << 10, .dqb_curspace = 32 << 20};
    return 0;
}
#endif
