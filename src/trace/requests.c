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

/* What each kind of event does to which kind of end. A cancellation fits any. */
static const struct rule {
    uint8_t kind, steps;
    bool has_id;
} rules[UINT8_MAX + 1] = {
    [GW_EVENT_SEND] = {GW_END_SEND, GW_POSTED | GW_KNOWN | GW_COMPLETED, false},
    [GW_EVENT_ISEND] = {GW_END_SEND, GW_POSTED | GW_KNOWN, true},
    [GW_EVENT_ISEND_COMPLETE] = {GW_END_SEND, GW_COMPLETED, true},
    [GW_EVENT_RECV] = {GW_END_RECEIVE, GW_POSTED | GW_KNOWN | GW_COMPLETED, false},
    [GW_EVENT_IRECV_REQUEST] = {GW_END_RECEIVE, GW_POSTED, true},
    [GW_EVENT_IRECV] = {GW_END_RECEIVE, GW_KNOWN | GW_COMPLETED, true},
    [GW_EVENT_COLLECTIVE_END] = {GW_END_COLLECTIVE, GW_POSTED | GW_KNOWN | GW_COMPLETED, false},
    [GW_EVENT_ICOLLECTIVE_REQUEST] = {GW_END_COLLECTIVE, GW_POSTED, true},
    [GW_EVENT_ICOLLECTIVE_COMPLETE] = {GW_END_COLLECTIVE, GW_KNOWN | GW_COMPLETED, true},
    [GW_EVENT_RMA_COLLECTIVE_END] = {GW_END_FENCE, GW_POSTED | GW_KNOWN | GW_COMPLETED, false},
    [GW_EVENT_REQUEST_CANCELLED] = {GW_END_NONE, GW_CANCELLED, true},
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
static bool close_request(struct gw_requests *r, uint64_t id, struct gw_request *to)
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

struct gw_request_news gw_requests_take(struct gw_requests *r, const struct gw_event *event,
                                        uint32_t process, uint32_t location, enum gw_class cls)
{
    struct rule rule = rules[event->kind];
    if (event->kind == GW_EVENT_MEASUREMENT && event->operation == OTF2_MEASUREMENT_OFF)
        r->had_gap |= !r->pauses_keep_ends;
    if (!rule.steps)
        return (struct gw_request_news){0};

    struct gw_request_news news = {rule.steps, &r->closed, NULL};
    uint64_t id = rule.has_id ? gw_hash_word(process, event->id) : 0;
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
            uint32_t index = GW_POOL_ADD(r->open, r->closed);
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
        if (end->kind == GW_END_COLLECTIVE)
            learn_flow(end, event);
        else if (end->kind != GW_END_FENCE)
            end->tag = event->tag;
    }
    return news;
}

void gw_requests_free(struct gw_requests *r)
{
    GW_POOL_FREE(r->open);
    gw_map_free(&r->by_id);
    *r = (struct gw_requests){0};
}
