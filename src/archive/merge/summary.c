/* summary.c - the few lines that tell a user what the job did, and what the trace lacks */
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>

#include "archive/merge/job.h"
#include "util/figure.h"
#include "util/file.h"
#include "util/text.h"

enum {
    TOP_REGIONS = 5,
    NAME_WIDTH = 60,
    COMMAND_WIDTH = 300,
    NOTE_WIDTH = 1000,
    MAX_PLACES = 8,
    MAX_NOTES = 30
};

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Users' text on one line, cut between characters. */
static void print_text(FILE *out, const char *text, size_t width)
{
    char *line = gw_text_valid(text, true);
    size_t length = strlen(line) > width ? width - 3 : strlen(line);
    while ((line[length] & 0xc0) == 0x80)
        length--;
    fprintf(out, "%.*s%s", (int)length, line, line[length] ? "..." : "");
    free(line);
}

static void print_ranks(FILE *out, int32_t *ranks, size_t count)
{
    char *text = gw_text_ranks(ranks, count);
    fputs(text, out);
    free(text);
}

static void print_headline(FILE *out, const struct gw_job *job)
{
    size_t total = job->ranks.count + job->missing.count;
    bool lacking = job->lost || (job->missing.count && !job->chosen_ranks);
    fprintf(out, "gpuwrap: %zu of %s on %zu node%s, %s, ", job->ranks.count,
            job->size_unknown ? "an unknown number of ranks"
                              : GW_PATH("%zu rank%s", total, plural(total)),
            job->nodes.count, plural(job->nodes.count), GW_TIME(job->end - job->begin));
    fputs(lacking ? "INCOMPLETE" : job->size_unknown ? "no loss seen" : "nothing lost", out);
    if (job->clock_method == GW_SYNC_SHARED)
        fputs(", one clock\n", out);
    else if (job->clock_error < 0)
        fputs(", clock error unknown\n", out);
    else
        fprintf(out, ", clocks within %s\n", GW_TIME(job->clock_error));
}

static void print_command(FILE *out, const struct gw_job *job)
{
    char *command = gw_job_command(job->processes.at);
    fputs("  ", out);
    print_text(out, command, COMMAND_WIDTH);
    fputc('\n', out);
    free(command);
}

static int compare_self_times(const void *first, const void *second)
{
    const struct gw_profile_row *a = first, *b = second;
    return a->self_ns != b->self_ns ? GW_COMPARE(b->self_ns, a->self_ns)
                                    : GW_COMPARE(a->region, b->region);
}

/* The costs per record and per GPU operation are those that `make bench-share` and `make bench-hip`
 * show. */
static void print_own_share(FILE *out, const struct gw_job *job, uint64_t operations)
{
    static const double reads_per_record = 1.25;
    enum { HIP_OPERATION_NS = 600, CUDA_OPERATION_NS = 1500 };
    double own =
        (double)operations * (job->gpu_api == GW_API_CUDA ? CUDA_OPERATION_NS : HIP_OPERATION_NS);
    double all = 1;
    GW_EACH (input, job->inputs) {
        const struct gw_part_head *head = &input->part.head;
        own += (double)head->records * reads_per_record * head->identity.read_ns + head->stalled_ns;
        all += head->end - head->begin;
    }
    double percent = GW_MIN(100 * own / all, 100);
    if (percent < 0.1)
        fputs("  gpuwrap's own share: under 0.1% of the run", out);
    else
        fprintf(out, "  gpuwrap's own share: about %.*f%% of the run", percent < 10, percent);
    fputs(job->identity->intrusive ? ", besides what counters and samples took\n" : "\n", out);
}

static void print_work(FILE *out, const struct gw_job *job)
{
    uint64_t calls = 0, markers = 0, kernels = 0, copies = 0, copied = 0;
    gw_profile profile = gw_job_profile(job, false);
    struct gw_pair_traffic sent = gw_job_all_traffic(job);
    GW_EACH (row, profile) {
        const struct gw_region_def *region = gw_interned(&job->regions, row->region);
        *(gw_class_kind(region->cls) == GW_REGION_KERNEL ? &kernels
          : gw_class_has(region->cls, GW_MARKER)         ? &markers
                                                         : &calls) += row->calls;
    }
    GW_EACH (input, job->inputs) {
        copies += input->part.head.copies;
        copied += input->part.head.copied_bytes;
    }
    if (profile.count || copies) {
        fprintf(out, "  %s call%s", GW_COUNT(calls), plural(calls));
        if (markers)
            fprintf(out, ", %s marker%s", GW_COUNT(markers), plural(markers));
        if (sent.count)
            fprintf(out, ", %s message%s (%s)", GW_COUNT(sent.count), plural(sent.count),
                    GW_SIZE(sent.bytes));
        if (kernels)
            fprintf(out, ", %s kernel%s", GW_COUNT(kernels), plural(kernels));
        if (copies)
            fprintf(out, ", %s cop%s (%s)", GW_COUNT(copies), copies == 1 ? "y" : "ies",
                    GW_SIZE(copied));
        fprintf(out, "\n  %13s %13s\n", "time per rank", "calls");
    }
    GW_SORT(profile, compare_self_times);
    for (size_t i = 0; i < GW_MIN(profile.count, TOP_REGIONS); i++) {
        const struct gw_region_def *region = gw_interned(&job->regions, profile.at[i].region);
        fprintf(out, "  %13s %13s  ", GW_TIME(profile.at[i].self_ns / GW_MAX(job->ranks.count, 1)),
                GW_COUNT(profile.at[i].calls));
        print_text(out, gw_job_text(job, region->name), NAME_WIDTH);
        fputc('\n', out);
    }
    if (profile.count || copies)
        print_own_share(out, job, kernels + copies);
    free(profile.at);
}

/* Ranks that have something in common. */
struct party {
    GW_VEC(int32_t) ranks;
    int64_t longest;
    uint32_t peer; /* GW_NONE unless all waited for the same one */
};

struct parties {
    struct gw_intern keys;
    GW_VEC(struct party) all;
};

static struct party *join(struct parties *parties, uint64_t key, int32_t rank, uint32_t peer)
{
    uint32_t id = gw_intern(&parties->keys, &key, sizeof key);
    if (id == parties->all.count)
        GW_PUSH(parties->all, {.peer = peer});
    struct party *party = &parties->all.at[id];
    GW_PUSH(party->ranks, rank);
    party->peer = party->peer == peer ? peer : GW_NONE;
    return party;
}

static uint64_t key_of(const struct parties *parties, const struct party *party)
{
    return *(const uint64_t *)gw_interned(&parties->keys, party - parties->all.at);
}

static void free_parties(struct parties *parties)
{
    GW_EACH (party, parties->all)
        free(party->ranks.at);
    free(parties->all.at);
    gw_intern_free(&parties->keys);
}

static void print_endings(FILE *out, const struct gw_job *job)
{
    struct parties endings = {0};
    GW_EACH (input, job->inputs)
        if (input->part.head.status > 0)
            join(&endings, input->part.head.status & ~WCOREFLAG,
                 gw_job_process(job, input, 0)->rank, GW_NONE);
    GW_EACH (party, endings.all) {
        int status = key_of(&endings, party);
        fputs("  ", out);
        print_ranks(out, party->ranks.at, party->ranks.count);
        if (WIFSIGNALED(status))
            fprintf(out, " ended by signal %d (%s)\n", WTERMSIG(status),
                    strsignal(WTERMSIG(status)));
        else
            fprintf(out, " exited with status %d\n", WEXITSTATUS(status));
    }
    free_parties(&endings);
}

static void print_place(FILE *out, const struct gw_job *job, uint64_t key,
                        const struct party *party)
{
    const struct gw_region_def *region = gw_interned(&job->regions, key >> 32);
    fputs(" in ", out);
    print_text(out, gw_job_text(job, region->name), NAME_WIDTH);
    if (party->peer != GW_NONE)
        fprintf(out, " %s %u", gw_class_has(region->cls, GW_SENDS) ? "to" : "from", party->peer);
    if ((uint32_t)key != GW_NONE) {
        const struct gw_context_def *context = gw_interned(&job->contexts, (uint32_t)key);
        const struct gw_region_def *caller = gw_interned(&job->regions, context->region);
        fputs(" at ", out);
        print_text(out,
                   context->line ? basename(gw_job_text(job, context->file))
                                 : gw_job_text(job, caller->name),
                   NAME_WIDTH);
        if (context->line)
            fprintf(out, ":%u", context->line);
    }
    fprintf(out, " for %s\n", GW_TIME(party->longest));
}

/* Where each rank of a job that was cut off had got to. */
static void print_whereabouts(FILE *out, const struct gw_job *job)
{
    static const uint64_t outside = UINT64_MAX;
    struct parties places = {0};
    GW_EACH (input, job->inputs) {
        GW_EACH (call, input->part.open_calls) {
            const struct gw_process *process = gw_job_process(job, input, call->process);
            uint32_t context =
                call->context == GW_NONE ? GW_NONE : input->map.contexts[call->context];
            uint32_t peer =
                call->comm == GW_NONE
                    ? GW_NONE
                    : gw_job_peer(job, process, input->map.comms[call->comm], call->peer);
            struct party *party = join(&places, gw_pair(input->map.regions[call->region], context),
                                       process->rank, peer);
            party->longest = GW_MAX(party->longest, process->is->end - call->since);
        }
        if (!input->part.open_calls.count)
            join(&places, outside, gw_job_process(job, input, 0)->rank, GW_NONE);
    }
    bool any_call =
        places.all.count > 1 || (places.all.count && key_of(&places, places.all.at) != outside);
    for (size_t i = 0; any_call && i < GW_MIN(places.all.count, MAX_PLACES); i++) {
        struct party *party = &places.all.at[i];
        fputs("  at the end: ", out);
        print_ranks(out, party->ranks.at, party->ranks.count);
        if (key_of(&places, party) == outside)
            fputs(" in no recorded call\n", out);
        else
            print_place(out, job, key_of(&places, party), party);
    }
    if (places.all.count > MAX_PLACES)
        fprintf(out, "  at the end: others in %zu more places\n", places.all.count - MAX_PLACES);
    free_parties(&places);
}

/* Once MPI_Init has returned on any rank, all have started. */
static bool failed_early(const struct gw_job *job)
{
    bool failed = false;
    GW_EACH (input, job->inputs)
        failed |= input->part.head.status > 0;
    return failed && !job->worlds.count;
}

static void print_notes(FILE *out, const struct gw_job *job)
{
    if (job->missing.count) {
        fputs("  ", out);
        print_ranks(out, job->missing.at, job->missing.count);
        fputs(job->chosen_ranks ? " left out by --ranks\n"
              : failed_early(job)
                  ? " had not started when the job failed, or ran without gpuwrap\n"
                  : " not recorded here: put gpuwrap before every program, with one -d that all "
                    "nodes "
                    "share, or run 'gpuwrap merge' on all of this job's directories\n",
              out);
    }
    for (size_t i = 0; i < GW_MIN(job->notes.count, MAX_NOTES); i++) {
        const struct gw_job_note *note = &job->notes.at[i];
        fputs("  ", out);
        if (note->ranks.count) {
            print_ranks(out, note->ranks.at, note->ranks.count);
            if (note->since != GW_NO_TIME)
                fprintf(out, ", from %s on", GW_TIME(note->since));
            fputs(": ", out);
        }
        char *sentence = gw_note_sentence(&note->is);
        print_text(out, sentence, NOTE_WIDTH);
        free(sentence);
        if (note->is.count)
            fprintf(out, " (%s)", GW_COUNT(note->is.count));
        fputc('\n', out);
    }
    if (job->notes.count > MAX_NOTES)
        fprintf(out, "  and %zu more notes\n", job->notes.count - MAX_NOTES);
}

char *gw_job_summary(const struct gw_job *job)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        gw_die("out of memory");
    print_headline(out, job);
    print_command(out, job);
    print_work(out, job);
    print_endings(out, job);
    if (job->cut_off)
        print_whereabouts(out, job);
    print_notes(out, job);
    if (fclose(out))
        gw_die("out of memory");
    return text;
}
