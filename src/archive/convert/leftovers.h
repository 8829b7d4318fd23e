/* leftovers.h - receives and collectives that were posted, and never seen to end
 *
 * OTF2 says whom they are with only in their completions, so readers would not count them, and
 * would pair each later one of their channel with the wrong partner. If a later one has ended, a
 * leftover has had its turn, and is given a completion. That can't be done for a receive with a
 * wildcard: the later ones whose message it could have taken are then in doubt. */
#ifndef GW_LEFTOVERS_H
#define GW_LEFTOVERS_H

#include "journal/reader.h"

/* Reads all of a process's rings. NULL, which the others accept, if it has no leftovers. */
struct gw_leftovers *gw_leftovers_find(struct gw_journal *journal,
                                       const struct gw_journal_process *process);
void gw_leftovers_free(struct gw_leftovers *leftovers);

/* Makes the next completion, without a time. Its payload lasts until the next call. */
bool gw_leftovers_next(struct gw_leftovers *leftovers, struct gw_record *completion);

bool gw_leftovers_put_in_doubt(const struct gw_leftovers *leftovers,
                               const struct gw_record *record);

#endif
