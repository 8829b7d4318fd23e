/* merge.c - the course of a merge */
#include "archive/merge.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "archive/merge/inputs.h"
#include "archive/merge/publish.h"
#include "archive/merge/team.h"
#include "journal/folder.h"

/* Ends of messages to match: in a job that holds an allocation, and at all. See docs/clock.md. */
enum { IN_JOB_LINKS = 1000000, MOST_LINKS = 20000000 };

/* In order of value, since a launcher may end this at any moment. */
static void write_results(struct gw_job *job, struct gw_place *place, const char *facts)
{
    gw_job_write_otf2(job, place->fresh.text, place->name, facts);
    gw_publish_archive(place);
    free(gw_publish_summary(place, facts, false));
    gw_job_write_hdf5(job, GW_PATH("%s/%s.h5", place->fresh.text, place->name));
    gw_publish_hdf5(place);
}

static void tell(const struct gw_merge *request, const char *lines)
{
    if (!request->quiet && gw_log_level >= GW_LOG_WARNING)
        gw_write_all(STDERR_FILENO, lines, strlen(lines));
}

static void conclude(const struct gw_merge *request, const struct gw_place *place,
                     const char *facts)
{
    struct gw_path anchor;
    gw_place_anchor(&anchor, place);
    gw_on_death("the archive and the HDF5 file are whole");
    char *findings = request->conclude ? request->conclude(request->context, anchor.text) : NULL;
    char *text = gw_format("%s%s", facts, findings ? findings : "");
    char *summary = gw_publish_summary(place, text, true);
    tell(request, summary + strlen(facts));
    free(findings);
    free(text);
    free(summary);
}

bool gw_merge_is_due(const char *directory)
{
    return gw_folder_has_journals(directory) && !gw_folder_is_merged(directory) &&
           (!gw_folder_has_results(directory) ||
            (!access(directory, W_OK) && gw_folder_has_records(directory)));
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
    if (gw_folder_has_journals(first) || !gw_folder_has_results(first))
        gw_die("%s has no journals: the job ended before it recorded anything", first);
    if (request->directory || request->name)
        gw_die("%s has no journals left to make other results from; see --keep-journals", first);
    gw_folder_remove_journals(
        first, &gw_part_entry); /* what a merge that was killed may have left of them */
    gw_warn("%s is merged already", first);
    return true;
}

static void remove_journals(const struct gw_merge *request, const char *directory)
{
    for (char **source = request->sources; *source; source++) {
        if (!gw_same_file(*source, directory))
            gw_publish_pointer(*source, directory);
        gw_folder_remove_journals(*source, &gw_part_entry);
    }
}

static void merge_inputs(const struct gw_merge *request, struct gw_inputs *inputs,
                         const char *directory)
{
    uint64_t journal_bytes = gw_folder_journal_bytes(directory);
    struct gw_place place;
    gw_place_open(&place, directory, &inputs->identity);
    gw_on_death(request->remedy);

    struct gw_job job = {.link_budget = request->in_job ? IN_JOB_LINKS : UINT64_MAX,
                         .link_limit = request->link_limit ? request->link_limit : MOST_LINKS};
    gw_job_name(&job, "");
    gw_inputs_convert(inputs, place.scratch.text);
    bool sound = gw_inputs_hand_over(inputs, place.scratch.text, &job);
    gw_job_build(&job);
    char *facts = gw_job_summary(&job);
    write_results(&job, &place, facts);
    tell(request, facts);
    /* Journals go only when no later merge could make more of them. */
    if (sound && !job.postponed && job.inputs.count >= (size_t)job.identity->expected &&
        (job.identity->expected || !(job.missing.count || job.size_unknown)) &&
        !request->keep_journals)
        remove_journals(request, directory);
    else if (!job.postponed)
        gw_folder_note_merged(directory, journal_bytes);
    gw_job_free(&job);
    conclude(request, &place, facts);
    free(facts);
    gw_on_death(NULL);
    gw_place_close(&place);
}

/* Returns the lock of a directory other than the first source, or -1. */
static int take_directory(const struct gw_merge *request, const char *first, const char *directory,
                          struct gw_identity *identity)
{
    int lock = -1;
    if (request->name)
        snprintf(identity->name, sizeof identity->name, "%s", request->name);
    if (!gw_same_file(directory, first)) {
        enum gw_claim claim = gw_folder_claim(directory, identity->launch_key);
        if (claim != GW_CLAIM_WON)
            gw_die("can't write to %s: %s", directory,
                   claim == GW_CLAIM_LOST ? "it holds other results" : strerror(errno));
        lock = gw_folder_lock(directory);
    }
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
        merge_inputs(request, &inputs, directory);
    }
    if (*shared.text || !gw_folder_has_journals(first))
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
