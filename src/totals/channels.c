/* channels.c - who a process's peers are, in terms that all processes share */
#include "totals/state.h"

/* The member at `index` of a list of rank runs, or -1. */
static int32_t member_at(struct gw_bytes runs, uint32_t index)
{
    struct gw_rank_run run;
    for (size_t at = 0; at + sizeof run <= runs.size; at += sizeof run) {
        memcpy(&run, runs.data + at, sizeof run);
        if (index < (uint32_t)run.count) {
            int64_t rank = run.first + (int64_t)index * run.stride;
            return rank >= 0 && rank < GW_MOST_RANKS ? rank : -1;
        }
        index -= run.count;
    }
    return -1;
}

int32_t gw_followed_peer(const struct gw_follower *f, const struct gw_followed_process *p,
                         const struct gw_followed_comm *comm, uint32_t peer)
{
    const struct gw_digest_rank *own = &f->ranks.at[p->rank].is;
    /* Nothing says who the others are, unless they seem to be numbered as the job is. */
    if (comm->is_ccl)
        return peer < comm->ccl_size && comm->ccl_rank == (uint32_t)own->number &&
                       comm->ccl_size ==
                           (uint32_t)GW_MAX(f->head.identity.size, (int)own->world_size)
                   ? (int32_t)peer
                   : -1;
    if (comm->is.kind == GW_COMM_SELF)
        return own->number;
    return member_at(
        f->texts.items.at[comm->is.kind == GW_COMM_INTER ? comm->is.remote : comm->is.members],
        peer);
}

uint64_t gw_followed_comm_key(const struct gw_followed_process *p,
                              const struct gw_followed_comm *comm)
{
    uint64_t key = gw_hash_word(comm->is_ccl ? 0 : p->world.key + comm->is_window, comm->is.key);
    return comm->is.kind == GW_COMM_SELF ? gw_hash_word(key, p->world.rank) : key;
}

static uint64_t address_of(const struct gw_followed_process *p, const struct gw_followed_comm *ccl,
                           uint32_t rank)
{
    return gw_hash_word(gw_hash_word(ccl != NULL, ccl ? ccl->is.key : p->world.key), rank) | 1;
}

struct gw_channel_name gw_follower_channel(const struct gw_follower *f, uint32_t process,
                                           const struct gw_end_count *of)
{
    const struct gw_followed_process *p = gw_followed_process(f, process);
    const struct gw_followed_comm *comm =
        p ? gw_followed_comm(p, of->comm, of->role == GW_COUNT_FENCES) : NULL;
    if (!comm || of->role >= GW_COUNT_COLLECTIVES)
        return (struct gw_channel_name){comm ? gw_followed_comm_key(p, comm) | 1 : 0, 0};
    uint32_t own = comm->is_ccl ? comm->ccl_rank : p->world.rank;
    uint32_t peer = comm->is_ccl ? of->peer : (uint32_t)gw_followed_peer(f, p, comm, of->peer);
    if (peer == GW_NONE)
        return (struct gw_channel_name){0};
    uint64_t pair = of->role == GW_COUNT_SENDS ? gw_pair(own, peer) : gw_pair(peer, own);
    return (struct gw_channel_name){gw_hash_word(gw_followed_comm_key(p, comm), pair) | 1,
                                    address_of(p, comm->is_ccl ? comm : NULL, peer)};
}

void gw_follower_addresses(const struct gw_follower *f, struct gw_map *present)
{
    GW_EACH (p, f->processes) {
        if ((*p)->has_world)
            gw_map_set(present, address_of(*p, NULL, (*p)->world.rank), true);
        GW_EACH (comm, (*p)->comms)
            if (comm->is_ccl)
                gw_map_set(present, address_of(*p, comm, comm->ccl_rank), true);
    }
}

void gw_follower_each_count(const struct gw_follower *f,
                            void (*take)(void *, uint32_t, const struct gw_end_count *),
                            void *context)
{
    GW_EACH (p, f->processes)
        GW_EACH (comm, (*p)->comms) {
            take(context, (*p)->id,
                 &(struct gw_end_count){comm->id, 0,
                                        comm->is_window ? GW_COUNT_FENCES : GW_COUNT_COLLECTIVES,
                                        .count = comm->collectives});
            GW_EACH (count, comm->counts)
                take(context, (*p)->id, count);
        }
}

void gw_follower_each_receive(const struct gw_follower *f,
                              void (*take)(void *, uint32_t, uint32_t,
                                           const struct gw_rec_posting *),
                              void *context)
{
    GW_EACH (p, f->processes)
        GW_EACH (half, (*p)->receives)
            if (half->comm)
                take(context, (*p)->id, half->comm, &half->is);
}
