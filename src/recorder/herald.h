/* herald.h - the recorder's thread that tells others of its ranks
 *
 * It writes their digests to the node's files, and their last seconds, and it watches for a hang.
 * Only the latest news waits for it, so a file system that stalls costs no memory and no record. */
#ifndef GW_HERALD_H
#define GW_HERALD_H

#include <pthread.h>

#include "live/nodes.h"
#include "recorder/home.h"
#include "recorder/watch.h"

/* Any part may be empty. */
struct gw_bulletin {
    gw_byte_list status, totals;
    gw_byte_list last_seconds; /* a journal's blocks */
    int64_t waited;            /* as for gw_watch_look() */
};

struct gw_herald {
    const struct gw_identity *identity;
    struct gw_path directory;
    struct gw_node_slot status, totals;
    struct gw_watch watch;
    bool has_last_seconds;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    struct gw_bulletin waiting;
    bool has_thread, has_news, is_dismissed;
};

void gw_herald_prepare(struct gw_herald *herald, const struct gw_home *home);

/* Both take the bulletin's buffers. The first never waits for a file system. The second does, and
 * returns false, with errno set, if the totals could not be written. */
void gw_herald_give(struct gw_herald *herald, struct gw_bulletin bulletin);
bool gw_herald_finish(struct gw_herald *herald, struct gw_bulletin last,
                      const struct gw_home *home);

/* Before the directory is secured for the last time. */
void gw_herald_dismiss(struct gw_herald *herald);

#endif
