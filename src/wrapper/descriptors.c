/* descriptors.c - keeping the wrapper's descriptors apart from the program's */
#include "wrapper/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/file.h"
#include "util/vec.h"
#include "wrapper/channel.h"

int gw_lifted(int fd)
{
    int high = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, GW_LISTENER_FD + 1);
    if (fd >= 0)
        close(fd);
    return high;
}

static bool lift_both(int pair[2])
{
    pair[0] = gw_lifted(pair[0]);
    pair[1] = gw_lifted(pair[1]);
    if (pair[0] >= 0 && pair[1] >= 0)
        return true;
    if (pair[0] >= 0 || pair[1] >= 0)
        close(GW_MAX(pair[0], pair[1]));
    return false;
}

bool gw_socket_pair(int pair[2])
{
    return !socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) && lift_both(pair);
}

bool gw_pipe(int ends[2], int flags)
{
    return !pipe2(ends, flags) && lift_both(ends);
}

void gw_relay(int *from)
{
    char text[4096];
    ssize_t size = -1;
    while (*from >= 0 && (size = read(*from, text, sizeof text)) > 0)
        gw_write_all(STDERR_FILENO, text, size);
    if (size)
        return;
    close(*from);
    *from = -1;
}

void gw_close_from(int first, const int *keep, size_t count)
{
    int high = first;
    for (size_t i = 0; i < count; i++)
        high = GW_MAX(high, keep[i]);
    struct rlimit limit;
    bool rest_closed = false;
#ifdef SYS_close_range
    rest_closed = !syscall(SYS_close_range, high + 1, ~0U, 0);
#endif
    getrlimit(RLIMIT_NOFILE, &limit);
    for (int fd = first; fd < (rest_closed ? high : (int)GW_MIN(limit.rlim_cur, 4096)); fd++) {
        bool kept = false;
        for (size_t i = 0; i < count; i++)
            kept |= fd == keep[i];
        if (!kept)
            close(fd);
    }
}

void gw_silence(int fd)
{
    int null = open("/dev/null", O_RDWR);
    if (null >= 0 && null != fd) {
        dup2(null, fd);
        close(null);
    }
}
