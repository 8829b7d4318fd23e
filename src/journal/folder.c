/* folder.c - the output directory as a meeting point */
#include "journal/folder.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clock/tree.h"
#include "journal/admission.h"
#include "record/rocprofv3.h"
#include "util/own.h"

#define LEFT_FILE "%s/" GW_JOURNAL_FOLDER "/left"
#define MERGED_FILE "%s/" GW_JOURNAL_FOLDER "/merged"
#define WHOLE_FILE "%s/" GW_JOURNAL_FOLDER "/whole"
#define MODE_FILE "%s/" GW_JOURNAL_FOLDER "/mode-%s"
#define SPENT_FILE "%s/" GW_JOURNAL_FOLDER "/.gpuwrap-spent"

const char gw_unfinished_summary[] =
    "This job is still running, or was killed before it could write its results.\n"
    "To get them from what it has recorded, run 'gpuwrap merge' on this directory.\n";

const char *gw_folder_rank_path(struct gw_path *path, const char *directory, int32_t rank,
                                const char *suffix)
{
    return gw_path_format(path, "%s/" GW_JOURNAL_FOLDER "/%d%s", directory, rank, suffix);
}

/* Whether anything stands where this launch's results would go. */
static bool in_the_way(const char *directory, const char *name)
{
    static const char *const suffixes[] = {".otf2", ".def", ".h5", "", GW_JOB_FILE_SUFFIX};
    for (size_t i = 0; i < GW_LENGTH(suffixes); i++)
        if (gw_exists(GW_PATH("%s/%s%s", directory, name, suffixes[i])))
            return true;
    glob_t counted = gw_glob(directory, GW_ROCPROFV3_RANKS "/rank-*");
    bool any = counted.gl_pathc;
    globfree(&counted);
    return any || gw_folder_job_file(&(struct gw_path){{0}}, directory) ||
           gw_exists(GW_PATH("%s/" GW_SUMMARY_FILE, directory)) ||
           gw_exists(GW_PATH("%s/" GW_JOURNAL_FOLDER, directory));
}

static void write_unfinished_summary(const char *directory)
{
    const char *path = GW_PATH("%s/" GW_SUMMARY_FILE, directory);
    if (gw_write_file(path, gw_unfinished_summary, strlen(gw_unfinished_summary)))
        gw_result_record(&GW_SUMMARY_IN(directory), 1, path);
}

static enum gw_claim claim_for(const char *directory, uint64_t launch_key, enum gw_output_mode mode)
{
    const char *path = GW_PATH(GW_LAUNCH_FILE, directory);
    char own[18], found[sizeof own];
    snprintf(own, sizeof own, "%016" PRIx64 "\n", launch_key);
    memcpy(found, own, sizeof own);
    if (!gw_make_folders(directory))
        return GW_CLAIM_FAILED;
    if (gw_exists(path) && gw_own_size(path) < 0)
        return GW_CLAIM_LOST;
    enum gw_claim claim = gw_claim_file(path, 0666, found, sizeof own - 1);
    if (claim == GW_CLAIM_WON && mode != GW_SUMMARY_MODE)
        write_unfinished_summary(directory);
    if (claim == GW_CLAIM_FAILED)
        return errno == ENODATA ? GW_CLAIM_LOST : claim;
    return strcmp(own, found) ? GW_CLAIM_LOST : GW_CLAIM_WON;
}

enum gw_claim gw_folder_claim(const char *directory, uint64_t launch_key)
{
    return claim_for(directory, launch_key, GW_TRACE_MODE);
}

static bool is_presence(const char *path)
{
    int64_t size = gw_own_size(path); /* a full disk leaves it empty */
    return !size || size == sizeof(struct gw_presence);
}

const struct gw_layout gw_roll_layout[] = {{GW_NUMBER_PATTERN, .proof = is_presence}, {0}};

enum gw_claim gw_roll_join(const char *folder, int32_t rank)
{
    /* A rank that is already leaving may remove the folder between our two steps. */
    for (int tries = 0; tries < 100; tries++) {
        if (!gw_make_folders(folder))
            break;
        int fd =
            open(GW_PATH("%s/%d", folder, rank), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd >= 0) {
            struct gw_presence own = gw_own_presence();
            gw_write_all(fd, &own, sizeof own);
            close(fd);
            return GW_CLAIM_WON;
        }
        if (errno != ENOENT && errno != ESTALE)
            break;
    }
    return errno == EEXIST ? GW_CLAIM_LOST : GW_CLAIM_FAILED;
}

enum gw_claim gw_folder_enter(const char *directory, const struct gw_identity *identity,
                              enum gw_output_mode mode)
{
    /* Our own launch's files come after its claim, so look for the claim last. */
    if (in_the_way(directory, identity->name) && !gw_folder_is_claimed(directory))
        return GW_CLAIM_LOST;
    enum gw_claim claim = claim_for(directory, identity->launch_key, mode);
    if (claim != GW_CLAIM_WON)
        return claim;
    /* Journals go only after the archive has come, so look in that order. */
    if (!gw_admits(directory, identity->rank) ||
        (!gw_folder_has_journals(directory) &&
         (gw_exists(GW_PATH("%s/%s.otf2", directory, identity->name)) ||
          gw_folder_has_results(directory) ||
          gw_folder_job_file(&(struct gw_path){{0}}, directory))))
        return GW_CLAIM_LOST;
    const char *mark = GW_PATH(MODE_FILE, directory, gw_mode_name(mode));
    bool is_marked = mode == GW_TRACE_MODE || gw_exists(mark) ||
                     (gw_make_folders(GW_PATH("%s/" GW_JOURNAL_FOLDER, directory)) &&
                      (gw_write_file(mark, "", 0) || errno == EEXIST));
    return is_marked ? claim : GW_CLAIM_FAILED;
}

bool gw_is_job_file(const char *path)
{
    return gw_own_starts_with(path, GW_JOB_FILE_MAGIC);
}

const char *gw_folder_job_file(struct gw_path *path, const char *directory)
{
    glob_t found = gw_glob(directory, "*" GW_JOB_FILE_SUFFIX);
    size_t index = 0;
    while (index < found.gl_pathc && !gw_is_job_file(found.gl_pathv[index]))
        index++;
    const char *result =
        index < found.gl_pathc ? gw_path_format(path, "%s", found.gl_pathv[index]) : NULL;
    globfree(&found);
    return result;
}

enum gw_output_mode gw_folder_mode(const char *directory)
{
    if (!gw_folder_has_journals(directory))
        return gw_folder_job_file(&(struct gw_path){{0}}, directory) ? GW_SUMMARY_MODE
                                                                     : GW_TRACE_MODE;
    enum gw_output_mode mode = GW_SUMMARY_MODE;
    while (mode && !gw_exists(GW_PATH(MODE_FILE, directory, gw_mode_name(mode))))
        mode--;
    return mode;
}

enum gw_claim gw_folder_register(const char *directory, const struct gw_identity *identity,
                                 enum gw_output_mode mode, struct gw_block_writer *journal)
{
    enum gw_claim claim = gw_folder_enter(directory, identity, mode);
    if (claim == GW_CLAIM_WON)
        claim = gw_roll_join(GW_PATH(GW_ACTIVE_FOLDER, directory), identity->rank);
    if (claim != GW_CLAIM_WON ||
        gw_blocks_create(journal, GW_RANK_PATH(directory, identity->rank, GW_JOURNAL_SUFFIX),
                         GW_JOURNAL_MAGIC,
                         mode == GW_TRACE_MODE ? GW_JOURNAL_VERSION : GW_PACKED_JOURNAL_VERSION))
        return claim;
    int cause = errno;
    gw_folder_leave(directory, identity->rank);
    errno = cause;
    return cause == EEXIST ? GW_CLAIM_LOST : GW_CLAIM_FAILED;
}

/* Somebody else's file keeps a list of ranks from being removed, but is no rank. */
static bool holds_only_strangers(const char *roll)
{
    DIR *folder = opendir(roll);
    if (!folder)
        return false;
    bool stranger = false, rank = false;
    for (struct dirent *entry; !rank && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        rank = !name[strspn(name, "0123456789")];
        stranger |= strcmp(name, ".") && strcmp(name, "..") && strncmp(name, ".nfs", 4);
    }
    closedir(folder);
    return stranger && !rank;
}

bool gw_folder_leave(const char *directory, int32_t rank)
{
    return gw_roll_leave(GW_PATH(GW_ACTIVE_FOLDER, directory), rank) ||
           holds_only_strangers(GW_PATH(GW_ACTIVE_FOLDER, directory));
}

bool gw_roll_leave(const char *folder, int32_t rank)
{
    gw_own_unlink(GW_PATH("%s/%d", folder, rank), is_presence);
    return !rmdir(folder);
}

void gw_folder_note_leaving(const char *directory)
{
    int64_t now = time(NULL);
    gw_claim_file(GW_PATH(LEFT_FILE, directory), 0666, &now, sizeof now);
}

int gw_folder_seconds_since_first_left(const char *directory)
{
    int64_t then, now = time(NULL);
    bool known = gw_read_file(GW_PATH(LEFT_FILE, directory), &then, sizeof then) == sizeof then;
    return known ? GW_MIN(GW_MAX(now - then, 0), INT_MAX) : 0;
}

bool gw_folder_has_active(const char *directory)
{
    const char *roll = GW_PATH(GW_ACTIVE_FOLDER, directory);
    return gw_exists(roll) && !holds_only_strangers(roll);
}

bool gw_folder_has_journals(const char *directory)
{
    return !gw_exists(GW_PATH(SPENT_FILE, directory)) &&
           gw_exists(GW_PATH("%s/" GW_JOURNAL_FOLDER, directory));
}

bool gw_folder_take_lot(const char *directory, uint64_t lot)
{
    const char *folder = GW_PATH("%s/" GW_JOURNAL_FOLDER "/lots", directory);
    const char *path = GW_PATH("%s/%" PRIu64, folder, lot);
    return gw_write_file(path, "", 0) ||
           (errno == ENOENT && (!mkdir(folder, 0777) || errno == EEXIST) &&
            gw_write_file(path, "", 0));
}

bool gw_folder_is_claimed(const char *directory)
{
    return gw_exists(GW_PATH(GW_LAUNCH_FILE, directory));
}

bool gw_folder_has_results(const char *directory)
{
    const struct gw_result *summary = &GW_SUMMARY_IN(directory);
    int last = gw_result_last_number(summary);
    for (int number = GW_MAX(last, 1); number; number--) {
        char text[sizeof gw_unfinished_summary];
        size_t length = gw_own_head(GW_RESULT_PATH(summary, number), text, sizeof text);
        if (length && memcmp(text, gw_unfinished_summary, length))
            return true;
    }
    return false;
}

gw_rank_list gw_folder_ranks(const char *directory)
{
    gw_rank_list ranks = {0};
    DIR *folder = opendir(GW_PATH("%s/" GW_JOURNAL_FOLDER, directory));
    if (!folder)
        return ranks;
    for (struct dirent *entry; (entry = readdir(folder));) {
        char *suffix;
        long rank = strtol(entry->d_name, &suffix, 10);
        if (isdigit((unsigned char)*entry->d_name) && rank <= INT32_MAX &&
            !strcmp(suffix, GW_JOURNAL_SUFFIX))
            GW_PUSH(ranks, rank);
    }
    closedir(folder);
    if (!gw_folder_has_journals(directory))
        ranks.count = 0;
    GW_SORT(ranks, gw_compare_int32);
    return ranks;
}

bool gw_is_journal(const char *path)
{
    return gw_own_starts_with(path, GW_JOURNAL_MAGIC);
}

bool gw_folder_has_records(const char *directory)
{
    gw_rank_list ranks = gw_folder_ranks(directory);
    bool found = false;
    GW_EACH (rank, ranks)
        found = found || gw_is_journal(GW_RANK_PATH(directory, *rank, GW_JOURNAL_SUFFIX));
    free(ranks.at);
    return found;
}

uint64_t gw_folder_journal_bytes(const char *directory)
{
    gw_rank_list ranks = gw_folder_ranks(directory);
    uint64_t bytes = 0;
    struct stat journal;
    GW_EACH (rank, ranks)
        bytes +=
            stat(GW_RANK_PATH(directory, *rank, GW_JOURNAL_SUFFIX), &journal) ? 0 : journal.st_size;
    free(ranks.at);
    return bytes;
}

/* A size or a time. Its highest byte is 0, as in no text. */
static bool is_number(const char *path)
{
    uint64_t number;
    return gw_own_size(path) == sizeof number &&
           gw_own_head(path, &number, sizeof number) == sizeof number && !(number >> 56);
}

void gw_folder_note_merged(const char *directory, uint64_t journal_bytes)
{
    if (journal_bytes)
        gw_write_file(GW_PATH(MERGED_FILE, directory), &journal_bytes, sizeof journal_bytes);
}

void gw_folder_forget_merge(const char *directory)
{
    gw_own_unlink(GW_PATH(MERGED_FILE, directory), is_number);
}

void gw_folder_note_whole(const char *directory)
{
    gw_write_file(GW_PATH(WHOLE_FILE, directory), "", 0);
}

bool gw_folder_was_whole(const char *directory)
{
    return gw_own_is_empty(GW_PATH(WHOLE_FILE, directory));
}

uint64_t gw_folder_merged_bytes(const char *directory)
{
    uint64_t bytes;
    bool known =
        gw_read_file(GW_PATH(MERGED_FILE, directory), &bytes, sizeof bytes) == sizeof bytes;
    return known ? bytes : 0;
}

bool gw_folder_is_merged(const char *directory)
{
    uint64_t bytes = gw_folder_merged_bytes(directory);
    return bytes && bytes >= gw_folder_journal_bytes(directory);
}

int gw_folder_lock(const char *directory)
{
    int fd = open(GW_PATH(GW_LAUNCH_FILE, directory), O_RDWR | O_CLOEXEC);
    /* Where the file system has no locks, as Lustre may not, merges must not overlap. */
    if (fd >= 0)
        (void)TEMP_FAILURE_RETRY(flock(fd, LOCK_EX));
    return fd;
}

static bool is_link(const char *path)
{
    return readlink(path, &(char){0}, 1) > 0;
}

static bool is_link_to_rank(const char *path)
{
    char rank[16] = "";
    return readlink(path, rank, sizeof rank - 1) > 0 && !rank[strspn(rank, "0123456789")];
}

void gw_folder_drop_journal(const char *directory, int32_t rank)
{
    const char *path = GW_RANK_PATH(directory, rank, GW_JOURNAL_SUFFIX);
    gw_own_unlink(path, gw_own_is_empty(path) ? gw_own_is_empty : gw_is_journal);
    gw_folder_leave(directory, rank);
}

static bool is_node_file(const char *path)
{
    return gw_own_is_empty(path) || gw_own_starts_with(path, GW_NODE_MAGIC);
}

static const struct gw_layout nodes_layout[] = {
    {GW_NUMBER_PATTERN ".@(status|totals)", .proof = is_node_file},
    {"@(watch|notice-" GW_NUMBER_PATTERN ")", .proof = gw_own_is_empty},
    {0},
};

void gw_folder_remove_nodes(const char *directory)
{
    gw_own_remove(GW_PATH(GW_NODES_FOLDER, directory), nodes_layout);
    gw_own_remove(GW_PATH("%s/" GW_JOURNAL_FOLDER "/clock", directory), gw_tree_layout);
    gw_admission_close(directory);
}

static bool is_launch_file(const char *path)
{
    return gw_own_size(path) == 2 * sizeof(uint64_t) + 1;
}

void gw_folder_release(const char *directory)
{
    gw_folder_remove_journals(directory, &(struct gw_layout){.pattern = ""});
    gw_own_unlink(GW_PATH(GW_LAUNCH_FILE, directory), is_launch_file);
}

void gw_folder_remove_journals(const char *directory, const struct gw_layout *part)
{
    static const struct gw_layout lots[] = {{GW_NUMBER_PATTERN, .proof = gw_own_is_empty}, {0}};
    const struct gw_layout journals_layout[] = {
        {GW_NUMBER_PATTERN GW_JOURNAL_SUFFIX, .proof = gw_is_journal},
        *part,
        {GW_NUMBER_PATTERN GW_UNREACHED_SUFFIX, .proof = is_link},
        {"active", .inside = gw_roll_layout},
        {"lots", .inside = lots},
        {"clock", .inside = gw_tree_layout},
        {"nodes", .inside = nodes_layout},
        {"@(closed|closing|whole|mode-journal|mode-summary)", .proof = gw_own_is_empty},
        {"@(left|merged)", .proof = is_number},
        {"gpu-" GW_HEX_PATTERN, .proof = is_link_to_rank},
        {0},
    };
    /* The mark ends all at once, so that a later merge never takes what is left for the whole. */
    const char *folder = GW_PATH("%s/" GW_JOURNAL_FOLDER, directory);
    const char *mark = GW_PATH(SPENT_FILE, directory);
    if (!gw_own_is_folder(folder) || (!gw_write_file(mark, "", 0) && !gw_own_is_empty(mark)))
        return;
    gw_own_clear(folder, journals_layout);
    /* If files of the user's keep the folder, it must not pass for that of a job with no records.
     */
    gw_own_unlink(mark, gw_own_is_empty);
    if (rmdir(folder))
        gw_write_file(mark, "", 0);
}
