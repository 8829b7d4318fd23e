/* folder.h - the output directory as a meeting point
 *
 *     .launch                  the launch that owns the directory; also the merge's lock
 *     .gpuwrap-results         see ledger.h
 *     journals/RANK.journal
 *     journals/RANK.part/      that journal, converted
 *     journals/RANK.unreached  a link that names a process which could not reach the recorder
 *     journals/active/RANK     a recorder that has not finished
 *     journals/closed, closing the launch is over, or nearly: see admission.h
 *     journals/left            when the first rank left, if the launcher minds
 *     journals/merged          the journals' size at the last merge that left nothing undone
 *     journals/whole           a merge has found all journals closed and undamaged
 *     journals/gpu-*           a link that names the rank whose rocprofv3 has that GPU
 *     journals/.gpuwrap-spent  the journals are gone, or going
 *     journals/lots/N          a rank has taken that lot of the job's room: see recorder/room.h
 *     journals/nodes/          each node's digests, and the watch for a hang: see live/nodes.h
 *     journals/mode-*          the mode, unless that is `trace`
 *     journals/clock/          where clock domains find each other
 *
 * Each step is one atomic call that NFS and Lustre serve from the server, and no rank's work grows
 * with the number of ranks. */
#ifndef GW_FOLDER_H
#define GW_FOLDER_H

#include "journal/journal.h"
#include "record/mode.h"
#include "util/ledger.h"
#include "util/own.h"

#define GW_PART_SUFFIX ".part"
#define GW_LAUNCH_FILE "%s/.launch"
#define GW_ACTIVE_FOLDER "%s/" GW_JOURNAL_FOLDER "/active"

#define GW_NODES_FOLDER "%s/" GW_JOURNAL_FOLDER "/nodes"
#define GW_NODE_MAGIC "gpuwrap node 1\n"

/* The job file, which the summary and journal modes leave. */
#define GW_JOB_FILE_SUFFIX ".summary"
#define GW_JOB_FILE_MAGIC "gpuwrap summary"

#define GW_SUMMARY_IN(directory) ((struct gw_result){directory, "summary", ".txt", NULL})

/* What stands for the summary until a merge has written it. */
extern const char gw_unfinished_summary[];

/* Makes the directory this launch's, unless it is another's. */
enum gw_claim gw_folder_claim(const char *directory, uint64_t launch_key);

/* Claims the directory for a rank. LOST if it belongs to another launch, has files with the
 * results' names, or if this rank has had a journal there already. */
enum gw_claim gw_folder_enter(const char *directory, const struct gw_identity *identity,
                              enum gw_output_mode mode);

/* The same, and lists the rank as active and creates its journal. */
enum gw_claim gw_folder_register(const char *directory, const struct gw_identity *identity,
                                 enum gw_output_mode mode, struct gw_block_writer *journal);

/* Trace mode for anything that is no directory of another. */
enum gw_output_mode gw_folder_mode(const char *directory);

/* The path of the directory's job file, or NULL. */
const char *gw_folder_job_file(struct gw_path *path, const char *directory);
bool gw_is_job_file(const char *path);
bool gw_is_journal(const char *path);

/* Undoes that, if the journal's start can't be written. */
void gw_folder_drop_journal(const char *directory, int32_t rank);

/* Returns true to the one rank that leaves when no other is active. */
bool gw_folder_leave(const char *directory, int32_t rank);

/* The same for any folder that lists who is at work. */
enum gw_claim gw_roll_join(const char *folder, int32_t rank);
bool gw_roll_leave(const char *folder, int32_t rank);
extern const struct gw_layout gw_roll_layout[];

/* For launchers that give the last rank only so long after the first. 0 if none has left. */
void gw_folder_note_leaving(const char *directory);
int gw_folder_seconds_since_first_left(const char *directory);

/* Returns true to the first who asks for it. */
bool gw_folder_take_lot(const char *directory, uint64_t lot);

bool gw_folder_has_active(const char *directory);
bool gw_folder_has_journals(const char *directory); /* or has their folder, ready for them */
bool gw_folder_has_records(const char *directory);  /* a journal, and not only its name */
bool gw_folder_is_claimed(const char *directory);

/* Whether a merge has written the summary. */
bool gw_folder_has_results(const char *directory);

/* Journals only grow, so their total size tells whether a merge has seen all that they hold. */
uint64_t gw_folder_journal_bytes(const char *directory);
void gw_folder_note_merged(const char *directory, uint64_t journal_bytes);
void gw_folder_forget_merge(const char *directory);
uint64_t gw_folder_merged_bytes(const char *directory); /* 0 if there is no such note */
bool gw_folder_is_merged(const char *directory);
void gw_folder_note_whole(const char *directory);
bool gw_folder_was_whole(const char *directory);

/* The ranks that have a journal, rising. The caller frees `at`. */
typedef GW_VEC(int32_t) gw_rank_list;
gw_rank_list gw_folder_ranks(const char *directory);

const char *gw_folder_rank_path(struct gw_path *path, const char *directory, int32_t rank,
                                const char *suffix);
#define GW_RANK_PATH(...) gw_folder_rank_path(&(struct gw_path){{0}}, __VA_ARGS__)

/* Waits until no other merge works in the directory. Returns a descriptor to close, or -1. */
int gw_folder_lock(const char *directory);

/* `part` describes a converted journal. Files of the user's among them stay. */
void gw_folder_remove_journals(const char *directory, const struct gw_layout *part);

/* Once the job file has all that the nodes' files have. */
void gw_folder_remove_nodes(const char *directory);

/* Leaves a directory of summary mode with no journals, and free for another launch. */
void gw_folder_release(const char *directory);

#endif
