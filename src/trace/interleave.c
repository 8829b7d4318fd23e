/* interleave.c - reading locations side by side */
#include "trace/interleave.h"

void gw_interleave_open(struct gw_interleave *in, const struct gw_trace *trace, uint32_t first,
                        uint32_t count, size_t buffer, struct gw_error *error)
{
    *in = (struct gw_interleave){trace, error,  first,
                                 count, buffer, .cursors = gw_zalloc(count, sizeof *in->cursors)};
    for (uint32_t i = 0; i < count; i++) {
        struct gw_cursor *cursor = &in->cursors[i];
        cursor->events = gw_events_open(trace, first + i, buffer, error);
        if ((cursor->next = gw_events_next(cursor->events)))
            gw_heap_add(&in->turns, (struct gw_turn){cursor->next->time, i});
        in->failed |= gw_events_failed(cursor->events);
    }
    in->turns.count = in->failed ? 0 : in->turns.count;
}

void gw_interleave_drop(struct gw_interleave *in)
{
    in->failed |= gw_events_failed(in->cursors[in->turns.at->source].events);
    gw_heap_remove_top(&in->turns);
    in->turns.count = in->failed ? 0 : in->turns.count;
}

void gw_interleave_close(struct gw_interleave *in)
{
    for (uint32_t i = 0; i < in->count; i++)
        gw_events_close(in->cursors[i].events);
    free(in->cursors);
    free(in->turns.at);
}
