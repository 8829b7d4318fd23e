/* seat.h - choosing one of a launch's ranks on a node, for a task that must be done once
 *
 * A seat is a name among the node's abstract sockets. So taking it is one atomic call that touches
 * no file system, and it is free again the moment that its holder ends, however that happens. */
#ifndef GW_SEAT_H
#define GW_SEAT_H

#include <stdbool.h>

#include "launchers/launchers.h"

/* Returns a descriptor that holds the seat until it is closed or its process runs another program;
 * -1 if another process has the seat. */
int gw_seat_take(uint64_t launch_key, const char *name);

/* For the wrapper: whether its rank is the one chosen for a GPU. `gpus` names those that the rank
 * sees. Of several, it is expected to use the one at its local rank modulo their number. */
bool gw_seat_take_gpu(const struct gw_launch *launch, const char *const *gpus, size_t count);

/* The descriptor that holds that seat, or -1. It must stay open while the rank runs. */
extern int gw_gpu_seat;

#endif
