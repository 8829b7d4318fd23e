/* passing.h - messages that carry descriptors */
#ifndef GW_PASSING_H
#define GW_PASSING_H

#include <string.h>
#include <sys/socket.h>

enum { GW_MOST_PASSED = 2 };

/* Never blocks. */
static inline ssize_t gw_send_with(int socket, void *data, size_t size, const int *fds,
                                   size_t count)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(GW_MOST_PASSED * sizeof *fds)] = {0};
    struct iovec part = {data, size};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    if (count) {
        message.msg_control = control;
        message.msg_controllen = CMSG_SPACE(count * sizeof *fds);
        struct cmsghdr *header = (struct cmsghdr *)control;
        header->cmsg_len = CMSG_LEN(count * sizeof *fds);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(header), fds, count * sizeof *fds);
    }
    return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* The caller owns the descriptors. Those that did not come are -1. */
static inline ssize_t gw_receive_with(int socket, void *data, size_t size, int fds[GW_MOST_PASSED])
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(GW_MOST_PASSED * sizeof *fds)];
    struct iovec part = {data, size};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    struct cmsghdr *header = received < 0 ? NULL : CMSG_FIRSTHDR(&message);
    memset(fds, -1, GW_MOST_PASSED * sizeof *fds);
    if (header && header->cmsg_type == SCM_RIGHTS)
        memcpy(fds, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
    return received;
}

#endif
