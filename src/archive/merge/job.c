/* job.c - the merge's stages in their order */
#include "archive/merge/job.h"

#include "archive/merge/names.h"
#include "archive/merge/totals.h"
#include "util/file.h"

/* One OTF2 record, of at most 16 MiB, lists all regions of a function group. */
enum { MOST_NAMES = 4 * GW_MOST_NAMES, NAMED_FUNCTIONS = 5, LEAST_SAMPLES = 50 };

struct gw_job *gw_job_create(const char *scratch, struct gw_error *error)
{
    struct gw_job *job = gw_zalloc(1, sizeof *job);
    job->scratch = scratch;
    job->names = gw_zalloc(1, sizeof *job->names);
    gw_name(job->names, "");
    job->regions = gw_regions_create(job->names, &job->notes, MOST_NAMES);
    job->inputs.shelf = gw_shelf_create(scratch, error);
    return job;
}

void gw_job_add(struct gw_job *job, struct gw_part *part, const char *folder)
{
    gw_inputs_add(&job->inputs, part, folder, job->names, job->regions);
}

static void take_notes(struct gw_job *job, const struct gw_input *input)
{
    const struct gw_part *part = &input->part;
    const struct gw_process *processes = gw_process_of(&job->ranks, input, 0);
    int32_t rank = gw_input_has_one_rank(input) ? processes->rank : -1;
    GW_EACH (note, part->notes)
        gw_notes_add(&job->notes,
                     note->process - 1 < part->processes.count ? processes[note->process - 1].rank
                                                               : rank,
                     note->since == GW_NO_TIME ? GW_NO_TIME
                                               : gw_clocks_time(&job->clocks, input, note->since),
                     (struct gw_note){note->code, gw_part_text(part, note->subject),
                                      gw_part_text(part, note->cause), note->number, note->count});
}

static void note_sampled_functions(struct gw_job *job, struct gw_error *error)
{
    enum { LONGEST_NAME = 48 };
    gw_sampled_profile rows =
        gw_total_samples(&job->inputs, &job->ranks, job->regions, NULL, error);
    uint64_t samples = 0, ns = 1;
    GW_EACH (row, rows) {
        samples += row->self.samples;
        ns += row->self.cpu_ns;
    }
    char *text = NULL;
    for (size_t i = 0; samples >= LEAST_SAMPLES && i < GW_MIN(rows.count, NAMED_FUNCTIONS); i++) {
        const char *name = gw_job_text(job, gw_region_at(job->regions, rows.at[i].region)->name);
        double percent = 100.0 * rows.at[i].self.cpu_ns / ns;
        /* A long name loses its parameters first. */
        size_t length = strlen(name) <= LONGEST_NAME
                            ? strlen(name)
                            : GW_MIN(strcspn(name + 1, "(") + 2, LONGEST_NAME);
        if (!i || percent >= 1)
            gw_text_append(&text, GW_PATH("%s %.1f%% %.*s%s", i ? "," : "", percent, (int)length,
                                          name, name[length] ? "..." : ""));
    }
    if (text)
        GW_NOTES_ADD(&job->notes, -1, SAMPLED_FUNCTIONS, .subject = text);
    GW_FREE_ALL(text, rows.at);
}

/* Only a whole trace proves that. */
static void note_unreceived(struct gw_job *job)
{
    bool whole = job->outcome.complete && !job->ranks.missing.count;
    int64_t count = 0;
    GW_EACH (input, job->inputs.all) {
        whole &= !input->part.head.paused;
        count += input->part.head.unreceived;
    }
    if (whole && count > 0)
        GW_NOTES_ADD(&job->notes, -1, MESSAGES_UNRECEIVED, .count = count);
}

bool gw_job_build(struct gw_job *job, size_t held_ends, struct gw_error *error)
{
    const struct gw_inputs *inputs = &job->inputs;
    gw_regions_resolve(job->regions);
    job->ranks = gw_ranks_place(inputs, job->names, &job->notes);
    job->comms = gw_comms_unify(inputs, &job->ranks, job->names);
    struct gw_path file;
    struct gw_sorter_room room = {held_ends,
                                  gw_path_format(&file, "%s/" GW_SHELF_FILE, job->scratch), error};
    job->clocks = gw_clocks_align(inputs, &job->ranks, &job->comms, room, &job->notes);
    job->machine = gw_machine_describe(inputs, &job->ranks, job->names);
    GW_EACH (input, inputs->all)
        take_notes(job, input);
    note_sampled_functions(job, error);
    job->outcome = gw_outcome_judge(inputs, &job->ranks, &job->notes);
    note_unreceived(job);
    return !gw_failed(error);
}

void gw_job_destroy(struct gw_job *job)
{
    gw_machine_free(&job->machine);
    gw_clocks_free(&job->clocks);
    gw_comms_free(&job->comms);
    gw_ranks_free(&job->ranks);
    gw_inputs_free(&job->inputs);
    gw_regions_destroy(job->regions);
    gw_notes_free(&job->notes);
    gw_intern_free(job->names);
    GW_FREE_ALL(job->names, job);
}
