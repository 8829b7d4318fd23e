/* walker.h - the state of a walk, which its parts share */
#ifndef GW_WALKER_H
#define GW_WALKER_H

#include "export/walk.h"
#include "trace/events.h"

struct gw_walk_frame {
    struct gw_slice slice;
    uint64_t transfer; /* a copy's matching id */
    bool announced;    /* the sink has had its `begin` */
};

/* A counter's last sample. */
struct gw_walk_sample {
    uint32_t series;
    int64_t time;
    double value;
};

struct gw_walk_lane {
    uint32_t location;
    struct gw_events *events;
    const struct gw_event *next;
    int64_t now, thread;
    GW_VEC(struct gw_walk_frame) frames; /* those past `depth` only keep their memory */
    uint32_t depth, announced;
    GW_VEC(struct gw_walk_sample) samples;
    struct gw_map sample_of;
};

struct gw_walk_request {
    struct gw_message_end end;
    enum { GW_WALK_OPEN, GW_WALK_DONE, GW_WALK_DROPPED } state;
    bool seen;    /* `end` is filled in */
    bool ordered; /* nothing was missed before it was posted */
};

struct gw_walker {
    struct gw_source *source;
    const struct gw_sink *sink;
    /* Sends and receives in the order of posting, from the oldest that is open. */
    GW_VEC(struct gw_walk_request) requests;
    size_t oldest, forgotten;
    struct gw_map request_of, channel_counts, callsite_counts;
    bool missed; /* recording has stopped once, so counting no longer pairs messages */
};

/* Adds an event's attributes and facts to the slice that it lies in. */
void gw_walk_note(struct gw_walker *w, struct gw_slice *slice, const struct gw_event *event);

void gw_walk_message(struct gw_walker *w, uint32_t location, const struct gw_event *event);
void gw_walk_end_messages(struct gw_walker *w);

void gw_walk_metric(struct gw_walker *w, struct gw_walk_lane *lane, const struct gw_event *event);
void gw_walk_end_metrics(struct gw_walker *w, struct gw_walk_lane *lane);

/* The rank that an event names, or -1. */
static inline int32_t gw_walk_peer(const struct gw_trace *trace, uint32_t comm, uint32_t location,
                                   uint32_t peer)
{
    uint32_t other = comm == GW_NONE ? GW_NONE : gw_trace_peer(trace, comm, location, peer);
    return other == GW_NONE ? -1 : trace->locations.at[other].rank;
}

#endif
