/* inputs.c - finding a launch's journals, and loading or making their parts */
#include "archive/merge/inputs.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "archive/convert.h"
#include "journal/folder.h"
#include "journal/reader.h"
#include "util/cores.h"
#include "util/progress.h"

#define JOURNAL_OF(source) GW_RANK_PATH((source)->directory, (source)->rank, GW_JOURNAL_SUFFIX)
#define PART_OF(source) GW_RANK_PATH((source)->directory, (source)->rank, GW_PART_SUFFIX)
#define PART_IN(folder, source) GW_PATH("%s/%d" GW_PART_SUFFIX, folder, (source)->rank)

static int compare_sources(const void *a, const void *b)
{
    return GW_COMPARE(((const struct gw_rank_journal *)a)->rank,
                      ((const struct gw_rank_journal *)b)->rank);
}

gw_rank_journals gw_rank_journals_list(char **directories)
{
    gw_rank_journals sources = {0};
    for (; *directories; directories++) {
        gw_rank_list ranks = gw_folder_ranks(*directories);
        GW_EACH (rank, ranks)
            GW_PUSH(sources, {*directories, *rank});
        free(ranks.at);
    }
    GW_SORT(sources, compare_sources);
    for (size_t i = 1; i < sources.count; i++)
        if (sources.at[i].rank == sources.at[i - 1].rank)
            gw_die("%s and %s both have a rank %d, so they are not of one job",
                   sources.at[i - 1].directory, sources.at[i].directory, sources.at[i].rank);
    return sources;
}

static void unload(struct gw_input *input)
{
    gw_part_free(&input->part);
    free(input->folder);
    input->folder = NULL;
}

static bool load(struct gw_input *input, const char *folder)
{
    input->folder = gw_format("%s", folder);
    if (!gw_part_load(&input->part, folder))
        unload(input);
    return input->folder;
}

static bool load_current(struct gw_input *input, const struct gw_rank_journal *source,
                         const char *folder)
{
    struct stat journal;
    if (load(input, folder) && (stat(JOURNAL_OF(source), &journal) ||
                                (uint64_t)journal.st_size != input->part.head.journal_bytes))
        unload(input);
    return input->folder;
}

const char *gw_rank_journal_identity(const struct gw_rank_journal *source,
                                     struct gw_identity *identity)
{
    static struct gw_error error;
    *error.text = 0;
    return gw_journal_identity(JOURNAL_OF(source), identity, &error) ? NULL : error.text;
}

static void convert(const struct gw_rank_journal *source, const char *folder, bool with_links)
{
    struct gw_error error = {0};
    if (!gw_convert(JOURNAL_OF(source), PART_IN(folder, source), with_links, &error))
        gw_die("%s", error.text);
}

void gw_rank_journals_convert(const gw_rank_journals *sources, const char *folder, bool with_links)
{
    GW_EACH (source, *sources) {
        struct gw_input input = {0};
        if (!load_current(&input, source, PART_OF(source)) ||
            input.part.head.has_links < with_links)
            convert(source, folder, with_links);
        unload(&input);
    }
}

struct gw_inputs gw_inputs_survey(const gw_rank_journals *sources, const char *shared)
{
    struct gw_inputs inputs = {sources, .at = gw_zalloc(sources->count, sizeof *inputs.at)};
    const char *obstacle = NULL;
    GW_EACH (source, *sources) {
        struct gw_input *input = &inputs.at[source - sources->at];
        struct gw_identity identity;
        if ((shared && load_current(input, source, PART_IN(shared, source))) ||
            load_current(input, source, PART_OF(source)))
            identity = input->part.head.identity;
        else if ((obstacle = gw_rank_journal_identity(source, &identity)))
            continue;
        if (!*inputs.identity.name)
            inputs.identity = identity;
        if (identity.launch_key != inputs.identity.launch_key)
            gw_die("%s is of another launch than the journals before it", JOURNAL_OF(source));
        inputs.several_clocks |= identity.clock_domain != inputs.identity.clock_domain;
    }
    if (!*inputs.identity.name)
        gw_die("can't read %s: %s", JOURNAL_OF(&GW_LAST(*sources)), obstacle);
    return inputs;
}

static void convert_share(const gw_rank_journals *todo, const char *scratch, bool with_links,
                          size_t worker, size_t workers)
{
    struct gw_progress progress = gw_progress_begin("converting journals", todo->count);
    for (size_t i = worker; i < todo->count; i += workers) {
        if (!worker)
            gw_progress_show(&progress, i);
        convert(&todo->at[i], scratch, with_links);
    }
    gw_progress_end(&progress);
}

static void convert_all(const gw_rank_journals *todo, const char *scratch, bool with_links)
{
    size_t workers = GW_MIN(gw_core_count(), todo->count);
    GW_VEC(pid_t) children = {0};
    pid_t parent = getpid();
    signal(SIGCHLD, SIG_DFL);
    for (size_t worker = 1; worker < workers; worker++) {
        pid_t child = fork();
        if (child > 0) {
            GW_PUSH(children, child);
            continue;
        }
        if (!child && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
            _exit(GW_EXIT_FAILURE);
        convert_share(todo, scratch, with_links, worker, workers);
        if (!child)
            _exit(0);
    }
    convert_share(todo, scratch, with_links, 0, GW_MAX(workers, 1));
    GW_EACH (child, children) {
        int status;
        if (waitpid(*child, &status, 0) < 0 || status)
            gw_die("a journal could not be converted");
    }
    free(children.at);
}

void gw_inputs_convert(struct gw_inputs *inputs, const char *folder)
{
    gw_rank_journals todo = {0};
    GW_EACH (source, *inputs->sources) {
        struct gw_input *input = &inputs->at[source - inputs->sources->at];
        if (input->folder && inputs->several_clocks && !input->part.head.has_links)
            unload(input);
        if (!input->folder)
            GW_PUSH(todo, *source);
    }
    convert_all(&todo, folder, inputs->several_clocks);
    free(todo.at);
}

static void note_unreadable(struct gw_job *job, const struct gw_rank_journal *source)
{
    struct gw_journal journal;
    struct gw_error error = {0};
    bool opened = gw_journal_open(&journal, JOURNAL_OF(source), &error);
    GW_JOB_NOTE(job, source->rank, JOURNAL_UNREADABLE,
                .cause = opened ? "it has only just begun" : error.text);
    gw_journal_close(&journal);
}

bool gw_inputs_hand_over(struct gw_inputs *inputs, const char *folder, struct gw_job *job)
{
    const gw_rank_journals *sources = inputs->sources;
    bool sound = true;
    GW_EACH (source, *sources) {
        struct gw_input *input = &inputs->at[source - sources->at];
        if (input->folder || load(input, PART_IN(folder, source))) {
            sound &= input->part.head.sound;
            GW_PUSH(job->inputs, *input);
        } else {
            note_unreadable(job, source);
            sound = false;
        }
    }
    if (!job->inputs.count)
        gw_die("no journal can be read: %s is cut off or damaged at its very start",
               JOURNAL_OF(sources->at));
    free(inputs->at);
    return sound;
}
