/* folder.h - the output directory as a meeting point
 *
 *     .launch                  the launch that owns the directory; also the merge's lock
 *     journals/RANK.journal
 *     journals/RANK.part/      that journal, converted
 *     journals/active/RANK     a recorder that has not finished
 *     journals/left            when the first rank left, if the launcher minds
 *     journals/merged          the journals' size at the last merge that left nothing undone
 *     journals/clock/          where clock domains find each other
 *
 * Each step is one atomic call that NFS and Lustre serve from the server, and no rank's work grows
 * with the number of ranks. */
#ifndef GW_FOLDER_H
#define GW_FOLDER_H

#include "journal/journal.h"
#include "util/file.h"

#define GW_PART_SUFFIX ".part"

/* Makes the directory this launch's, unless it is another's or holds another's results. */
enum gw_claim gw_folder_claim(const char *directory, const struct gw_identity *identity);

/* Claims the directory and creates the rank's journal in it. LOST if it belongs to another launch,
 * or if this rank of this launch has been there already. */
enum gw_claim gw_folder_register(const char *directory, const struct gw_identity *identity,
                                 struct gw_block_writer *journal);

/* Returns true to the one rank that leaves when no other is active. */
bool gw_folder_leave(const char *directory, int32_t rank);

/* The same for any folder that lists who is at work. */
enum gw_claim gw_roll_join(const char *folder, int32_t rank);
bool gw_roll_leave(const char *folder, int32_t rank);

/* For launchers that give the last rank only so long after the first. 0 if none has left. */
void gw_folder_note_leaving(const char *directory);
int gw_folder_seconds_since_first_left(const char *directory);

bool gw_folder_has_active(const char *directory);
bool gw_folder_is_claimed(const char *directory);

/* Whether a merge has written the summary. */
bool gw_folder_has_results(const char *directory);

/* Journals only grow, so their total size tells whether a merge has seen all that they hold. */
uint64_t gw_folder_journal_bytes(const char *directory);
void gw_folder_note_merged(const char *directory, uint64_t journal_bytes);
void gw_folder_forget_merge(const char *directory);
bool gw_folder_is_merged(const char *directory);

/* The ranks that have a journal, rising. The caller frees `at`. */
typedef GW_VEC(int32_t) gw_rank_list;
gw_rank_list gw_folder_ranks(const char *directory);

const char *gw_folder_rank_path(struct gw_path *path, const char *directory, int32_t rank,
                                const char *suffix);
#define GW_RANK_PATH(...) gw_folder_rank_path(&(struct gw_path){{0}}, __VA_ARGS__)

/* Waits until no other merge works in the directory. Returns a descriptor to close, or -1. */
int gw_folder_lock(const char *directory);

void gw_folder_remove_journals(const char *directory);

#endif
