/* teams.h - OpenMP's teams: their events, their communicators, and the waits that close them */
#ifndef GW_TEAMS_H
#define GW_TEAMS_H

#include "archive/convert/stage.h"

/* A worker's records say neither who else is in its team nor when that ends. So if the process has
 * any team, this reads its rings once beforehand. */
struct gw_teams *gw_teams_create(const struct gw_stage_setup *setup, struct gw_journal *journal,
                                 const struct gw_journal_process *source);
void gw_teams_finish(struct gw_teams *t);

/* Comes before a thread's records, with its number in the process. */
void gw_teams_next_thread(struct gw_teams *t, uint32_t number);

/* Comes before each record: ends a worker's closing barrier, if the team has ended by then. With
 * `thread_ends`, the record is only the latest, and no other follows. */
void gw_teams_catch_up(struct gw_teams *t, const struct gw_taken *next, bool thread_ends);

/* Ends the thread's open teams, after their regions have been abandoned. */
void gw_teams_abandon(struct gw_teams *t, struct gw_writer *writer, int64_t time);

void gw_teams_fork(struct gw_teams *t, const struct gw_taken *taken);
void gw_teams_begin(struct gw_teams *t, const struct gw_taken *taken);
void gw_teams_wait(struct gw_teams *t, const struct gw_taken *taken);
void gw_teams_join(struct gw_teams *t, const struct gw_taken *taken);

#endif
