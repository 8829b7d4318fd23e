/* folder.c - the output directory as a meeting point */
#include "archive/folder.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/parallel.h"

#define LAUNCH_FILE "%s/.launch"
#define LEFT_FILE "%s/" GW_JOURNAL_FOLDER "/left"
#define MERGED_FILE "%s/" GW_JOURNAL_FOLDER "/merged"
#define ACTIVE_FOLDER "%s/" GW_JOURNAL_FOLDER "/active"

static const char unfinished[] =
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
    static const char *const suffixes[] = {".otf2", ".def", ".h5", ""};
    for (size_t i = 0; i < GW_LENGTH(suffixes); i++)
        if (gw_exists(GW_PATH("%s/%s%s", directory, name, suffixes[i])))
            return true;
    return gw_exists(GW_PATH("%s/" GW_SUMMARY_FILE, directory)) ||
           gw_exists(GW_PATH("%s/" GW_JOURNAL_FOLDER, directory));
}

enum gw_claim gw_folder_claim(const char *directory, const struct gw_identity *identity)
{
    const char *path = GW_PATH(LAUNCH_FILE, directory);
    char own[18], found[sizeof own];
    snprintf(own, sizeof own, "%016" PRIx64 "\n", identity->launch_key);
    memcpy(found, own, sizeof own);
    if (!gw_make_folders(directory))
        return GW_CLAIM_FAILED;
    /* Our own launch's files come after its claim, so look for the claim last. */
    if (in_the_way(directory, identity->name) && !gw_exists(path))
        return GW_CLAIM_LOST;
    enum gw_claim claim = gw_claim_file(path, 0666, found, sizeof own - 1);
    if (claim == GW_CLAIM_WON)
        gw_write_file(GW_PATH("%s/" GW_SUMMARY_FILE, directory), unfinished, sizeof unfinished - 1);
    if (claim == GW_CLAIM_FAILED)
        return errno == ENODATA ? GW_CLAIM_LOST : claim;
    return strcmp(own, found) ? GW_CLAIM_LOST : GW_CLAIM_WON;
}

enum gw_claim gw_roll_join(const char *folder, int32_t rank)
{
    /* A rank that is already leaving may remove the folder between our two steps. */
    for (int tries = 0; tries < 100; tries++) {
        if (!gw_make_folders(folder))
            break;
        int fd =
            open(GW_PATH("%s/%d", folder, rank), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd >= 0) {
            close(fd);
            return GW_CLAIM_WON;
        }
        if (errno != ENOENT && errno != ESTALE)
            break;
    }
    return errno == EEXIST ? GW_CLAIM_LOST : GW_CLAIM_FAILED;
}

enum gw_claim gw_folder_register(const char *directory, const struct gw_identity *identity,
                                 struct gw_block_writer *journal)
{
    enum gw_claim claim = gw_folder_claim(directory, identity);
    if (claim != GW_CLAIM_WON)
        return claim;
    /* Journals go only after the archive has come, so look in that order. */
    const char *path = GW_RANK_PATH(directory, identity->rank, GW_JOURNAL_SUFFIX);
    if (gw_exists(path) || (!gw_exists(GW_PATH("%s/" GW_JOURNAL_FOLDER, directory)) &&
                            gw_exists(GW_PATH("%s/%s.otf2", directory, identity->name))))
        return GW_CLAIM_LOST;
    claim = gw_roll_join(GW_PATH(ACTIVE_FOLDER, directory), identity->rank);
    if (claim != GW_CLAIM_WON ||
        gw_blocks_create(journal, path, GW_JOURNAL_MAGIC, GW_JOURNAL_VERSION))
        return claim;
    int cause = errno;
    gw_folder_leave(directory, identity->rank);
    errno = cause;
    return cause == EEXIST ? GW_CLAIM_LOST : GW_CLAIM_FAILED;
}

bool gw_folder_leave(const char *directory, int32_t rank)
{
    return gw_roll_leave(GW_PATH(ACTIVE_FOLDER, directory), rank);
}

bool gw_roll_leave(const char *folder, int32_t rank)
{
    unlink(GW_PATH("%s/%d", folder, rank));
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
    return gw_exists(GW_PATH(ACTIVE_FOLDER, directory));
}

bool gw_folder_is_claimed(const char *directory)
{
    return gw_exists(GW_PATH(LAUNCH_FILE, directory));
}

bool gw_folder_has_results(const char *directory)
{
    char text[sizeof unfinished];
    return gw_read_text(GW_PATH("%s/" GW_SUMMARY_FILE, directory), text, sizeof text) > 0 &&
           strcmp(text, unfinished);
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
    GW_SORT(ranks, gw_compare_int32);
    return ranks;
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

void gw_folder_note_merged(const char *directory, uint64_t journal_bytes)
{
    gw_write_file(GW_PATH(MERGED_FILE, directory), &journal_bytes, sizeof journal_bytes);
}

void gw_folder_forget_merge(const char *directory)
{
    unlink(GW_PATH(MERGED_FILE, directory));
}

bool gw_folder_is_merged(const char *directory)
{
    uint64_t bytes;
    return gw_read_file(GW_PATH(MERGED_FILE, directory), &bytes, sizeof bytes) == sizeof bytes &&
           bytes == gw_folder_journal_bytes(directory);
}

int gw_folder_lock(const char *directory)
{
    int fd = open(GW_PATH(LAUNCH_FILE, directory), O_RDWR | O_CLOEXEC);
    /* Where the file system has no locks, as Lustre may not, merges must not overlap. */
    if (fd >= 0)
        (void)TEMP_FAILURE_RETRY(flock(fd, LOCK_EX));
    return fd;
}

void gw_folder_remove_journals(const char *directory)
{
    /* All go at once, so that a later merge never takes what is left for the whole. */
    const char *trash = GW_PATH("%s/.removed", directory);
    gw_remove_tree(trash);
    if (!rename(GW_PATH("%s/" GW_JOURNAL_FOLDER, directory), trash))
        gw_remove_wide_tree(trash);
}
