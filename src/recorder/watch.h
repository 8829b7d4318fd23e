/* watch.h - telling, once, that the whole job hangs
 *
 * Of the recorders whose ranks have waited too long, one for each node asks for the watch, and the
 * one that gets it reads all statuses. After each notice, the next takes twice as long a wait. */
#ifndef GW_WATCH_H
#define GW_WATCH_H

#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed but for the first four. */
struct gw_watch {
    const char *directory, *shown_as;
    uint64_t launch_key;
    int64_t hang_after;
    int node_lock; /* a descriptor, from 1; or 0 */
    bool has_watch, has_told;
    int64_t next_look; /* as a length of the wait */
};

/* `waited` is the longest that a rank of this recorder has now waited; 0 gives up the watch. */
void gw_watch_look(struct gw_watch *watch, int64_t waited);

#endif
