/* requests.c - following requests from their posting to their end */
#include "trace/requests.h"

/* Those not listed are PARTIAL, among them the forms of all-to-all whose counts may be zero. */
static const uint8_t flows[UINT8_MAX + 1] = {
    [OTF2_COLLECTIVE_OP_BARRIER] = GW_FLOW_BARRIER,
    [OTF2_COLLECTIVE_OP_BCAST] = GW_FLOW_FROM_ROOT,
    [OTF2_COLLECTIVE_OP_SCATTER] = GW_FLOW_FROM_ROOT,
    [OTF2_COLLECTIVE_OP_SCATTERV] = GW_FLOW_FROM_ROOT,
    [OTF2_COLLECTIVE_OP_REDUCE] = GW_FLOW_TO_ROOT,
    [OTF2_COLLECTIVE_OP_GATHER] = GW_FLOW_TO_ROOT,
    [OTF2_COLLECTIVE_OP_GATHERV] = GW_FLOW_TO_ROOT,
    [OTF2_COLLECTIVE_OP_ALLGATHER] = GW_FLOW_ALL,
    [OTF2_COLLECTIVE_OP_ALLGATHERV] = GW_FLOW_ALL,
    [OTF2_COLLECTIVE_OP_ALLTOALL] = GW_FLOW_ALL,
    [OTF2_COLLECTIVE_OP_ALLREDUCE] = GW_FLOW_ALL,
    [OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK] = GW_FLOW_ALL,
    [OTF2_COLLECTIVE_OP_REDUCE_SCATTER] = GW_FLOW_SHARES,
    [OTF2_COLLECTIVE_OP_DESTROY_HANDLE] = GW_FLOW_FREES,
};

/* X(event, end, steps, has an id): what each kind of event does. A cancellation fits any end. */
#define RULES(X)                                                                                   \
    X(SEND, SEND, GW_POSTED | GW_KNOWN | GW_COMPLETED, false)                                      \
    X(ISEND, SEND, GW_POSTED | GW_KNOWN, true)                                                     \
    X(ISEND_COMPLETE, SEND, GW_COMPLETED, true)                                                    \
    X(RECV, RECEIVE, GW_POSTED | GW_KNOWN | GW_COMPLETED, false)                                   \
    X(IRECV_REQUEST, RECEIVE, GW_POSTED, true)                                                     \
    X(IRECV, RECEIVE, GW_KNOWN | GW_COMPLETED, true)                                               \
    X(COLLECTIVE_END, COLLECTIVE, GW_POSTED | GW_KNOWN | GW_COMPLETED, false)                      \
    X(ICOLLECTIVE_REQUEST, COLLECTIVE, GW_POSTED, true)                                            \
    X(ICOLLECTIVE_COMPLETE, COLLECTIVE, GW_KNOWN | GW_COMPLETED, true)                             \
    X(RMA_COLLECTIVE_END, FENCE, GW_POSTED | GW_KNOWN | GW_COMPLETED, false)                       \
    X(REQUEST_CANCELLED, NONE, GW_CANCELLED, true)

struct rule {
    uint8_t kind, steps;
    bool has_id;
};

static void learn_flow(struct gw_end *end, const struct gw_event *event)
{
    end->flow = gw_class_has(end->cls, GW_NEIGHBOURS)          ? GW_FLOW_PARTIAL
                : gw_class_kind(end->cls) == GW_REGION_STARTUP ? GW_FLOW_ALL
                                                               : flows[event->operation];
    if (end->flow == GW_FLOW_BARRIER)
        end->flags |= GW_END_GIVES | GW_END_TAKES;
    else if (end->flow != GW_FLOW_PARTIAL && end->flow != GW_FLOW_FREES)
        end->flags |= (event->bytes ? GW_END_GIVES : 0) | (event->received ? GW_END_TAKES : 0);
}

/* Moves the open request with that id to `to`. Returns false if there is none. */
static inline bool close_request(struct gw_requests *r, uint64_t id, struct gw_request *to)
{
    uint32_t index = gw_map_get(&r->by_id, id);
    if (index == GW_NONE)
        return false;
    *to = r->open.at[index];
    r->open.at[index].end.kind = GW_END_NONE;
    GW_POOL_DROP(r->open, index);
    gw_map_remove(&r->by_id, id);
    return true;
}

/* With a constant rule, most of this folds away. */
static inline __attribute__((always_inline)) struct gw_request_news
apply(struct gw_requests *r, struct rule rule, const struct gw_event *event, uint32_t process,
      uint32_t location, enum gw_class cls)
{
    struct gw_request_news news = {rule.steps, &r->closed, NULL};
    uint64_t id = rule.has_id ? event->id + process * UINT64_C(0x9e3779b97f4a7c15) : 0;
    bool found = rule.has_id && close_request(r, id, &r->closed);
    if (found && (rule.steps & GW_POSTED || (rule.kind && rule.kind != r->closed.end.kind))) {
        r->replaced = r->closed;
        news.replaced = &r->replaced;
        found = false;
    }
    if (!found && !(rule.steps & (GW_POSTED | GW_KNOWN)))
        return (struct gw_request_news){0, NULL, news.replaced};
    if (!found) {
        news.steps |= GW_POSTED;
        if (!(rule.steps & GW_COMPLETED)) {
            uint32_t index = r->open.spare.count ? r->open.spare.at[--r->open.spare.count]
                                                 : GW_PUSH(r->open, {.mark = 0});
            gw_map_set(&r->by_id, id, index);
            news.request = &r->open.at[index];
        }
        uint8_t flags =
            (rule.steps & GW_POSTED ? 0 : GW_END_UNORDERED) | (r->had_gap ? GW_END_AFTER_GAP : 0);
        news.request->end = (struct gw_end){event->time, .order = r->posted++, location,
                                            GW_NONE,     .kind = rule.kind,    flags,
                                            .cls = cls};
    }
    struct gw_end *end = &news.request->end;
    end->done = event->time;
    if (rule.steps & GW_KNOWN) {
        end->flags |= GW_END_KNOWN;
        end->comm = event->subject;
        end->peer = event->peer;
        if (rule.kind == GW_END_COLLECTIVE)
            learn_flow(end, event);
        else if (rule.kind != GW_END_FENCE)
            end->tag = event->tag;
    }
    return news;
}

static bool keeps_ends(const struct gw_trace *trace, const struct gw_event *pause)
{
    return trace &&
           (trace->all_messages || gw_event_attribute(trace, pause, GW_ATTRIBUTE_KEEPS_ENDS));
}

struct gw_request_news gw_requests_take(struct gw_requests *r, const struct gw_event *event,
                                        uint32_t process, uint32_t location, enum gw_class cls)
{
    switch (event->kind) {
#define X(name, end, steps, has_id)                                                                \
    case GW_EVENT_##name:                                                                          \
        return apply(r, (struct rule){GW_END_##end, steps, has_id}, event, process, location, cls);
        RULES(X)
#undef X
    case GW_EVENT_MEASUREMENT:
        r->had_gap |= event->operation == OTF2_MEASUREMENT_OFF && !keeps_ends(r->trace, event);
        /* fall through */
    default:
        return (struct gw_request_news){0};
    }
}

void gw_requests_free(struct gw_requests *r)
{
    GW_POOL_FREE(r->open);
    gw_map_free(&r->by_id);
    *r = (struct gw_requests){0};
}
