/* port.h - a UDP socket whose packets carry the time at which they arrived */
#ifndef GW_PORT_H
#define GW_PORT_H

#include "clock/packet.h"
#include "clock/source.h"
#include "clock/tree.h"

struct gw_port {
    int fd;
    enum gw_clock_source source;
    struct gw_moment origin; /* for the rate of the ticks */
};

struct gw_datagram {
    char bytes[sizeof(struct gw_packet) + 1];
    size_t size;
    struct sockaddr_in from;
    uint64_t ticks;
    double ns_per_tick;
};

/* Listens on `interface`, or on all if that is NULL, and puts the addresses in `slot`. */
bool gw_port_open(struct gw_port *port, const char *interface, struct gw_tree_slot *slot);

/* Never blocks; false if nothing has come. */
bool gw_port_receive(const struct gw_port *port, struct gw_datagram *arrival);

void gw_port_send(const struct gw_port *port, const struct gw_packet *packet,
                  const struct sockaddr_in *to);

#endif
