/* samples.c - the flat profile of the sampled call stacks */
#include "archive/merge/job.h"
#include "util/file.h"
#include "util/text.h"

enum { NAMED_FUNCTIONS = 5 };

static int compare_rows(const void *first, const void *second)
{
    const struct gw_sampled_row *a = first, *b = second;
    return a->rank != b->rank   ? GW_COMPARE(a->rank, b->rank)
           : a->self != b->self ? GW_COMPARE(b->self, a->self)
                                : GW_COMPARE(a->region, b->region);
}

gw_sampled_profile gw_job_sampled_profile(const struct gw_job *job, bool by_rank)
{
    gw_sampled_profile profile = {0};
    struct gw_map rows = {0};
    GW_EACH (input, job->inputs)
        GW_EACH (stack, input->part.stacks) {
            int32_t rank = by_rank ? gw_job_process(job, input, stack->process)->rank : -1;
            uint32_t leaf = input->map.contexts[stack->context];
            for (uint32_t id = leaf; id != GW_NONE;) {
                const struct gw_context_def *context = gw_interned(&job->contexts, id);
                uint32_t index = GW_FIND_OR_PUSH(&rows, gw_pair(rank, context->region), profile,
                                                 {.rank = rank, .region = context->region});
                struct gw_sampled_row *row = &profile.at[index];
                row->interval_ns = input->part.head.stack_interval;
                row->self += id == leaf ? stack->samples : 0;
                /* A function that recurses counts once for each sample. */
                row->total += row->last_stack != stack ? stack->samples : 0;
                row->last_stack = stack;
                id = context->caller;
            }
        }
    gw_map_free(&rows);
    GW_SORT(profile, compare_rows);
    return profile;
}

void gw_job_remark_on_samples(struct gw_job *job)
{
    gw_sampled_profile profile = gw_job_sampled_profile(job, false);
    uint64_t samples = 0;
    GW_EACH (row, profile)
        samples += row->self;
    char *text = NULL;
    for (size_t i = 0; i < GW_MIN(profile.count, NAMED_FUNCTIONS); i++) {
        const struct gw_region_def *region = gw_interned(&job->regions, profile.at[i].region);
        double percent = 100.0 * profile.at[i].self / samples;
        if (i && percent < 1)
            break;
        gw_text_append(&text, GW_PATH("%s %.1f%% %.40s", i ? "," : "", percent,
                                      gw_job_text(job, region->name)));
    }
    if (samples)
        GW_JOB_NOTE(job, -1, SAMPLED_FUNCTIONS, .subject = text);
    free(text);
    free(profile.at);
}
