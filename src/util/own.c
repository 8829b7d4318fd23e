/* own.c - removing and moving files, so that none is lost that gpuwrap did not write */
#include "util/own.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"
#include "util/parallel.h"
#include "util/vec.h"

enum { ENTRIES_PER_RUN = 16, LONGEST_START = 128 };

int64_t gw_own_size(const char *path)
{
    struct stat file;
    return !lstat(path, &file) && S_ISREG(file.st_mode) ? file.st_size : -1;
}

size_t gw_own_head(const char *path, void *data, size_t size)
{
    ssize_t length = gw_own_size(path) > 0 ? gw_read_file(path, data, size) : 0;
    return GW_MAX(length, 0);
}

bool gw_own_starts_with(const char *path, const char *start)
{
    char head[LONGEST_START];
    size_t length = GW_MIN(strlen(start), sizeof head);
    return gw_own_head(path, head, length) == length && !memcmp(head, start, length);
}

bool gw_own_is_empty(const char *path)
{
    return !gw_own_size(path);
}

bool gw_own_is_folder(const char *path)
{
    struct stat folder;
    return !lstat(path, &folder) && S_ISDIR(folder.st_mode);
}

struct removal {
    const char *folder;
    const struct gw_layout *kind;
    GW_VEC(const char *) names;
    bool in_parallel; /* a caller's threads share the work already */
};

static void clear(const char *folder, const struct gw_layout *layout, bool in_parallel);

static void remove_entries(const void *context, size_t first, size_t end)
{
    const struct removal *removal = context;
    const struct gw_layout *kind = removal->kind;
    for (size_t i = first; i < end; i++) {
        const char *path = GW_PATH("%s/%s", removal->folder, removal->names.at[i]);
        if (kind->proof ? !kind->proof(path) : !kind->inside && gw_own_size(path) < 0)
            continue;
        if (kind->inside) {
            clear(path, kind->inside, removal->in_parallel);
            rmdir(path);
        } else {
            unlink(path);
        }
    }
}

static int is_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..");
}

static void clear(const char *folder, const struct gw_layout *layout, bool in_parallel)
{
    struct dirent **entries = NULL;
    int count = gw_own_is_folder(folder) ? scandir(folder, &entries, is_entry, NULL) : 0;
    for (; layout->pattern; layout++) {
        struct removal removal = {folder, .kind = layout};
        for (int i = 0; i < count; i++)
            if (!fnmatch(layout->pattern, entries[i]->d_name, FNM_EXTMATCH))
                GW_PUSH(removal.names, entries[i]->d_name);
        removal.in_parallel = in_parallel || removal.names.count > ENTRIES_PER_RUN;
        if (in_parallel)
            remove_entries(&removal, 0, removal.names.count);
        else
            gw_in_parallel(removal.names.count, ENTRIES_PER_RUN, remove_entries, &removal);
        free(removal.names.at);
    }
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
}

void gw_own_clear(const char *folder, const struct gw_layout *layout)
{
    clear(folder, layout, false);
}

bool gw_own_remove(const char *folder, const struct gw_layout *layout)
{
    clear(folder, layout, false);
    return !rmdir(folder) || errno == ENOENT;
}

void gw_own_unlink(const char *path, bool (*proof)(const char *path))
{
    if (proof(path))
        unlink(path);
}

/* RENAME_NOREPLACE would do, but NFS and Lustre lack it. */
bool gw_own_move(const char *from, const char *to)
{
    bool is_folder = gw_own_is_folder(from);
    if (!is_folder && !link(from, to))
        return !unlink(from);
    /* An empty one of our own holds the name. */
    if (is_folder ? mkdir(to, 0777) : !gw_write_file(to, "", 0))
        return false;
    if (!rename(from, to))
        return true;
    int cause = errno == ENOTEMPTY ? EEXIST : errno;
    remove(to);
    errno = cause;
    return false;
}
