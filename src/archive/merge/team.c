/* team.c - a launcher's tasks, converting a job's journals between them */
#include "archive/merge/team.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "archive/merge/sources.h"
#include "journal/folder.h"
#include "journal/reader.h"

#define TEAM_FOLDER "%s/.team"
#define FOUR_DIGITS "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define KEY_PATTERN FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS
#define MERGER_FILE "%s/.merger-%016" PRIx64

enum { LONGEST_NAP_MS = 2000 };

static const struct gw_layout team_layout[] = {
    {GW_NUMBER_PATTERN GW_PART_SUFFIX, .inside = gw_part_layout},
    {GW_NUMBER_PATTERN ".share", .proof = gw_own_is_empty},
    {"active", .inside = gw_roll_layout},
    {0},
};

void gw_team_clear(const char *directory)
{
    const char *folder = GW_PATH(TEAM_FOLDER, directory);
    glob_t teams = gw_glob(folder, KEY_PATTERN);
    if (teams.gl_pathc)
        gw_own_remove(folder, (struct gw_layout[]){{KEY_PATTERN, .inside = team_layout}, {0}});
    globfree(&teams);
}

/* The first and last readable journals nearly always tell whether there are several clocks. If they
 * don't, the task that finishes converts again. Returns false if none is readable. */
static bool glance(const gw_sources *all, struct gw_identity *first, bool *several_clocks)
{
    size_t low = 0, high = all->count;
    struct gw_identity last;
    struct gw_error ignored = {0};
    while (low < high && !gw_journal_identity(GW_JOURNAL_OF(&all->at[low]), first, &ignored))
        low++;
    while (low < high && !gw_journal_identity(GW_JOURNAL_OF(&all->at[high - 1]), &last, &ignored))
        high--;
    *several_clocks = low < high && first->clock_domain != last.clock_domain;
    return low < high;
}

static bool take_share(const char *folder, size_t share)
{
    int fd =
        open(GW_PATH("%s/%zu.share", folder, share), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return fd >= 0 && !close(fd);
}

static bool convert_shares(const struct gw_merge *request, const gw_sources *all,
                           bool several_clocks, const char *folder, const char *merger,
                           struct gw_error *error)
{
    size_t shares = GW_MIN((size_t)request->tasks, all->count);
    /* A task that comes after the rest have gone finds their shares cleared away. */
    for (size_t share = request->task % shares; take_share(folder, share) && !gw_exists(merger);
         share = (share + 1) % shares) {
        size_t first = all->count * share / shares;
        gw_sources own = {all->at + first, .count = all->count * (share + 1) / shares - first};
        GW_EACH (source, own)
            gw_source_examine(source, NULL);
        if (!gw_sources_convert(&own, folder, several_clocks, 1, error))
            return false;
    }
    return true;
}

/* The file has the finishing task's number, and one byte more once that is done. If it fails
 * instead, it is the launcher that ends the wait. */
static bool stand_by(const struct gw_merge *request, const char *merger)
{
    char content[sizeof(int32_t) + 1];
    for (int nap = 10; request->end_together &&
                       gw_read_file(merger, content, sizeof content) < (ssize_t)sizeof content;
         nap = GW_MIN(nap + nap / 4, LONGEST_NAP_MS))
        gw_sleep_ms(nap);
    return false;
}

bool gw_team_dismiss(const struct gw_merge *request, const char *directory, struct gw_error *error)
{
    const char *merger = GW_PATH(MERGER_FILE, directory, request->launch_key);
    return gw_own_size(merger) != sizeof(int32_t) || !truncate(merger, sizeof(int32_t) + 1) ||
           gw_fail(error, "can't write to %s: %m", directory);
}

static bool work(const struct gw_merge *request, const gw_sources *all, const char *directory,
                 struct gw_path *shared, struct gw_error *error)
{
    const char *merger = GW_PATH(MERGER_FILE, directory, request->launch_key);
    const char *teams = GW_PATH(TEAM_FOLDER, directory);
    int32_t winner = request->task;
    struct gw_identity identity;
    bool several_clocks;
    /* With nothing to share, the first task says why. A task that has merged may do so again. */
    if (!glance(all, &identity, &several_clocks) || gw_exists(merger))
        return gw_read_file(merger, &winner, sizeof winner) < 0
                   ? !request->task
                   : winner == request->task || stand_by(request, merger);
    if (gw_exists(teams) && !gw_own_is_folder(teams)) /* with no room to share, one does all */
        return !request->task;
    if (request->directory && gw_folder_claim(directory, identity.launch_key) == GW_CLAIM_LOST)
        return gw_fail(error, "can't write to %s: it holds other results", directory);
    const char *folder = gw_path_format(shared, "%s/%016" PRIx64, teams, request->launch_key);
    const char *roll = GW_PATH("%s/active", folder);
    if (gw_roll_join(roll, request->task) == GW_CLAIM_FAILED && !gw_exists(merger))
        return gw_fail(error, "can't write to %s: %m", directory);
    if (!convert_shares(request, all, several_clocks, folder, merger, error))
        return false;
    if (!gw_roll_leave(roll, request->task))
        return stand_by(request, merger);
    enum gw_claim claim = gw_claim_file(merger, 0666, &winner, sizeof winner);
    if (claim == GW_CLAIM_FAILED)
        return gw_fail(error, "can't write to %s: %m", directory);
    return claim == GW_CLAIM_WON || stand_by(request, merger);
}

bool gw_team_work(const struct gw_merge *request, const char *directory, struct gw_path *shared,
                  struct gw_error *error)
{
    gw_sources all = {0};
    bool finishes = gw_sources_list(&all, request->sources, error) &&
                    work(request, &all, directory, shared, error);
    free(all.at);
    return finishes;
}
