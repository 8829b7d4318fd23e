/* edges.h - where a window starts and stops in one journal */
#ifndef GW_WINDOW_EDGES_H
#define GW_WINDOW_EDGES_H

#include "journal/stream.h"

/* A round may hold records from a little after its moment, so reading starts this much earlier. */
#define GW_ROUND_SLACK_NS (200 * GW_NS_PER_MS)

struct gw_edges {
    struct gw_moment first;    /* of the journal */
    struct gw_moment from, to; /* only those at which it is cut */
    bool cuts_start, cuts_end;
    bool is_over; /* the journal ends before the window starts */
};

/* Reads only the journal's first blocks. */
bool gw_first_moment(const char *path, struct gw_moment *first, struct gw_error *error);

/* `from` and `to` are REALTIME, and the second may be INT64_MAX. `first` must be set. */
void gw_find_edges(const char *path, int64_t from, int64_t to, struct gw_edges *edges);

#endif
