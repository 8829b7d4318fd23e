/* team.h - a launcher's tasks, converting a job's journals between them
 *
 *     .team/KEY/active/TASK    a task at work
 *     .team/KEY/N.share        somebody has taken the nth share of the journals
 *     .team/KEY/RANK.part/
 *     .merger-KEY              which task does the rest
 *
 * A task takes its own share, and then those after it up to one that is taken. So all is done
 * however few tasks come, and no lock is needed. */
#ifndef GW_TEAM_H
#define GW_TEAM_H

#include "archive/merge.h"
#include "util/file.h"

/* Works in `directory`. Returns true to the one task that is to finish the merge; the others ask
 * gw_failed(). Gives in `shared` the folder of the parts, once there is one. */
bool gw_team_work(const struct gw_merge *request, const char *directory, struct gw_path *shared,
                  struct gw_error *error);

/* Lets the other tasks go, if they had to stay. */
bool gw_team_dismiss(const struct gw_merge *request, const char *directory, struct gw_error *error);

/* Also removes what teams that were killed have left. */
void gw_team_clear(const char *directory);

#endif
