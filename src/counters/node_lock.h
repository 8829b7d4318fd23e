/* node_lock.h - choosing one of a launch's ranks on a node, for a task that must be done once
 *
 * A lock is a name among the node's abstract sockets. So taking it is one atomic call that touches
 * no file system, and it is free again the moment that its holder ends, however that happens. */
#ifndef GW_NODE_LOCK_H
#define GW_NODE_LOCK_H

#include <stdint.h>

/* Returns a descriptor that holds the lock until it is closed or its process runs another program;
 * -1 if another process has the lock. */
int gw_node_lock_take(uint64_t launch_key, const char *name);

#endif
