/* port.c - a UDP socket whose packets carry the time at which they arrived */
#include "clock/port.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <sys/syscall.h>
#include <unistd.h>

static void list_addresses(const char *interface, struct gw_tree_slot *slot)
{
    struct ifaddrs *all;
    if (getifaddrs(&all))
        return;
    /* Loopback comes last: it serves only domains on one host. */
    for (int loopback = 0; loopback < 2; loopback++)
        for (const struct ifaddrs *a = all; a && slot->address_count < GW_MAX_ADDRESSES;
             a = a->ifa_next)
            if (a->ifa_addr && a->ifa_addr->sa_family == AF_INET && a->ifa_flags & IFF_UP &&
                !!(a->ifa_flags & IFF_LOOPBACK) == loopback &&
                (!interface || (!strcmp(a->ifa_name, interface) && !slot->address_count)))
                slot->addresses[slot->address_count++] =
                    ((struct sockaddr_in *)a->ifa_addr)->sin_addr;
    freeifaddrs(all);
}

bool gw_port_open(struct gw_port *port, const char *interface, struct gw_tree_slot *slot)
{
    list_addresses(interface, slot);
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t size = sizeof address;
    if (interface)
        address.sin_addr = slot->addresses[0];
    port->fd =
        slot->address_count ? socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0) : -1;
    if (port->fd < 0 || bind(port->fd, (struct sockaddr *)&address, size) ||
        getsockname(port->fd, (struct sockaddr *)&address, &size))
        return false;
    setsockopt(port->fd, SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int));
    slot->port = ntohs(address.sin_port);
    return true;
}

bool gw_port_receive(const struct gw_port *port, struct gw_datagram *arrival)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
    struct iovec part = {arrival->bytes, sizeof arrival->bytes};
    struct msghdr message = {&arrival->from, sizeof arrival->from, &part, 1,
                             control,        sizeof control,       0};
    ssize_t size = recvmsg(port->fd, &message, 0);
    if (size < 0)
        return false;
    arrival->size = size;

    struct gw_moment moment = gw_clock_moment(port->source);
    arrival->ns_per_tick =
        (double)(moment.raw - port->origin.raw) / (moment.ticks - port->origin.ticks);

    /* The kernel stamped the packet on REALTIME when it came, which takes our own wait for a busy
     * core out of the round trip. Only the kernel's own REALTIME compares with that stamp. Reading
     * it before the ticks errs on the late side, which keeps the error bound true. */
    struct timespec now, stamp;
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
    arrival->ticks = gw_ticks_ordered(port->source);
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_TIMESTAMPNS) {
        memcpy(&stamp, CMSG_DATA(header), sizeof stamp);
        int64_t waited = (now.tv_sec - stamp.tv_sec) * GW_NS_PER_S + now.tv_nsec - stamp.tv_nsec;
        if (waited > 0 && waited < GW_NS_PER_S / 10) /* or else REALTIME may have been stepped */
            arrival->ticks -= (uint64_t)(waited / arrival->ns_per_tick);
    }
    return true;
}

void gw_port_send(const struct gw_port *port, const struct gw_packet *packet,
                  const struct sockaddr_in *to)
{
    sendto(port->fd, packet, sizeof *packet, 0, (const struct sockaddr *)to, sizeof *to);
}
