/* rounds.h - the backlog: rounds of draining that have yet to reach the journal
 *
 * The drain gives them and the scribe takes them, each on its own thread. So a write that stalls
 * holds up nothing until the backlog is full. */
#ifndef GW_ROUNDS_H
#define GW_ROUNDS_H

#include "recorder/room.h"
#include "recorder/service.h"

struct gw_round {
    struct gw_block_writer blocks; /* with no file */
    struct gw_load events;         /* those among the blocks */
    uint64_t definition_bytes;     /* likewise */
    gw_news_list started;          /* processes whose commands are still to be written */
    bool flushes, is_last;
    struct gw_process_end end; /* the program's, in the last */
    struct gw_round *next;
};

struct gw_rounds {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct gw_round *first, **end;
    uint64_t bytes, limit;
    atomic_bool refuses; /* the scribe takes no more records */
};

/* `sharers` is how many recorders may be on this node. If no disk is waited for, little is held. */
void gw_rounds_init(struct gw_rounds *backlog, uint32_t sharers, bool awaits_disk);

/* Takes the round, and then waits while the backlog is full. */
void gw_rounds_give(struct gw_rounds *backlog, struct gw_round *round);

/* Waits for the oldest round, which counts until it is released. */
struct gw_round *gw_rounds_take(struct gw_rounds *backlog);
void gw_rounds_release(struct gw_rounds *backlog, struct gw_round *round);

#endif
