/* cut.c - from the packed journals of a job to plain ones that hold only a window of it */
#include "window/cut.h"

#include "journal/folder.h"
#include "util/ranks.h"
#include "window/passes.h"

#define LONGEST_S 1e9

typedef GW_VEC(struct gw_cut_journal) journal_list;

/* Returns the job's start, as REALTIME. A journal with no readable start is left out, and the merge
 * then misses its rank. */
static int64_t list_journals(const struct gw_cut *cut, journal_list *journals,
                             struct gw_identity *identity, struct gw_error *error)
{
    gw_rank_list ranks = gw_folder_ranks(cut->directory);
    int64_t origin = INT64_MAX;
    struct gw_error cause = {0};
    GW_EACH (rank, ranks) {
        const char *path = GW_RANK_PATH(cut->directory, *rank, GW_JOURNAL_SUFFIX);
        struct gw_edges edges = {0};
        cause = (struct gw_error){0};
        if (!gw_first_moment(path, &edges.first, &cause) ||
            (origin == INT64_MAX && !gw_journal_identity(path, identity, &cause)))
            continue;
        origin = GW_MIN(origin, edges.first.real);
        if (gw_ranks_have(cut->ranks, *rank))
            GW_PUSH(*journals, {gw_format("%s", path), *rank, .edges = edges});
    }
    if (origin == INT64_MAX)
        gw_fail(error, "%s has no journal that can be read%s%s", cut->directory,
                *cause.text ? ": " : "", cause.text);
    else if (!journals->count)
        gw_fail(error, "--ranks %s names none that has a journal", cut->ranks);
    free(ranks.at);
    return origin;
}

static const char *describe(struct gw_path *text, const struct gw_cut *cut)
{
    if (gw_folder_mode(cut->directory) == GW_SUMMARY_MODE)
        return "in its last seconds";
    const char *end = cut->to < 0 ? "its end" : GW_PATH("%.13g s", cut->to);
    return gw_path_format(text, "from %.13g s to %s%s", cut->from, end,
                          cut->keeps_origin || !cut->from ? "" : ", and times count from there");
}

static void write_journals(const struct gw_cut *cut, const journal_list *journals,
                           const struct gw_ends *ends, int32_t expected, const char *into,
                           struct gw_error *error)
{
    struct gw_path text;
    struct gw_note note = {GW_NOTE_IS_WINDOW, .subject = describe(&text, cut)};
    GW_EACH (journal, *journals) {
        struct gw_block_writer file;
        if (gw_blocks_create(&file, GW_RANK_PATH(into, journal->rank, GW_JOURNAL_SUFFIX),
                             GW_JOURNAL_MAGIC, GW_JOURNAL_VERSION))
            gw_write_window(journal, ends, cut->keeps_origin, expected, &note, &file);
        if (file.fd < 0 || !gw_blocks_close(&file)) {
            gw_fail(error, "can't write to %s: %m", into);
            return;
        }
    }
}

bool gw_cut_window(const struct gw_cut *cut, const char *into, struct gw_error *error)
{
    journal_list journals = {0};
    struct gw_identity identity = {0};
    int64_t origin = list_journals(cut, &journals, &identity, error);
    struct gw_ends *ends = gw_ends_create();
    bool goes_on = false, is_over = true;
    GW_EACH (journal, journals) {
        gw_find_edges(journal->path, origin + (int64_t)(GW_MIN(cut->from, LONGEST_S) * GW_NS_PER_S),
                      cut->to < 0 ? INT64_MAX
                                  : origin + (int64_t)(GW_MIN(cut->to, LONGEST_S) * GW_NS_PER_S),
                      &journal->edges);
        gw_survey_window(journal, ends);
        goes_on |= journal->edges.cuts_end;
        is_over &= journal->edges.is_over;
        if (cut->ranks && journal->has_inner_ranks)
            gw_fail(error, "--ranks can't choose among ranks that one gpuwrap has recorded "
                           "together, as under torchrun; leave it out");
    }
    if (is_over)
        gw_fail(error, "--from %.13g is after the job's end", cut->from);
    gw_ends_decide(ends, goes_on);
    if (!gw_failed(error) && (gw_folder_claim(into, identity.launch_key) != GW_CLAIM_WON ||
                              !gw_make_folders(GW_PATH("%s/" GW_JOURNAL_FOLDER, into))))
        gw_fail(error, "can't write to %s: %m", into);
    int32_t expected = cut->ranks && identity.size
                           ? gw_ranks_count(cut->ranks, 0, identity.size - 1)
                           : identity.expected;
    if (!gw_failed(error))
        write_journals(cut, &journals, ends, expected, into, error);
    gw_ends_destroy(ends);
    GW_EACH (journal, journals)
        GW_FREE_ALL(journal->path, journal->state.held.at);
    free(journals.at);
    return !gw_failed(error);
}
