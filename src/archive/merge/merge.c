/* merge.c - making the results aside, and moving them into place */
#include "archive/merge.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/folder.h"
#include "archive/merge/inputs.h"
#include "archive/merge/team.h"
#include "util/parallel.h"
#include "util/text.h"

/* Ends of messages to match: in a job that holds an allocation, and at all. See docs/clock.md. */
enum { IN_JOB_LINKS = 1000000, MOST_LINKS = 20000000 };

struct place {
    const char *directory, *scratch, *name;
};

static void publish(const struct place *place, const char *file)
{
    const char *target = GW_PATH("%s/%s", place->directory, file);
    if (rename(GW_PATH("%s/new/%s", place->scratch, file), target))
        gw_die("can't create %s: %m", target);
}

/* Readers go by the anchor, so it is the first of an earlier archive to go and the last of this
 * one to come. A merge that is killed leaves a whole archive or none. */
static void publish_archive(const struct place *place)
{
    gw_folder_forget_merge(place->directory);
    unlink(GW_PATH("%s/%s.otf2", place->directory, place->name));
    unlink(GW_PATH("%s/%s.h5", place->directory, place->name));
    rename(GW_PATH("%s/%s", place->directory, place->name), GW_PATH("%s/old", place->scratch));
    publish(place, place->name);
    publish(place, GW_PATH("%s.def", place->name));
    publish(place, GW_PATH("%s.otf2", place->name));
}

/* Returns the summary, which the caller owns. */
static char *publish_summary(const struct place *place, const char *facts, const char *findings)
{
    char *files = gw_text_valid(
        GW_PATH("%s/%s.otf2 and %s.h5", place->directory, place->name, place->name), true);
    char *summary = gw_format("%s%s  results: %s\n", facts, findings, files);
    if (!gw_write_file(GW_PATH("%s/new/" GW_SUMMARY_FILE, place->scratch), summary,
                       strlen(summary)))
        gw_die("can't write the summary in %s: %m", place->directory);
    publish(place, GW_SUMMARY_FILE);
    free(files);
    return summary;
}

/* In order of value, since a launcher may end this at any moment. */
static void write_results(struct gw_job *job, const struct place *place, const char *facts)
{
    const char *fresh = GW_PATH("%s/new", place->scratch), *hdf5 = GW_PATH("%s.h5", place->name);
    gw_job_write_otf2(job, fresh, place->name, facts);
    publish_archive(place);
    free(publish_summary(place, facts, ""));
    gw_job_write_hdf5(job, GW_PATH("%s/%s", fresh, hdf5));
    publish(place, hdf5);
}

static void tell(const struct gw_merge *request, const char *lines)
{
    if (!request->quiet && gw_log_level >= GW_LOG_WARNING)
        gw_write_all(STDERR_FILENO, lines, strlen(lines));
}

static void conclude(const struct gw_merge *request, const struct place *place, const char *facts)
{
    const char *anchor = GW_PATH("%s/%s.otf2", place->directory, place->name);
    gw_on_death("the archive and the HDF5 file are whole", place->scratch);
    char *findings = request->conclude ? request->conclude(request->context, anchor) : NULL;
    char *summary = publish_summary(place, facts, findings ? findings : "");
    tell(request, summary + strlen(facts));
    free(findings);
    free(summary);
}

bool gw_merge_is_due(const char *directory)
{
    return gw_exists(GW_PATH("%s/" GW_JOURNAL_FOLDER, directory)) &&
           !gw_folder_is_merged(directory) &&
           (!access(directory, W_OK) || !gw_folder_has_results(directory));
}

/* Returns true if there is nothing to do. */
static bool merged_already(const struct gw_merge *request, const char *first,
                           const gw_rank_journals *sources)
{
    for (char **source = request->sources; *source && !request->in_job; source++) {
        if (access(*source, R_OK | X_OK))
            gw_die("can't read %s: %m", *source);
        if (!gw_exists(GW_PATH("%s/" GW_JOURNAL_FOLDER, *source)) && !gw_folder_is_claimed(*source))
            gw_die("%s is not a job's output directory: it has no '" GW_JOURNAL_FOLDER "'",
                   *source);
    }
    if (sources->count || request->in_job)
        return !sources->count;
    if (gw_exists(GW_PATH("%s/" GW_JOURNAL_FOLDER, first)) || !gw_folder_has_results(first))
        gw_die("%s has no journals: the job ended before it recorded anything", first);
    if (request->directory || request->name)
        gw_die("%s has no journals left to make other results from; see --keep-journals", first);
    gw_warn("%s is merged already", first);
    return true;
}

static bool same_file(const char *first, const char *second)
{
    struct stat a, b;
    return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static void remove_journals(const struct gw_merge *request, const char *directory)
{
    for (char **source = request->sources; *source; source++) {
        const char *pointer = GW_PATH("This job's results are in %s.\n", directory);
        if (!same_file(*source, directory))
            gw_write_file(GW_PATH("%s/" GW_SUMMARY_FILE, *source), pointer, strlen(pointer));
        gw_folder_remove_journals(*source);
    }
}

static void clear_scratch(const struct place *place)
{
    gw_remove_wide_tree(GW_PATH("%s/old", place->scratch));
    gw_remove_wide_tree(place->scratch);
}

static void merge_inputs(const struct gw_merge *request, struct gw_inputs *inputs,
                         const struct place *place)
{
    clear_scratch(place);
    uint64_t journal_bytes = gw_folder_journal_bytes(place->directory);
    if (mkdir(place->scratch, 0777))
        gw_die("can't write to %s: %m", place->directory);
    gw_on_death(request->remedy, place->scratch);

    struct gw_job job = {.link_budget = request->in_job ? IN_JOB_LINKS : UINT64_MAX,
                         .link_limit = request->link_limit ? request->link_limit : MOST_LINKS};
    gw_job_name(&job, "");
    gw_inputs_convert(inputs, place->scratch);
    bool sound = gw_inputs_hand_over(inputs, place->scratch, &job);
    gw_job_build(&job);
    char *facts = gw_job_summary(&job);
    write_results(&job, place, facts);
    tell(request, facts);
    /* Journals go only when no later merge could make more of them. */
    if (sound && !job.postponed && job.inputs.count >= (size_t)job.identity->expected &&
        (job.identity->expected || !job.missing.count) && !request->keep_journals)
        remove_journals(request, place->directory);
    else if (!job.postponed)
        gw_folder_note_merged(place->directory, journal_bytes);
    gw_job_free(&job);
    conclude(request, place, facts);
    free(facts);
    gw_on_death(NULL, NULL);
    clear_scratch(place);
}

/* Returns the lock of a directory other than the first source, or -1. */
static int take_directory(const struct gw_merge *request, const char *first, const char *directory,
                          struct gw_identity *identity)
{
    int lock = -1;
    if (request->name)
        snprintf(identity->name, sizeof identity->name, "%s", request->name);
    if (!same_file(directory, first)) {
        enum gw_claim claim = gw_folder_claim(directory, identity);
        if (claim != GW_CLAIM_WON)
            gw_die("can't write to %s: %s", directory,
                   claim == GW_CLAIM_LOST ? "it holds other results" : strerror(errno));
        lock = gw_folder_lock(directory);
    }
    const char *events = GW_PATH("%s/%s", directory, identity->name);
    if (request->name && gw_exists(events) && !gw_exists(GW_PATH("%s.def", events)))
        gw_die("%s is in the way; choose another name with -o", events);
    return lock;
}

bool gw_merge(const struct gw_merge *request)
{
    const char *first = *request->sources;
    if (!first)
        gw_usage_error("merge needs the output directory of a job; see 'gpuwrap merge --help'");
    const char *directory = request->directory ? request->directory : first;
    struct gw_path shared = {{0}};
    if (request->tasks > 1 && !gw_team_work(request, directory, &shared))
        return false;
    /* Another merge may remove the journals while this one waits, so look only after the lock. */
    int lock = gw_folder_lock(first), second_lock = -1;
    gw_rank_journals sources = gw_rank_journals_list(request->sources);
    if (!merged_already(request, first, &sources)) {
        struct gw_inputs inputs = gw_inputs_survey(&sources, *shared.text ? shared.text : NULL);
        second_lock = take_directory(request, first, directory, &inputs.identity);
        merge_inputs(
            request, &inputs,
            &(struct place){directory, GW_PATH("%s/.merging", directory), inputs.identity.name});
    }
    if (*shared.text)
        gw_remove_wide_tree(shared.text);
    if (*shared.text || !gw_exists(GW_PATH("%s/" GW_JOURNAL_FOLDER, first)))
        gw_team_clear(directory);
    if (*shared.text)
        gw_team_dismiss(request, directory);
    free(sources.at);
    if (second_lock >= 0)
        close(second_lock);
    if (lock >= 0)
        close(lock);
    return true;
}
