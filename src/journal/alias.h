/* alias.h - how the different programs of one launch agree on a default directory
 *
 * Such a directory is named for a program. The rank that is about to make one first puts a hidden
 * link to it beside it, named for the launch alone, and ranks of other programs follow that. A
 * launch whose ranks run several commands in turn has several links, numbered from 0. */
#ifndef GW_ALIAS_H
#define GW_ALIAS_H

#include <stdint.h>

#define GW_DEFAULT_PREFIX "gpuwrap-"

/* In the working directory. Returns the name that the first rank to ask has proposed, which the
 * caller owns. */
char *gw_alias_agree(uint64_t launch_key, int number, const char *proposal);

/* For when no further rank can come: removes the launch's links to `directory`, or to nothing. */
void gw_alias_remove(const char *directory, uint64_t launch_key);

#endif
