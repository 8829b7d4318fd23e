/* ledger.c - putting results where the user's own files may be */
#include "util/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/hash.h"
#include "util/own.h"
#include "util/vec.h"

#define HEADING "gpuwrap replaces or removes only these results: name's hash, number, size, hash\n"

enum { CHUNK_BYTES = 1 << 18, MOST_NUMBERS = 10000, FIELDS = 4 };

struct entry {
    uint64_t name, number, size, hash;
};
typedef GW_VEC(struct entry) entry_list;

const char *gw_result_path(struct gw_path *path, const struct gw_result *result, int number)
{
    size_t length = strlen(result->directory);
    return gw_path_format(path, "%s%s%s%s%s", result->directory,
                          length && result->directory[length - 1] != '/' ? "/" : "", result->stem,
                          number > 1 ? GW_PATH("-%d", number) : "", result->suffix);
}

/* The ledger's own name may be taken too. */
#define LEDGER_PATH(directory, number)                                                             \
    GW_RESULT_PATH(&(struct gw_result){directory, ".gpuwrap-results", "", NULL}, number)

static uint64_t name_of(const struct gw_result *result)
{
    return gw_hash_text(gw_hash_text(gw_hash_text(0, result->stem), result->suffix),
                        result->variant ? result->variant : "");
}

static void read_entries(const char *path, entry_list *entries)
{
    FILE *file = gw_own_starts_with(path, HEADING) ? fopen(path, "re") : NULL;
    if (!file)
        return;
    for (char line[256]; fgets(line, sizeof line, file);) {
        uint64_t fields[FIELDS];
        char *at = line;
        for (int i = 0; i < FIELDS; i++)
            fields[i] = strtoull(at, &at, 16);
        if (*at == '\n' && fields[1] && fields[1] <= MOST_NUMBERS)
            GW_PUSH(*entries, {fields[0], fields[1], fields[2], fields[3]});
    }
    fclose(file);
}

/* Read anew for each question, since another gpuwrap may be at work there. */
static entry_list load(const char *directory)
{
    entry_list entries = {0};
    for (int number = 1; gw_exists(LEDGER_PATH(directory, number)); number++)
        read_entries(LEDGER_PATH(directory, number), &entries);
    return entries;
}

static bool append(const char *directory, const char *line)
{
    for (int number = 1;; number++) {
        const char *path = LEDGER_PATH(directory, number), *first = GW_PATH(HEADING "%s", line);
        if (gw_write_file(path, first, strlen(first)))
            return true;
        if (errno != EEXIST)
            return false;
        int fd = gw_own_starts_with(path, HEADING)
                     ? open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC)
                     : -1;
        if (fd < 0)
            continue;
        bool written = gw_write_all(fd, line, strlen(line));
        return !close(fd) && written;
    }
}

static bool measure(const char *path, struct entry *entry)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char *chunk = gw_realloc(NULL, CHUNK_BYTES, 1);
    entry->size = entry->hash = 0;
    for (size_t size = CHUNK_BYTES; size == CHUNK_BYTES; entry->size += size) {
        size = fread(chunk, 1, CHUNK_BYTES, file);
        entry->hash = gw_hash(entry->hash, chunk, size);
    }
    free(chunk);
    return !(ferror(file) | fclose(file));
}

static bool is_unchanged(const char *path, const struct stat *before)
{
    struct stat now;
    return !lstat(path, &now) && now.st_ino == before->st_ino && now.st_size == before->st_size &&
           !memcmp(&now.st_mtim, &before->st_mtim, sizeof now.st_mtim);
}

/* With a `number` of 0, any result will do. */
static bool lists(const char *directory, const char *path, uint64_t name, int number)
{
    struct stat file;
    if (lstat(path, &file) || !S_ISREG(file.st_mode))
        return false;
    entry_list entries = load(directory);
    struct entry found = {0};
    bool measured = false, listed = false;
    GW_EACH (entry, entries) {
        if (entry->size != (uint64_t)file.st_size ||
            (number && (entry->name != name || entry->number != (uint64_t)number)))
            continue;
        measured = measured || measure(path, &found);
        listed |= measured && found.hash == entry->hash;
    }
    free(entries.at);
    return listed && is_unchanged(path, &file); /* reading it may have taken long */
}

bool gw_ledger_lists(const char *directory, const char *path)
{
    return lists(directory, path, 0, 0);
}

bool gw_result_is_ours(const struct gw_result *result, int number)
{
    return lists(result->directory, GW_RESULT_PATH(result, number), name_of(result), number);
}

static bool record(const struct gw_result *result, int number, const struct entry *content)
{
    /* The first newline ends what a failed write may have left. */
    return append(result->directory,
                  GW_PATH("\n%016" PRIx64 " %x %" PRIx64 " %016" PRIx64 "\n", name_of(result),
                          number, content->size, content->hash));
}

bool gw_result_record(const struct gw_result *result, int number, const char *from)
{
    struct entry content;
    return measure(from, &content) && record(result, number, &content);
}

int gw_result_last_number(const struct gw_result *result)
{
    entry_list entries = load(result->directory);
    uint64_t name = name_of(result), last = 0;
    GW_EACH (entry, entries)
        if (entry->name == name)
            last = GW_MAX(last, entry->number);
    free(entries.at);
    return last;
}

int gw_result_next_number(const struct gw_result *result)
{
    int number = 1;
    while (gw_exists(GW_RESULT_PATH(result, number)) && !gw_result_is_ours(result, number))
        number++;
    return number;
}

void gw_result_remove(const struct gw_result *result, int number)
{
    if (gw_result_is_ours(result, number))
        unlink(GW_RESULT_PATH(result, number));
}

static void withdraw_from(const struct gw_result *result, int first)
{
    for (int number = gw_result_last_number(result); number >= first; number--)
        gw_result_remove(result, number);
}

void gw_result_withdraw(const struct gw_result *result)
{
    withdraw_from(result, 1);
}

void gw_ledger_remove(const char *directory)
{
    if (gw_own_starts_with(LEDGER_PATH(directory, 1), HEADING))
        unlink(LEDGER_PATH(directory, 1));
}

int gw_result_publish(const struct gw_result *result, const char *from, struct gw_error *error)
{
    struct entry content;
    if (!measure(from, &content))
        return gw_fail(error, "can't read %s: %m", from);
    for (int number = 1;; number++) {
        const char *path = GW_RESULT_PATH(result, number);
        bool replaces = gw_result_is_ours(result, number);
        if (!replaces && gw_exists(path) && number < MOST_NUMBERS)
            continue;
        struct stat before; /* the user may have made it private */
        if (replaces && !lstat(path, &before))
            chmod(from, before.st_mode & ACCESSPERMS);
        /* Recorded first: a result that a kill kept out of the ledger would pass for the user's. */
        if (!record(result, number, &content))
            return gw_fail(error, "can't write %s: %m", path);
        if (replaces ? !rename(from, path) : gw_own_move(from, path)) {
            withdraw_from(result, number + 1);
            return number;
        }
        if (errno != EEXIST || number == MOST_NUMBERS)
            return gw_fail(error, "can't write %s: %m", path);
    }
}

void gw_result_explain(const struct gw_result *result, int number)
{
    if (number > 1)
        gw_warn("wrote %s, since %s is taken by another file, which stays as it is",
                GW_RESULT_PATH(result, number), GW_RESULT_PATH(result, 1));
}
