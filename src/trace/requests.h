/* requests.h - pairing, first step: from a process's events to its ends of messages and collectives
 *
 * An end is posted, then becomes known (with whom it is), and then completes. A blocking call does
 * all three in one event; a receive's request is known only when it completes. Ends pair in the
 * order of their posting: see trace/channels.h. */
#ifndef GW_REQUESTS_H
#define GW_REQUESTS_H

#include "trace/events.h"

/* Who needs whom in a collective. */
enum gw_flow {
    GW_FLOW_PARTIAL, /* a member may leave before others come, as from a scan */
    GW_FLOW_FREES,   /* the same, and it is the communicator's last */
    GW_FLOW_BARRIER,
    GW_FLOW_ALL,       /* all need all */
    GW_FLOW_SHARES,    /* whoever receives anything needs all, but some may receive nothing */
    GW_FLOW_FROM_ROOT, /* all need the root */
    GW_FLOW_TO_ROOT,   /* the root needs all */
};

enum gw_end_kind {
    GW_END_NONE,
    GW_END_SEND,
    GW_END_RECEIVE,
    GW_END_COLLECTIVE,
    GW_END_FENCE, /* a collective on a window, which `comm` then is */
};

enum gw_end_flags {
    GW_END_KNOWN = 1, /* `comm`, `peer`, `tag`, `flow` and the next two flags are set */
    GW_END_GIVES = 2, /* no member that takes can leave the collective before this one has come */
    GW_END_TAKES = 4,
    GW_END_UNORDERED = 8,  /* its posting was not seen, so `posted` and `order` are too late */
    GW_END_AFTER_GAP = 16, /* earlier ends may be missing, so counting can't pair it */
};

/* One end of a message, or one member's share in a collective. It has no padding. */
struct gw_end {
    int64_t posted, done; /* `done` is the time of its latest event */
    uint32_t order;       /* of its posting in the process; wraps round */
    uint32_t location;    /* that posted it */
    uint32_t comm;        /* GW_NONE until it is known */
    uint32_t peer, tag;   /* as in the event: the peer or root is a rank of `comm` */
    uint8_t kind, flags, flow;
    uint8_t cls; /* of the call that posted it */
};

struct gw_request {
    struct gw_end end;
    uint64_t mark; /* the caller's, to be set when it is posted */
};

/* Zeroed means that nothing has been posted. */
struct gw_requests {
    GW_POOL(struct gw_request) open; /* places that are free have GW_END_NONE */
    struct gw_map by_id;
    struct gw_request closed, replaced;
    uint32_t posted;
    const struct gw_trace *trace; /* the caller's; without it, ends are missing in every pause */
    bool had_gap;                 /* ends are missing */
};

enum gw_request_steps { GW_POSTED = 1, GW_KNOWN = 2, GW_COMPLETED = 4, GW_CANCELLED = 8 };

/* What an event meant. The pointers last until the next event. */
struct gw_request_news {
    unsigned steps; /* that `request` has taken, in the order above; 0 if there is none */
    struct gw_request *request;
    const struct gw_request *replaced; /* NULL, or one that will never end, as its id was reused */
};

/* Takes any event, in the order of its location. Ids of requests are distinct within a `process`.
 * `cls` is the class of the call that the event lies in, or GW_CLASS_FUNCTION. */
struct gw_request_news gw_requests_take(struct gw_requests *requests, const struct gw_event *event,
                                        uint32_t process, uint32_t location, enum gw_class cls);
void gw_requests_free(struct gw_requests *requests);

#endif
