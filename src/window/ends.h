/* ends.h - which ends of messages and collectives a window must leave out
 *
 * Readers pair ends by counting, so a window must hold the same operations at both ends of each
 * channel. It starts, and stops, where both have had equally many, with the same tags. */
#ifndef GW_WINDOW_ENDS_H
#define GW_WINDOW_ENDS_H

#include "journal/reader.h"
#include "totals/follower.h"

struct gw_ends;
struct gw_ends *gw_ends_create(void);
void gw_ends_destroy(struct gw_ends *ends);

/* Where a record is. `blocking` numbers its ring's blocking operations, and starts at 0. */
struct gw_end_place {
    int32_t journal;
    uint32_t process, ring;
    uint64_t blocking;
    bool in_collective; /* one that is kept or, in the first pass, that began in the window */
    size_t collective;  /* its operation, in the first pass */
};

/* The first pass: each record in the window, one journal after another. `follower` has had all that
 * came before the window, and the window's definitions. */
void gw_ends_note(struct gw_ends *ends, struct gw_end_place *at, const struct gw_record *record);
void gw_ends_finish_journal(struct gw_ends *ends, int32_t journal,
                            const struct gw_follower *follower);

/* `goes_on` says that the job outlasts the window. */
void gw_ends_decide(struct gw_ends *ends, bool goes_on);

/* The second pass, over the same records. */
bool gw_ends_keep(const struct gw_ends *ends, struct gw_end_place *at,
                  const struct gw_record *record);

#endif
