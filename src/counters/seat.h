/* seat.h - choosing one of a launch's ranks on a node, for a task that must be done once
 *
 * A seat is a name among the node's abstract sockets. So taking it is one atomic call that touches
 * no file system, and it is free again the moment that its holder ends, however that happens. */
#ifndef GW_SEAT_H
#define GW_SEAT_H

#include <stdint.h>

/* Returns a descriptor that holds the seat until it is closed or its process runs another program;
 * -1 if another process has the seat. */
int gw_seat_take(uint64_t launch_key, const char *name);

#endif
