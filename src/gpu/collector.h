/* collector.h - the thread that collects finished operations while the program does not */
#ifndef GW_GPU_COLLECTOR_H
#define GW_GPU_COLLECTOR_H

#include <stdbool.h>

/* The thread wakes at the multiples of this on CLOCK_REALTIME, so in all ranks at once. */
#define GW_COLLECT_PERIOD_NS (100 * GW_NS_PER_MS)

enum gw_collect {
    GW_COLLECT_OLDEST, /* up to the first that has not ended; gives way to other threads */
    GW_COLLECT_ENDED,  /* all that have ended */
    GW_COLLECT_ALL,    /* and the others as unfinished */
};

/* The plugin defines this. It writes the records of operations, and returns true if any remain in
 * flight. */
bool gw_plugin_collect(enum gw_collect how);

void gw_collector_start(void);
void gw_collector_await(void);  /* waits briefly for work in flight */
void gw_collector_finish(void); /* collects everything, and ends the thread */

#endif
