/* lookahead.c - a second reader, which keeps long requests' outcomes until they are asked for */
#include "trace/lookahead.h"

enum { LONG_EVENTS = 1024, STILL_OPEN = INT32_MAX };

struct gw_lookahead {
    struct gw_interleave reader;
    struct gw_requests requests; /* a mark is `events` at the posting */
    uint64_t events;
    uint8_t *classes; /* of each location's latest call */
    uint32_t wanted;
    GW_POOL(struct gw_outcome) outcomes;
    struct gw_map outcome_of; /* by `order`: an index there, or STILL_OPEN */
};

static void note_end(struct gw_lookahead *a, const struct gw_request *request,
                     struct gw_outcome outcome)
{
    outcome.end = request->end;
    if (request->end.order == a->wanted ||
        gw_lookahead_is_due(&a->requests, a->events - request->mark, LONG_EVENTS))
        gw_map_set(&a->outcome_of, request->end.order, GW_POOL_ADD(a->outcomes, outcome));
    else
        gw_map_remove(&a->outcome_of, request->end.order);
}

static void take_next(struct gw_lookahead *a)
{
    const struct gw_trace *trace = a->reader.trace;
    uint32_t index = a->reader.turns.at->source, location = a->reader.first + index;
    const struct gw_trace_location *is = &trace->locations.at[location];
    const struct gw_event *event = a->reader.cursors[index].next;
    struct gw_request_news news = {0};
    a->events++;
    if (event->kind == GW_EVENT_ENTER)
        a->classes[index] = trace->regions.at[event->subject].cls;
    else if (event->kind != GW_EVENT_LEAVE && is->kind != GW_TRACE_STREAM)
        news = gw_requests_take(&a->requests, event, is->group, location, a->classes[index]);
    bool ends = news.steps & (GW_COMPLETED | GW_CANCELLED);
    if (news.replaced)
        note_end(a, news.replaced, (struct gw_outcome){0});
    if (news.steps & GW_POSTED && !ends) {
        news.request->mark = a->events;
        gw_map_set(&a->outcome_of, news.request->end.order, STILL_OPEN);
    } else if (ends && !(news.steps & GW_POSTED)) {
        note_end(
            a, news.request,
            (struct gw_outcome){.location = location, event->bytes, news.steps & GW_CANCELLED});
    }
    gw_interleave_advance(&a->reader);
}

bool gw_lookahead_find(struct gw_lookahead **ahead, struct gw_interleave *reader, uint32_t order,
                       struct gw_outcome *outcome)
{
    struct gw_lookahead *a = *ahead;
    if (!a) {
        gw_debug("rank %d keeps a request open for long, so it is read a second time",
                 reader->trace->locations.at[reader->first].rank);
        a = *ahead = gw_zalloc(1, sizeof *a);
        a->requests.trace = reader->trace;
        a->classes = gw_zalloc(reader->count, sizeof *a->classes);
        gw_interleave_open(&a->reader, reader->trace, reader->first, reader->count, reader->buffer,
                           reader->error);
    }
    a->wanted = order;
    while (a->reader.turns.count && ((int32_t)(order - a->requests.posted) >= 0 ||
                                     gw_map_get(&a->outcome_of, order) == STILL_OPEN))
        take_next(a);
    reader->failed |= a->reader.failed;
    uint32_t index = gw_map_get(&a->outcome_of, order);
    *outcome = index < a->outcomes.count ? a->outcomes.at[index] : (struct gw_outcome){0};
    if (index < a->outcomes.count)
        GW_POOL_DROP(a->outcomes, index);
    gw_map_remove(&a->outcome_of, order);
    return index != GW_NONE;
}

void gw_lookahead_free(struct gw_lookahead *a)
{
    if (!a)
        return;
    gw_interleave_close(&a->reader);
    gw_requests_free(&a->requests);
    GW_POOL_FREE(a->outcomes);
    gw_map_free(&a->outcome_of);
    free(a->classes);
    free(a);
}
