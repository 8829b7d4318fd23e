/* inputs.c - finding a launch's journals, and loading or making their parts */
#include "archive/merge/inputs.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "archive/convert.h"
#include "archive/folder.h"
#include "journal/reader.h"

#define JOURNAL_OF(source) GW_RANK_PATH((source)->directory, (source)->rank, GW_JOURNAL_SUFFIX)

static int compare_sources(const void *a, const void *b)
{
    return GW_COMPARE(((const struct gw_source *)a)->rank, ((const struct gw_source *)b)->rank);
}

gw_sources gw_sources_list(char **directories)
{
    gw_sources sources = {0};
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

struct gw_identity gw_sources_identity(const gw_sources *sources, bool *several_clocks)
{
    struct gw_identity first = {0};
    const char *obstacle = NULL;
    *several_clocks = false;
    GW_EACH (source, *sources) {
        struct gw_identity identity;
        if ((obstacle = gw_journal_identity(JOURNAL_OF(source), &identity)))
            continue;
        if (!*first.name)
            first = identity;
        if (identity.launch_key != first.launch_key)
            gw_die("%s is of another launch than the journals before it", JOURNAL_OF(source));
        *several_clocks |= identity.clock_domain != first.clock_domain;
    }
    if (!*first.name)
        gw_die("can't read %s: %s", JOURNAL_OF(&GW_LAST(*sources)), obstacle);
    return first;
}

static bool load_current(struct gw_input *input, const struct gw_source *source, bool with_links)
{
    struct stat journal;
    input->folder = gw_format("%s", GW_RANK_PATH(source->directory, source->rank, GW_PART_SUFFIX));
    if (gw_part_load(&input->part, input->folder) && !stat(JOURNAL_OF(source), &journal) &&
        (uint64_t)journal.st_size == input->part.head.journal_bytes &&
        input->part.head.has_links >= with_links)
        return true;
    gw_part_free(&input->part);
    free(input->folder);
    input->folder = NULL;
    return false;
}

static void convert_share(const gw_sources *todo, const char *scratch, bool with_links,
                          size_t worker, size_t workers)
{
    for (size_t i = worker; i < todo->count; i += workers)
        gw_convert(JOURNAL_OF(&todo->at[i]),
                   GW_PATH("%s/%d" GW_PART_SUFFIX, scratch, todo->at[i].rank), with_links);
}

static void convert_all(const gw_sources *todo, const char *scratch, bool with_links)
{
    cpu_set_t cores;
    size_t workers = sched_getaffinity(0, sizeof cores, &cores)
                         ? 1
                         : GW_MIN((size_t)CPU_COUNT(&cores), todo->count);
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

static void note_unreadable(struct gw_job *job, const struct gw_source *source)
{
    struct gw_journal journal;
    const char *obstacle = gw_journal_open(&journal, JOURNAL_OF(source));
    gw_job_note(
        job, source->rank,
        (struct gw_note){gw_job_name(job, GW_PATH("the journal can't be read: %s",
                                                  obstacle ? obstacle : "it has only just begun")),
                         true, .since = GW_NO_TIME});
    gw_journal_close(&journal);
}

bool gw_sources_load(const gw_sources *sources, const char *scratch, bool with_links,
                     struct gw_job *job)
{
    struct gw_input *inputs = gw_zalloc(sources->count, sizeof *inputs);
    gw_sources todo = {0};
    GW_EACH (source, *sources)
        if (!load_current(&inputs[source - sources->at], source, with_links))
            GW_PUSH(todo, *source);
    convert_all(&todo, scratch, with_links);

    bool sound = true;
    GW_EACH (source, *sources) {
        struct gw_input *input = &inputs[source - sources->at];
        if (!input->folder) {
            input->folder = gw_format("%s/%d" GW_PART_SUFFIX, scratch, source->rank);
            if (!gw_part_load(&input->part, input->folder)) {
                note_unreadable(job, source);
                gw_part_free(&input->part);
                free(input->folder);
                sound = false;
                continue;
            }
        }
        sound &= input->part.head.sound;
        GW_PUSH(job->inputs, *input);
    }
    if (!job->inputs.count)
        gw_die("no journal can be read: %s is cut off or damaged at its very start",
               JOURNAL_OF(sources->at));
    free(todo.at);
    free(inputs);
    return sound;
}
