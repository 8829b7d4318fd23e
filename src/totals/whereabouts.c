/* whereabouts.c - which thread stands for a rank, where it is, and how it has spent its time */
#include "totals/state.h"

enum { MOST_TURNS = 16, LEADER_SHARE = 10 };
#define LONGEST_POLL_GAP_NS (2 * GW_NS_PER_S)

/* The main thread, unless it makes next to no calls. NULL if the process has no thread's ring. */
static const struct gw_followed_ring *leader_of(const struct gw_followed_process *p)
{
    const struct gw_followed_ring *master = NULL, *busiest = NULL;
    GW_EACH (each, p->rings) {
        const struct gw_followed_ring *ring = *each;
        master = ring->use == GW_RING_MAIN_THREAD && !master ? ring : master;
        if (ring->use != GW_RING_DEFINITIONS &&
            (!busiest || ring->spent[GW_AS_MPI] > busiest->spent[GW_AS_MPI]))
            busiest = ring;
    }
    return master && (!busiest->spent[GW_AS_MPI] || LEADER_SHARE * master->calls >= busiest->calls)
               ? master
               : busiest;
}

void gw_add_process_times(const struct gw_follower *f, const struct gw_followed_process *p,
                          uint64_t now, struct gw_digest_times *sum, bool *has_world)
{
    const struct gw_followed_ring *ring = leader_of(p);
    if (!ring || (*has_world && !p->has_world) || (!p->has_world && sum->calls > ring->calls))
        return;
    if (!*has_world)
        *sum = (struct gw_digest_times){0};
    *has_world = p->has_world;
    int64_t spent[GW_SPENDINGS];
    memcpy(spent, ring->spent, sizeof spent);
    uint64_t begin = p->init_end ? p->init_end : p->start.ticks, end = p->finalize_begin;
    uint64_t init_begin = p->init_begin;
    if (ring->call_depth) {
        const struct gw_open_region *call = &ring->open.at[ring->call_depth - 1];
        const struct gw_call_row *row = &f->calls.at[call->row];
        gw_add_time(&spent[row->spending], gw_ticks_between(call->start, now));
        end = row->is.cls == GW_CLASS_MPI_FINALIZE ? call->start : end;
        if (row->is.cls == GW_CLASS_MPI_INIT && !p->init_end) {
            init_begin = call->start;
            begin = now;
        }
    }
    sum->calls += ring->calls;
    gw_add_time(&sum->in_mpi, spent[GW_AS_MPI]);
    gw_add_time(&sum->in_setup, spent[GW_AS_SETUP]);
    gw_add_time(&sum->in_files, spent[GW_AS_FILES]);
    gw_add_time(&sum->awaiting_gpu, spent[GW_AS_GPU_WAIT]);
    gw_add_time(&sum->between_polls, ring->between_polls);
    gw_add_time(&sum->before_mpi, init_begin ? gw_ticks_between(p->start.ticks, init_begin) : 0);
    gw_add_time(&sum->within_mpi, gw_ticks_between(begin, end ? end : now));
}

/* A thread's open call, or the poll that it keeps making. */
struct place {
    const struct gw_followed_ring *ring;
    uint32_t row; /* or GW_NONE */
    uint64_t since;
    enum gw_whereabouts is;
};

static struct place place_of(const struct gw_follower *f, const struct gw_followed_ring *ring,
                             uint64_t now)
{
    struct place at = {ring, GW_NONE, .is = GW_IN_OWN_CODE};
    bool polls = ring->poll.row != GW_NONE &&
                 gw_ticks_between(ring->poll.end, now) * gw_ns_per_tick(f) < LONGEST_POLL_GAP_NS;
    if (ring->call_depth) {
        at.row = ring->open.at[ring->call_depth - 1].row;
        at.since = ring->open.at[ring->call_depth - 1].start;
    }
    if (polls && (at.row == GW_NONE || at.since >= ring->poll.end)) {
        bool blocks = at.row != GW_NONE && gw_ticks_between(at.since, now) >
                                               gw_ticks_between(ring->poll.since, at.since) / 8;
        at.row = blocks ? at.row : ring->poll.row;
        at.since = blocks ? at.since : ring->poll.since;
    }
    if (at.row != GW_NONE) {
        enum gw_spending spending = f->calls.at[at.row].spending;
        at.is = spending == GW_AS_WORK       ? GW_IN_OTHER_CALL
                : spending == GW_AS_GPU_WAIT ? GW_AWAITS_DEVICE
                                             : GW_AWAITS_RANKS;
    }
    return at;
}

static bool awaits_threads(enum gw_thread_state state)
{
    return state == GW_THREAD_LOCK || state == GW_THREAD_EVENTS || state == GW_THREAD_CHILD ||
           state == GW_THREAD_PIPE || state == GW_THREAD_BLOCKED;
}

/* While the leading thread is blocked outside any call, another's call stands for the rank. */
static struct place place_of_rank(const struct gw_follower *f, uint32_t index, uint64_t now)
{
    const struct gw_followed_rank *rank = &f->ranks.at[index];
    struct place lead = {NULL, GW_NONE, .is = GW_IN_OWN_CODE}, other = lead;
    GW_EACH (each, f->processes) {
        const struct gw_followed_process *p = *each;
        const struct gw_followed_ring *leader = p->rank == index ? leader_of(p) : NULL;
        if (!leader)
            continue;
        if (!lead.ring || p->start.pid == rank->pid)
            lead = place_of(f, leader, now);
        GW_EACH (ring, p->rings) {
            struct place at = place_of(f, *ring, now);
            other =
                at.is > other.is && ((*ring)->call_depth || at.is == GW_AWAITS_RANKS) ? at : other;
        }
    }
    return lead.is == GW_IN_OWN_CODE && other.is > GW_IN_OTHER_CALL &&
                   awaits_threads(rank->is.state)
               ? other
               : lead;
}

static int latest_first(const void *a, const void *b)
{
    const struct gw_followed_comm *x = *(struct gw_followed_comm *const *)a,
                                  *y = *(struct gw_followed_comm *const *)b;
    return GW_COMPARE(y->used, x->used);
}

/* `entered` is the communicator of the collective that the rank is in, or NULL. */
static void list_turns(struct gw_followed_rank *rank, const struct gw_followed_process *p,
                       const struct gw_followed_comm *entered)
{
    GW_VEC(const struct gw_followed_comm *) comms = {0};
    GW_EACH (comm, p->comms)
        if (!comm->is_window && comm->is.kind != GW_COMM_SELF)
            GW_PUSH(comms, comm);
    GW_SORT(comms, latest_first);
    rank->last_turns.count = 0;
    GW_EACH (each, comms) {
        const struct gw_followed_comm *comm = *each;
        bool is_entered = entered && comm == entered;
        if (each - comms.at < MOST_TURNS || is_entered)
            GW_PUSH(rank->last_turns,
                    {0, is_entered || comm->completed < comm->collectives,
                     gw_followed_comm_key(p, comm), comm->collectives + is_entered});
    }
    free(comms.at);
}

static bool is_collective(enum gw_class cls)
{
    return cls >= GW_CLASS_MPI_BARRIER && cls <= GW_CLASS_MPI_COLLECTIVE;
}

void gw_locate_rank(struct gw_follower *f, uint32_t index, uint64_t now, bool with_turns)
{
    struct gw_followed_rank *rank = &f->ranks.at[index];
    struct gw_digest_rank *is = &rank->is;
    struct place at = place_of_rank(f, index, now);
    const struct gw_digest_call *row = at.row == GW_NONE ? NULL : &f->calls.at[at.row].is;
    const struct gw_followed_ring *ring = at.ring;
    const struct gw_followed_comm *comm =
        row && ring->call_depth && ring->open.at[ring->call_depth - 1].row == at.row
            ? gw_followed_comm(ring->process, ring->await.comm, false)
            : NULL;
    bool in_collective = comm && is_collective(row->cls);
    is->is = f->has_stopped ? GW_IS_UNRECORDED : at.is;
    is->call = row ? row->name : 0;
    is->cls = row ? row->cls : 0;
    is->site = row ? row->site : GW_NONE;
    is->in_call = row ? gw_ticks_between(at.since, now) : 0;
    is->peer =
        comm && !in_collective ? gw_followed_peer(f, ring->process, comm, ring->await.is.peer) : -1;
    if (ring && with_turns)
        list_turns(rank, ring->process, in_collective ? comm : NULL);
}
