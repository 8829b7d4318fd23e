/* parallel.c - many calls to a file system at once */
#include "util/parallel.h"

#include <dirent.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "util/file.h"
#include "util/thread.h"
#include "util/vec.h"

enum { THREADS = 16, ENTRIES_PER_RUN = 16 };

struct runs {
    size_t count, grain;
    void (*work)(const void *, size_t, size_t);
    const void *context;
    _Atomic size_t next;
};

static void *take_runs(void *argument)
{
    struct runs *runs = argument;
    for (size_t first; (first = atomic_fetch_add(&runs->next, runs->grain)) < runs->count;)
        runs->work(runs->context, first, GW_MIN(first + runs->grain, runs->count));
    return NULL;
}

void gw_in_parallel(size_t count, size_t grain, void (*work)(const void *, size_t, size_t),
                    const void *context)
{
    struct runs runs = {count, grain, work, context, 0};
    pthread_t helpers[THREADS - 1];
    size_t started = 0;
    while (started < GW_LENGTH(helpers) && (started + 1) * grain < count &&
           gw_start_thread(&helpers[started], take_runs, &runs))
        started++;
    take_runs(&runs);
    while (started)
        pthread_join(helpers[--started], NULL);
}

struct listing {
    const char *folder;
    struct dirent **entries;
};

static int is_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..");
}

static void remove_entries(const void *context, size_t first, size_t end)
{
    const struct listing *listing = context;
    for (size_t i = first; i < end; i++) {
        gw_remove_tree(GW_PATH("%s/%s", listing->folder, listing->entries[i]->d_name));
        free(listing->entries[i]);
    }
}

void gw_remove_wide_tree(const char *path)
{
    struct listing listing = {path, NULL};
    struct stat status;
    /* A link to a folder is removed, and not what it leads to. */
    int count = lstat(path, &status) || !S_ISDIR(status.st_mode)
                    ? 0
                    : scandir(path, &listing.entries, is_entry, NULL);
    gw_in_parallel(GW_MAX(count, 0), ENTRIES_PER_RUN, remove_entries, &listing);
    free(listing.entries);
    gw_remove_tree(path);
}
