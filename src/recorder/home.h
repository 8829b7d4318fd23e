/* home.h - a recorder's output directory: choosing it, and keeping hold of it
 *
 * A user may move or delete the directory while the job runs, and start another job under its name.
 */
#ifndef GW_HOME_H
#define GW_HOME_H

#include "journal/journal.h"
#include "launchers/launchers.h"
#include "live/nodes.h"
#include "options/options.h"
#include "util/file.h"

struct gw_home {
    const struct gw_options *options;
    const struct gw_launch *launch;
    const struct gw_identity *identity;
    enum gw_output_mode mode;
    const char *site;           /* the user's own folder at the site, or NULL */
    struct gw_node_slot status; /* open only in summary mode, where it stands for the journal */
    char *path;                 /* as the user knows it */
    struct gw_path held;        /* leads there wherever it is moved, but only for this process */
    char *deleted;              /* the one that the journal was rescued from, or NULL */
};

/* Registers in the first directory that takes this rank, and creates any journal. Sets errno if it
 * returns false; `path` is then the one that failed. */
bool gw_home_enter(struct gw_home *home, struct gw_block_writer *journal);

/* Returns true to the one rank that leaves when no other is active. */
bool gw_home_leave(const struct gw_home *home);

/* How many ranks have registered. */
size_t gw_home_count(const struct gw_home *home);

/* Whether each rank has a directory of its own. */
bool gw_home_is_own(const struct gw_home *home);

/* Updates `path`, if the directory has been moved. Returns false if it is gone. */
bool gw_home_follow(struct gw_home *home);

/* If the journal has lost its name, it goes on as a copy in a directory beside the old one. Returns
 * false, with errno set, if that fails. */
bool gw_home_secure(struct gw_home *home, struct gw_block_writer *journal);

#endif
