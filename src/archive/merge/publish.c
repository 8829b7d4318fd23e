/* publish.c - a merge's results: made aside, and then moved among whatever else is there */
#include "archive/merge/publish.h"

#include <errno.h>

#include "archive/merge/shelf.h"
#include "archive/part.h"
#include "journal/folder.h"
#include "util/disk.h"
#include "util/parallel.h"
#include "util/text.h"

#define SCRATCH_PREFIX ".merging-"
#define SUMMARY_START "gpuwrap: "
#define RESULTS_START "  results: "
#define POINTER_START "This job's results are in "
#define OTF2_START "\003B"
#define HDF5_START "\211HDF\r\n"

#define RESULT(place, suffix) (&(struct gw_result){(place)->directory, (place)->name, suffix, NULL})
#define FRESH(place, suffix) GW_PATH("%s/%s%s", (place)->fresh.text, (place)->name, suffix)

enum { HEAD_BYTES = 1 << 20, FILES_PER_RUN = 4 };

static bool is_otf2(const char *path)
{
    return gw_own_starts_with(path, OTF2_START);
}

/* A kill may come before a file's first byte. */
static bool is_fresh(const char *path)
{
    return gw_own_is_empty(path) || is_otf2(path) || gw_own_starts_with(path, HDF5_START) ||
           gw_own_starts_with(path, SUMMARY_START);
}

#define EVENTS_PATTERN GW_NUMBER_PATTERN ".@(evt|def)"
static const struct gw_layout events_layout[] = {{EVENTS_PATTERN, .proof = is_otf2}, {0}};
static const struct gw_layout fresh_events_layout[] = {{EVENTS_PATTERN, .proof = is_fresh}, {0}};
static const struct gw_layout fresh_layout[] = {
    {"*", .inside = fresh_events_layout},
    {"*.@(otf2|def|h5)", .proof = is_fresh},
    {0},
};
static const struct gw_layout scratch_layout[] = {
    {GW_NUMBER_PATTERN GW_PART_SUFFIX, .inside = gw_part_layout},
    {"new", .inside = fresh_layout},
    {GW_SUMMARY_FILE, .proof = is_fresh},
    {GW_SHELF_FILE, .proof = gw_own_is_empty},
    {0},
};

static bool mentions(const char *path, const char *start, const char *text)
{
    char *head = gw_realloc(NULL, HEAD_BYTES, 1);
    bool found = gw_own_starts_with(path, start) &&
                 memmem(head, gw_own_head(path, head, HEAD_BYTES), text, strlen(text));
    free(head);
    return found;
}

static void adopt(const struct gw_result *result)
{
    gw_result_record(result, 1, GW_RESULT_PATH(result, 1));
}

static void adopt_summary(const char *directory)
{
    const char *path = GW_RESULT_PATH(&GW_SUMMARY_IN(directory), 1);
    char *text = gw_zalloc(HEAD_BYTES, 1);
    size_t length = gw_own_head(path, text, HEAD_BYTES - 1);
    const char *end = length ? memrchr(text, '\n', length - 1) : NULL;
    if (!strcmp(text, gw_unfinished_summary) ||
        (end ? !strncmp(text, SUMMARY_START, strlen(SUMMARY_START)) &&
                   !strncmp(end + 1, RESULTS_START, strlen(RESULTS_START))
             : !strncmp(text, POINTER_START, strlen(POINTER_START))))
        adopt(&GW_SUMMARY_IN(directory));
    free(text);
}

/* Release 0.1.0 kept no ledger, and a copy may lack it. This launch's results then show by what
 * they hold. */
static void adopt_results(const struct gw_place *place, const struct gw_identity *identity)
{
    const char *hdf5 = GW_RESULT_PATH(RESULT(place, ".h5"), 1);
    adopt_summary(place->directory);
    if (mentions(hdf5, HDF5_START, identity->launch_id) && mentions(hdf5, HDF5_START, "launch_id"))
        adopt(RESULT(place, ".h5"));
    else if (gw_exists(hdf5))
        return;
    if (!mentions(GW_RESULT_PATH(RESULT(place, ".otf2"), 1), OTF2_START, "GPUWRAP::FORMAT_VERSION"))
        return;
    adopt(RESULT(place, ".otf2"));
    if (is_otf2(GW_RESULT_PATH(RESULT(place, ".def"), 1)))
        adopt(RESULT(place, ".def"));
}

bool gw_place_claim(const char *directory, uint64_t launch_key, struct gw_error *error)
{
    enum gw_claim claim = gw_folder_claim(directory, launch_key);
    return claim == GW_CLAIM_WON ||
           gw_fail(error, "can't write to %s: %s", directory,
                   claim == GW_CLAIM_LOST ? "it holds other results" : strerror(errno));
}

bool gw_place_open(struct gw_place *place, const char *directory,
                   const struct gw_identity *identity, struct gw_error *error)
{
    *place = (struct gw_place){directory, .name = identity->name};
    gw_own_clear(directory,
                 (struct gw_layout[]){{SCRATCH_PREFIX "??????", .inside = scratch_layout}, {0}});
    gw_path_format(&place->scratch, "%s/" SCRATCH_PREFIX "XXXXXX", directory);
    if (!mkdtemp(place->scratch.text))
        return gw_fail(error, "can't write to %s: %m", directory);
    gw_path_format(&place->fresh, "%s/new", place->scratch.text);
    if (gw_folder_has_journals(directory) && !gw_result_last_number(&GW_SUMMARY_IN(directory)))
        adopt_results(place, identity);
    return true;
}

void gw_place_close(struct gw_place *place)
{
    if (*place->fresh.text)
        gw_own_remove(place->scratch.text, scratch_layout);
}

/* Readers go by the anchor, so it is the first of an earlier archive to go and the last of a new
 * one to come. A merge that is killed leaves a whole archive or none. The definitions stand for the
 * folder of events while there is no anchor. */
static void withdraw_archive(const struct gw_place *place, int number)
{
    const struct gw_result *anchor = RESULT(place, ".otf2"), *definitions = RESULT(place, ".def");
    /* An archive whose anchor the user has changed is theirs, all of it. */
    if (!gw_result_is_ours(gw_exists(GW_RESULT_PATH(anchor, number)) ? anchor : definitions,
                           number))
        return;
    gw_result_remove(anchor, number);
    gw_own_remove(GW_RESULT_PATH(RESULT(place, ""), number), events_layout);
    gw_result_remove(definitions, number);
}

/* Returns false, with all files back where they were, if one of the names is taken; or fails. */
static bool move_archive(const struct gw_place *place, int number, struct gw_error *error)
{
    static const char *const suffixes[] = {".def", "", ".otf2"};
    for (size_t i = 0; i < GW_LENGTH(suffixes); i++)
        if (gw_exists(GW_RESULT_PATH(RESULT(place, suffixes[i]), number)))
            return false;
    for (size_t i = 0; i < GW_LENGTH(suffixes); i++) {
        const struct gw_result *result = RESULT(place, suffixes[i]);
        const char *from = FRESH(place, suffixes[i]), *to = GW_RESULT_PATH(result, number);
        if ((!*suffixes[i] || gw_result_record(result, number, from)) && gw_own_move(from, to))
            continue;
        if (errno != EEXIST)
            return gw_fail(error, "can't create %s: %m", to);
        while (i--)
            if (!gw_own_move(GW_RESULT_PATH(RESULT(place, suffixes[i]), number),
                             FRESH(place, suffixes[i])))
                return gw_fail(error, "can't write to %s: %m", place->directory);
        return false;
    }
    return true;
}

bool gw_publish_results(struct gw_place *place, struct gw_error *error)
{
    gw_folder_forget_merge(place->directory);
    for (int number = gw_result_last_number(RESULT(place, ".def")); number; number--)
        withdraw_archive(place, number);
    if (!(place->hdf5 = gw_result_publish(RESULT(place, ".h5"), FRESH(place, ".h5"), error)))
        return false;
    gw_result_explain(RESULT(place, ".h5"), place->hdf5);
    for (place->archive = 1; !move_archive(place, place->archive, error); place->archive++)
        if (gw_failed(error))
            return false;
    if (place->archive > 1)
        gw_warn("wrote %s, since other files, which stay as they are, have taken %s or its .def or "
                ".otf2",
                GW_RESULT_PATH(RESULT(place, ".otf2"), place->archive),
                GW_RESULT_PATH(RESULT(place, ""), 1));
    return true;
}

struct syncing {
    glob_t paths;
    _Atomic int *cause;
};

static void sync_run(const void *context, size_t first, size_t end)
{
    const struct syncing *syncing = context;
    for (; first < end; first++)
        if (!gw_disk_sync(syncing->paths.gl_pathv[first]))
            *syncing->cause = errno;
}

bool gw_place_sync(const struct gw_place *place, struct gw_error *error)
{
    const char *events = GW_RESULT_PATH(RESULT(place, ""), place->archive);
    _Atomic int cause = 0;
    struct syncing syncing = {gw_glob(events, "[0-9]*.[de][ev][ft]"), &cause};
    gw_in_parallel(syncing.paths.gl_pathc, FILES_PER_RUN, sync_run, &syncing);
    globfree(&syncing.paths);
    const char *others[] = {events, GW_RESULT_PATH(RESULT(place, ".def"), place->archive),
                            GW_RESULT_PATH(RESULT(place, ".otf2"), place->archive),
                            GW_RESULT_PATH(RESULT(place, ".h5"), place->hdf5), place->directory};
    for (size_t i = 0; i < GW_LENGTH(others); i++)
        if (!gw_disk_sync(others[i]))
            cause = errno;
    return !cause || gw_fail(error, "the results in %s may not have reached the disk: %s",
                             place->directory, strerror(cause));
}

const char *gw_place_anchor(struct gw_path *path, const struct gw_place *place)
{
    return gw_result_path(path, RESULT(place, ".otf2"), place->archive);
}

char *gw_publish_summary(const struct gw_place *place, const char *text, bool is_final,
                         struct gw_error *error)
{
    if (gw_failed(error))
        return NULL;
    char *files =
        gw_text_valid(GW_PATH("%s and %s", GW_RESULT_PATH(RESULT(place, ".otf2"), place->archive),
                              basename(GW_RESULT_PATH(RESULT(place, ".h5"), place->hdf5))),
                      true);
    char *summary = gw_format("%s" RESULTS_START "%s\n", text, files);
    const char *path = GW_PATH("%s/" GW_SUMMARY_FILE, place->scratch.text);
    int number = gw_write_file(path, summary, strlen(summary))
                     ? gw_result_publish(&GW_SUMMARY_IN(place->directory), path, error)
                     : gw_fail(error, "can't write the summary in %s: %m", place->directory);
    if (is_final)
        gw_result_explain(&GW_SUMMARY_IN(place->directory), number);
    GW_FREE_ALL(files, number ? NULL : summary);
    return number ? summary : NULL;
}

void gw_publish_pointer(const char *source, const char *directory)
{
    /* The results are whole, so a source that is full or read-only is no fault. */
    const char *text = GW_PATH(POINTER_START "%s.\n", directory);
    const struct gw_result *summary = &GW_SUMMARY_IN(source);
    if (!gw_result_last_number(summary))
        adopt_summary(source);
    gw_result_withdraw(summary);
    int number = gw_result_next_number(summary);
    if (gw_write_file(GW_RESULT_PATH(summary, number), text, strlen(text)))
        gw_result_record(summary, number, GW_RESULT_PATH(summary, number));
}
