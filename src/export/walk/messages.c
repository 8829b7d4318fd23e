/* messages.c - naming the ends of messages, so that each rank finds the link on its own
 *
 * A receive tells its channel only when it completes, and a send may yet be cancelled. So ends wait
 * here in the order of their posting. */
#include "export/walk/walker.h"
#include "trace/channels.h"

enum { MOST_WAITING = 4096 };

static void hand_on(struct gw_walker *w, const struct gw_outcome *outcome)
{
    const struct gw_trace *trace = w->source->trace;
    const struct gw_end *end = &outcome->end;
    if (!(end->flags & GW_END_KNOWN) || outcome->cancelled)
        return;
    bool sends = end->kind == GW_END_SEND;
    struct gw_message_end message = {outcome->location,
                                     sends,
                                     gw_walk_peer(trace, end->comm, end->location, end->peer),
                                     end->comm,
                                     end->tag,
                                     sends ? end->posted : end->done,
                                     .bytes = outcome->bytes};
    if (w->sink->links && !(end->flags & GW_END_AFTER_GAP) && message.peer >= 0)
        message.link = gw_channel_name_end(
            &w->channel_counts,
            gw_channel_of(end, trace->locations.at[end->location].rank, message.peer), sends);
    if (gw_touches(&w->source->window, message.time, message.time))
        w->sink->message(w->sink->self, &message);
}

/* Whether the oldest end is as it will stay. */
static bool settle_oldest(struct gw_walker *w)
{
    struct gw_walk_posting *oldest = &w->postings.at[w->oldest];
    struct gw_outcome outcome;
    if (!oldest->is_open)
        return true;
    if (!gw_lookahead_is_due(&w->requests, w->postings.count - w->oldest, MOST_WAITING) ||
        !gw_lookahead_find(&w->ahead, &w->reader, oldest->outcome.end.order, &outcome))
        return false;
    if (oldest->outcome.end.kind == GW_END_SEND)
        oldest->outcome.cancelled = outcome.cancelled;
    else
        oldest->outcome = outcome;
    return true;
}

/* NULL if it was never kept, or has been handed on. */
static struct gw_walk_posting *posting_of(const struct gw_walker *w,
                                          const struct gw_request *request)
{
    uint64_t index = request ? request->mark - w->forgotten : UINT64_MAX;
    return index >= w->oldest && index < w->postings.count ? &w->postings.at[index] : NULL;
}

void gw_walk_message(struct gw_walker *w, uint32_t location, const struct gw_event *event)
{
    if (gw_source_on_stream(w->source, location))
        return;
    struct gw_request_news news =
        gw_requests_take(&w->requests, event, w->source->trace->locations.at[location].group,
                         location, GW_CLASS_FUNCTION);
    struct gw_walk_posting *posting = posting_of(w, news.replaced);
    if (posting)
        posting->is_open = false;
    if (news.steps & GW_POSTED) {
        enum gw_end_kind kind = news.request->end.kind;
        bool wanted = (kind == GW_END_SEND || (kind == GW_END_RECEIVE && w->sink->links)) &&
                      event->time <= w->source->window.to;
        news.request->mark =
            wanted ? w->forgotten + GW_PUSH(w->postings, {.is_open = true}) : UINT64_MAX;
    }
    if ((posting = posting_of(w, news.request))) {
        posting->is_open = !(news.steps & (GW_COMPLETED | GW_CANCELLED));
        posting->outcome.end = news.request->end;
        posting->outcome.cancelled = news.steps & GW_CANCELLED;
        if (news.steps & GW_KNOWN)
            posting->outcome =
                (struct gw_outcome){news.request->end, location, event->bytes, false};
    }
    if (!w->postings.at)
        return;
    while (w->oldest < w->postings.count && settle_oldest(w))
        hand_on(w, &w->postings.at[w->oldest++].outcome);
    if (!w->oldest || w->oldest < w->postings.count / 2)
        return;
    w->postings.count -= w->oldest;
    memmove(w->postings.at, w->postings.at + w->oldest, w->postings.count * sizeof *w->postings.at);
    w->forgotten += w->oldest;
    w->oldest = 0;
}

void gw_walk_end_messages(struct gw_walker *w)
{
    while (w->oldest < w->postings.count)
        hand_on(w, &w->postings.at[w->oldest++].outcome);
    free(w->postings.at);
    gw_lookahead_free(w->ahead);
    gw_requests_free(&w->requests);
    gw_map_free(&w->channel_counts);
}
