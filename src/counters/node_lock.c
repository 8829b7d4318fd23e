/* node_lock.c - choosing one of a launch's ranks on a node */
#include "counters/node_lock.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "record/ring.h"
#include "util/hash.h"

int gw_node_lock_take(uint64_t launch_key, const char *name)
{
    /* Containers with host names of their own are nodes to the trace, and may share sockets. */
    char host[HOST_NAME_MAX + 1] = "", full[GW_SOCKET_NAME_BYTES];
    gethostname(host, sizeof host - 1);
    snprintf(full, sizeof full, "gpuwrap-lock-%u-%016" PRIx64, geteuid(),
             gw_hash_text(gw_hash_text(launch_key, host), name));
    struct sockaddr_un address;
    socklen_t length = gw_socket_address(&address, full);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, length)) {
        close(fd);
        return -1;
    }
    return fd;
}
