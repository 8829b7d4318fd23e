/* interleave.h - the events of adjacent locations, such as a rank's, in the order of time */
#ifndef GW_INTERLEAVE_H
#define GW_INTERLEAVE_H

#include "trace/events.h"
#include "util/heap.h"

struct gw_interleave {
    const struct gw_trace *trace;
    struct gw_error *error;
    uint32_t first, count; /* of the locations */
    size_t buffer;
    struct gw_cursor {
        struct gw_events *events;
        const struct gw_event *next; /* NULL at the end */
        uint64_t taken;
    } * cursors;
    gw_heap turns; /* empty once all have ended; else the top's `source` indexes the next cursor */
    bool failed;   /* which ends them all */
};

/* `buffer` and `error` are as for gw_events_open(). */
void gw_interleave_open(struct gw_interleave *in, const struct gw_trace *trace, uint32_t first,
                        uint32_t count, size_t buffer, struct gw_error *error);
void gw_interleave_close(struct gw_interleave *in);

/* Leaves out the rest of the location whose turn it is. */
void gw_interleave_drop(struct gw_interleave *in);

/* Goes on to the next event. Returns false if the one that it leaves was its location's last. */
static inline bool gw_interleave_advance(struct gw_interleave *in)
{
    uint32_t index = in->turns.at->source;
    struct gw_cursor *cursor = &in->cursors[index];
    cursor->taken++;
    cursor->next = gw_events_next(cursor->events);
    if (!cursor->next)
        gw_interleave_drop(in);
    else if (in->turns.count > 1)
        gw_heap_replace_top(&in->turns, (struct gw_turn){cursor->next->time, index});
    return cursor->next;
}

#endif
