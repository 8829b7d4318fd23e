/* links.c - the ends of messages and collectives, with which the merge checks the clocks */
#include "archive/convert/converter.h"

enum {
    GW_END_SPARSE = 128,
    ROOTED = 1 << GW_COLL_BCAST | 1 << GW_COLL_SCATTER | 1 << GW_COLL_SCATTERV |
             1 << GW_COLL_REDUCE | 1 << GW_COLL_GATHER | 1 << GW_COLL_GATHERV,
    /* Where everyone who receives needs everyone who sends. That rules out scans, and the forms
     * of all-to-all whose counts may be zero. */
    DENSE = ROOTED | 1 << GW_COLL_ALLGATHER | 1 << GW_COLL_ALLGATHERV | 1 << GW_COLL_ALLTOALL |
            1 << GW_COLL_ALLREDUCE | 1 << GW_COLL_REDUCE_SCATTER |
            1 << GW_COLL_REDUCE_SCATTER_BLOCK,
};

static struct gw_end post(struct gw_thread_state *t, enum gw_end_kind kind, uint32_t comm,
                           int64_t time)
{
    struct gw_converter *c = t->line.converter;
    struct gw_end link = {
        time, time, .comm = comm, .order = c->process.posts++, .location = t->line.location, .kind = kind};
    if (kind == GW_END_COLLECTIVE && t->line.frames.count &&
        gw_class_has(c->part.regions.at[GW_LAST(t->line.frames).region].cls, GW_NEIGHBOURS))
        link.flags = GW_END_SPARSE;
    return link;
}

static void keep(struct gw_converter *c, const struct gw_end *link)
{
    struct gw_end end = *link;
    end.flags = (end.flags & ~GW_END_SPARSE) | GW_END_KNOWN;
    fwrite(&end, sizeof end, 1, c->links); /* closing the file reports any failure */
    c->part.head.links++;
}

static void hold(struct gw_process_state *p, uint64_t request, struct gw_end link)
{
    uint32_t index = GW_POOL_ADD(p->open_posts, link);
    gw_map_set(&p->requests, request, index);
}

/* A request that a thread converted later has posted is not known yet. */
static struct gw_end resume(struct gw_thread_state *t, uint64_t request, enum gw_end_kind kind,
                             uint32_t comm, int64_t time)
{
    struct gw_process_state *p = &t->line.converter->process;
    uint32_t index = gw_map_get(&p->requests, request);
    if (index == GW_NONE || p->open_posts.at[index].kind != kind) {
        struct gw_end link = post(t, kind, comm, time);
        link.flags |= GW_END_UNORDERED;
        return link;
    }
    struct gw_end link = p->open_posts.at[index];
    p->open_posts.at[index].comm = GW_NONE;
    gw_map_remove(&p->requests, request);
    GW_POOL_DROP(p->open_posts, index);
    link.comm = comm;
    return link;
}

static void keep_message(struct gw_converter *c, struct gw_end link,
                         const struct gw_rec_message *message, int64_t time)
{
    link.done = time;
    link.peer = message->peer;
    link.tag = message->tag;
    keep(c, &link);
}

static void keep_collective(struct gw_converter *c, struct gw_end link,
                            const struct gw_rec_collective *end, int64_t time)
{
    bool dense = end->operation < GW_COLL_COUNT && DENSE >> end->operation & 1 &&
                 !(link.flags & GW_END_SPARSE);
    link.done = time;
    if (end->operation == GW_COLL_BARRIER || (dense && end->sent))
        link.flags |= GW_END_GIVES;
    if (end->operation == GW_COLL_BARRIER || (dense && end->received))
        link.flags |= GW_END_TAKES;
    keep(c, &link);
}

void gw_convert_link(struct gw_thread_state *t, const struct gw_record *record, uint32_t comm)
{
    struct gw_converter *c = t->line.converter;
    int64_t time = t->line.now;
    const struct gw_rec_value *value = record->payload;
    switch (record->type) {
    case GW_REC_SEND:
    case GW_REC_ISEND:
        keep_message(c, post(t, GW_END_SEND, comm, time), record->payload, time);
        break;
    case GW_REC_RECV:
        keep_message(c, post(t, GW_END_RECEIVE, comm, time), record->payload, time);
        break;
    case GW_REC_IRECV_REQUEST:
        hold(&c->process, value->value, post(t, GW_END_RECEIVE, comm, time));
        break;
    case GW_REC_IRECV:
        keep_message(c,
                     resume(t, ((const gw_payload_IRECV *)record->payload)->request,
                            GW_END_RECEIVE, comm, time),
                     record->payload, time);
        break;
    case GW_REC_REQUEST_CANCELLED:
        resume(t, value->value, GW_END_RECEIVE, comm, time);
        break;
    case GW_REC_COLLECTIVE_BEGIN:
        t->collective = post(t, GW_END_COLLECTIVE, comm, time);
        break;
    case GW_REC_COLLECTIVE_END:
        t->collective.comm = comm;
        if (t->collective.kind == GW_END_COLLECTIVE)
            keep_collective(c, t->collective, record->payload, time);
        t->collective = (struct gw_end){0};
        break;
    case GW_REC_ICOLLECTIVE_REQUEST:
        hold(&c->process, value->value, post(t, GW_END_COLLECTIVE, comm, time));
        break;
    case GW_REC_ICOLLECTIVE_COMPLETE:
        keep_collective(c,
                        resume(t,
                               ((const gw_payload_ICOLLECTIVE_COMPLETE *)record->payload)->request,
                               GW_END_COLLECTIVE, comm, time),
                        record->payload, time);
        break;
    default:
        break;
    }
}

void gw_convert_open_links(struct gw_converter *c)
{
    /* A collective that never completed still has its place in the communicator's sequence. */
    GW_EACH (link, c->process.open_posts)
        if (link->comm != GW_NONE && link->kind == GW_END_COLLECTIVE)
            keep(c, link);
}
