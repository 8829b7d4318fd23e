/* teams.c - OpenMP's teams: their events, their communicators, and the waits that close them */
#include "archive/convert/teams.h"

#include "archive/convert/calls.h"

enum { MOST_MEMBERS = 1 << 16 };

_Static_assert(GW_PARADIGM_OPENMP == (int)OTF2_PARADIGM_OPENMP, "records have OTF2's number");

struct team {
    uint64_t join;    /* ticks; 0 if it was not seen */
    uint32_t members; /* a hash of their rings and indices */
    uint32_t size;
};

/* Teams with the same members share one. */
struct roster {
    uint32_t comm;
    GW_VEC(uint32_t) threads; /* by index: the thread's number, from 1 */
};

/* The current thread's place in a team. */
struct seat {
    uint32_t team;
    uint32_t comm;      /* GW_NONE until its share has begun */
    uint32_t wait_site; /* of a worker that is in the closing barrier, or 0 */
    bool is_master;
};

struct gw_teams {
    struct gw_stage_setup in;
    GW_VEC(struct team) teams; /* by number */
    GW_VEC(struct roster) rosters;
    struct gw_map by_members;
    uint32_t thread;
    GW_VEC(struct seat) seats;
};

static void survey(struct gw_teams *t, struct gw_journal *journal, uint32_t ring)
{
    struct gw_cursor cursor = {journal, .ring = &journal->rings.at[ring]};
    for (struct gw_record record; gw_cursor_next(&cursor, &record);) {
        const struct gw_rec_team *is = record.payload;
        /* Teams are numbered without gaps, so a higher number is damage. */
        if ((record.type != GW_REC_TEAM_BEGIN && record.type != GW_REC_TEAM_JOIN) ||
            is->team > journal->readable / sizeof(struct team))
            continue;
        GW_REACH(t->teams, is->team);
        struct team *team = &t->teams.at[is->team];
        if (record.type == GW_REC_TEAM_JOIN) {
            team->join = record.ticks;
        } else {
            team->members += gw_hash_word(ring, is->index);
            team->size++;
        }
    }
}

struct gw_teams *gw_teams_create(const struct gw_stage_setup *setup, struct gw_journal *journal,
                                 const struct gw_journal_process *source)
{
    struct gw_teams *t = GW_NEW(struct gw_teams, .in = *setup);
    if (gw_definitions_have_teams(setup->definitions))
        GW_EACH (index, source->rings)
            if (journal->rings.at[*index].use != GW_RING_DEFINITIONS)
                survey(t, journal, *index);
    return t;
}

void gw_teams_finish(struct gw_teams *t)
{
    GW_EACH (roster, t->rosters) {
        size_t count = 0;
        GW_EACH (thread, roster->threads)
            if (*thread)
                roster->threads.at[count++] = *thread - 1;
        t->in.part->comms.at[roster->comm].members =
            gw_intern(&t->in.part->strings, roster->threads.at, count * sizeof(uint32_t));
        free(roster->threads.at);
    }
    gw_map_free(&t->by_members);
    GW_FREE_ALL(t->teams.at, t->rosters.at, t->seats.at, t);
}

void gw_teams_next_thread(struct gw_teams *t, uint32_t number)
{
    t->thread = number;
}

static struct team team_of(const struct gw_teams *t, uint32_t number)
{
    return number < t->teams.count ? t->teams.at[number] : (struct team){0};
}

static void leave_seat(struct gw_teams *t, struct gw_writer *writer, int64_t time)
{
    struct seat seat = t->seats.at[--t->seats.count];
    if (seat.comm != GW_NONE)
        GW_WRITE(writer, TEAM_END, time, .subject = seat.comm);
    if (seat.is_master)
        GW_WRITE(writer, JOIN, time, .operation = OTF2_PARADIGM_OPENMP);
}

static __attribute__((noinline)) void
end_wait_if_over(struct gw_teams *t, const struct gw_taken *next, bool thread_ends)
{
    const struct seat *seat = &GW_LAST(t->seats);
    const struct gw_record *record = &next->record;
    uint64_t join = team_of(t, seat->team).join;
    bool has_left = !thread_ends && (record->type == GW_REC_THREAD_END ||
                                     (record->type == GW_REC_TEAM_BEGIN &&
                                      ((const struct gw_rec_team *)record->payload)->index));
    if (!has_left && !(join && (thread_ends || record->ticks > join)))
        return;
    struct gw_taken leave = *next;
    leave.record = (struct gw_record){GW_REC_LEAVE, seat->wait_site, .ticks = join};
    leave.time = join ? gw_local_time(t->in.clock, join) : gw_writer_position(next->writer)->now;
    leave.time = thread_ends ? leave.time : GW_MIN(leave.time, next->time);
    gw_calls_leave(next->calls, &leave);
    leave_seat(t, next->writer, leave.time);
}

void gw_teams_catch_up(struct gw_teams *t, const struct gw_taken *next, bool thread_ends)
{
    if (t->seats.count && GW_LAST(t->seats).wait_site)
        end_wait_if_over(t, next, thread_ends);
}

void gw_teams_abandon(struct gw_teams *t, struct gw_writer *writer, int64_t time)
{
    while (t->seats.count)
        leave_seat(t, writer, time);
}

void gw_teams_fork(struct gw_teams *t, const struct gw_taken *taken)
{
    uint32_t number = ((const struct gw_rec_team *)taken->record.payload)->team;
    GW_PUSH(t->seats, {number, GW_NONE, .is_master = true});
    GW_WRITE(taken->writer, FORK, taken->time, .operation = OTF2_PARADIGM_OPENMP,
             .flags = team_of(t, number).size);
}

static uint32_t new_comm(struct gw_teams *t, uint64_t key)
{
    return GW_PUSH(t->in.part->comms, {key, t->in.process, GW_PART_COMM_TEAM, .parent = GW_NONE});
}

void gw_teams_begin(struct gw_teams *t, const struct gw_taken *taken)
{
    const struct gw_rec_team *is = taken->record.payload;
    struct team team = team_of(t, is->team);
    if (!team.size || is->index >= MOST_MEMBERS)
        return;
    uint64_t key = gw_pair(team.size, team.members);
    uint32_t index = GW_FIND_OR_PUSH(&t->by_members, key, t->rosters, {.comm = new_comm(t, key)});
    struct roster *roster = &t->rosters.at[index];
    GW_REACH(roster->threads, is->index);
    roster->threads.at[is->index] = t->thread + 1;
    if (!t->seats.count || GW_LAST(t->seats).team != is->team || GW_LAST(t->seats).comm != GW_NONE)
        GW_PUSH(t->seats, {.team = is->team});
    GW_LAST(t->seats).comm = roster->comm;
    GW_WRITE(taken->writer, TEAM_BEGIN, taken->time, .subject = roster->comm);
}

/* If the team's begin was lost, nothing tells when the barrier ends. */
void gw_teams_wait(struct gw_teams *t, const struct gw_taken *taken)
{
    if (t->seats.count && !GW_LAST(t->seats).is_master)
        GW_LAST(t->seats).wait_site = taken->record.argument;
    else
        gw_calls_leave(taken->calls, taken);
}

void gw_teams_join(struct gw_teams *t, const struct gw_taken *taken)
{
    if (t->seats.count &&
        GW_LAST(t->seats).team == ((const struct gw_rec_team *)taken->record.payload)->team)
        leave_seat(t, taken->writer, taken->time);
}
