/* messages.c - numbering the ends of messages, so that each rank finds the link on its own
 *
 * MPI pairs the nth send and the nth receive that were posted with the same ranks, communicator and
 * tag. A receive tells those only when it completes, so ends wait in the order of posting. */
#include "export/walk/walker.h"
#include "util/hash.h"

static void hand_on(struct gw_walker *w, struct gw_walk_request *request)
{
    struct gw_message_end *end = &request->end;
    if (!request->seen || request->state == GW_WALK_DROPPED)
        return;
    if (w->sink->links && request->ordered && end->peer >= 0) {
        int32_t own = w->source->trace->locations.at[end->location].rank;
        uint64_t ranks = end->sends ? gw_pair(own, end->peer) : gw_pair(end->peer, own);
        uint64_t channel = gw_hash_word(gw_hash_word(2, ranks), gw_pair(end->comm, end->tag));
        end->link = gw_hash_word(channel, gw_map_visit(&w->channel_counts, channel + end->sends));
    }
    if (end->time >= w->source->window.from && end->time <= w->source->window.to)
        w->sink->message(w->sink->self, end);
}

static void drain(struct gw_walker *w)
{
    while (w->oldest < w->requests.count && w->requests.at[w->oldest].state != GW_WALK_OPEN)
        hand_on(w, &w->requests.at[w->oldest++]);
    if (!w->oldest || w->oldest < w->requests.count / 2)
        return;
    w->requests.count -= w->oldest;
    memmove(w->requests.at, w->requests.at + w->oldest, w->requests.count * sizeof *w->requests.at);
    w->forgotten += w->oldest;
    w->oldest = 0;
}

static uint64_t key_of(const struct gw_walker *w, uint32_t location, const struct gw_event *event)
{
    return gw_hash_word(w->source->trace->locations.at[location].group, event->id);
}

/* Takes the open request that an event names out of the map; NULL if there is none. */
static struct gw_walk_request *claim(struct gw_walker *w, uint64_t key)
{
    uint32_t number = gw_map_get(&w->request_of, key);
    if (number == GW_NONE)
        return NULL;
    gw_map_remove(&w->request_of, key);
    struct gw_walk_request *request = &w->requests.at[(number - w->forgotten) & INT32_MAX];
    request->state = GW_WALK_DONE;
    return request;
}

static struct gw_walk_request *post(struct gw_walker *w, int state)
{
    GW_PUSH(w->requests, {.state = state, .ordered = !w->missed});
    return &GW_LAST(w->requests);
}

static struct gw_walk_request *post_open(struct gw_walker *w, uint64_t key)
{
    claim(w, key);
    gw_map_set(&w->request_of, key, (w->forgotten + w->requests.count) & INT32_MAX);
    return post(w, GW_WALK_OPEN);
}

void gw_walk_message(struct gw_walker *w, uint32_t location, const struct gw_event *event)
{
    struct gw_walk_request *request;
    switch (event->kind) {
    case GW_EVENT_SEND:
    case GW_EVENT_RECV:
        request = post(w, GW_WALK_DONE);
        break;
    case GW_EVENT_ISEND:
        request = post_open(w, key_of(w, location, event));
        break;
    case GW_EVENT_IRECV:
        request = claim(w, key_of(w, location, event));
        request = request ? request : post(w, GW_WALK_DONE);
        break;
    case GW_EVENT_IRECV_REQUEST:
        if (w->sink->links)
            post_open(w, key_of(w, location, event));
        return;
    case GW_EVENT_ISEND_COMPLETE:
    case GW_EVENT_REQUEST_CANCELLED:
        request = claim(w, key_of(w, location, event));
        if (request && event->kind == GW_EVENT_REQUEST_CANCELLED)
            request->state = GW_WALK_DROPPED;
        drain(w);
        return;
    default:
        return;
    }
    request->seen = true;
    request->end = (struct gw_message_end){
        location,
        event->kind == GW_EVENT_SEND || event->kind == GW_EVENT_ISEND,
        gw_walk_peer(w->source->trace, event->subject, location, event->peer),
        event->subject,
        event->tag,
        event->time,
        .bytes = event->bytes,
    };
    drain(w);
}

void gw_walk_end_messages(struct gw_walker *w)
{
    while (w->oldest < w->requests.count)
        hand_on(w, &w->requests.at[w->oldest++]);
    free(w->requests.at);
    gw_map_free(&w->request_of);
    gw_map_free(&w->channel_counts);
}
