/* totals.c - the parts' totals, added up */
#include "archive/merge/totals.h"

/* Each recorded process of the rank, or of the job. */
#define EACH_PROCESS(i)                                                                            \
    for (uint32_t i = rank ? rank->first : 0; i < inputs->total.processes;                         \
         i = rank ? ranks->processes.at[i].next : i + 1)

gw_profile gw_total_profile(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                            const struct gw_rank *rank, struct gw_error *error)
{
    gw_profile profile = {0};
    struct gw_map by_region = {0};
    EACH_PROCESS(i)
    {
        struct gw_part_profile *rows = gw_shelf_get(inputs->shelf, inputs->profiles.at[i], error);
        for (const struct gw_part_profile *row = rows; row < rows + inputs->profiles.at[i].count;
             row++) {
            uint32_t sum =
                GW_FIND_OR_PUSH(&by_region, row->region, profile, {.region = row->region});
            gw_totals_add(&profile.at[sum].is,
                          (struct gw_totals){row->calls, row->total_ns, row->self_ns});
        }
        free(rows);
    }
    gw_map_free(&by_region);
    return profile;
}

static int compare_samples(const void *first, const void *second)
{
    const struct gw_sampled_row *a = first, *b = second;
    return a->self.cpu_ns != b->self.cpu_ns ? GW_COMPARE(b->self.cpu_ns, a->self.cpu_ns)
                                            : GW_COMPARE(a->region, b->region);
}

static void add_stack(struct gw_sampled_sums *sums, const struct gw_part_stack *stack)
{
    sums->samples += stack->samples;
    sums->cpu_ns += stack->cpu_ns;
    sums->wall_ns += stack->wall_ns;
}

gw_sampled_profile gw_total_samples(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                                    const struct gw_regions *regions, const struct gw_rank *rank,
                                    struct gw_error *error)
{
    gw_sampled_profile profile = {0};
    struct gw_map by_region = {0};
    EACH_PROCESS(i)
    {
        struct gw_part_stack *stacks = gw_shelf_get(inputs->shelf, inputs->stacks.at[i], error);
        for (uint32_t n = 0; n < inputs->stacks.at[i].count; n++) {
            const struct gw_context_def *leaf =
                gw_context_at(regions, gw_context_of_site(regions, stacks[n].context));
            for (const struct gw_context_def *frame = leaf; frame;
                 frame = gw_context_at(regions, frame->caller)) {
                uint32_t sum =
                    GW_FIND_OR_PUSH(&by_region, frame->region, profile, {.region = frame->region});
                struct gw_sampled_row *row = &profile.at[sum];
                if (frame == leaf)
                    add_stack(&row->self, &stacks[n]);
                /* A function that recurses counts once for each sample. */
                if (row->last_stack != gw_pair(i, n + 1))
                    add_stack(&row->total, &stacks[n]);
                row->last_stack = gw_pair(i, n + 1);
            }
        }
        free(stacks);
    }
    gw_map_free(&by_region);
    GW_SORT(profile, compare_samples);
    return profile;
}

static int compare_threads(const void *first, const void *second)
{
    const struct gw_thread_totals *a = &((const struct gw_part_thread *)first)->is;
    const struct gw_thread_totals *b = &((const struct gw_part_thread *)second)->is;
    return a->begin_ns != b->begin_ns ? GW_COMPARE(a->begin_ns, b->begin_ns)
                                      : GW_COMPARE(a->tid, b->tid);
}

gw_rank_threads gw_total_threads(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                                 const struct gw_clocks *clocks, const struct gw_rank *rank,
                                 struct gw_error *error)
{
    gw_rank_threads threads = {0};
    EACH_PROCESS(i)
    {
        const struct gw_input *input = ranks->processes.at[i].input;
        struct gw_part_thread *rows = gw_shelf_get(inputs->shelf, inputs->threads.at[i], error);
        for (struct gw_part_thread *row = rows; row < rows + inputs->threads.at[i].count; row++) {
            row->location += row->location == GW_NONE ? 0 : input->first.locations;
            row->is.begin_ns = gw_clocks_time(clocks, input, row->is.begin_ns);
            row->is.end_ns = gw_clocks_time(clocks, input, row->is.end_ns);
            GW_PUSH(threads, *row);
        }
        free(rows);
    }
    GW_SORT(threads, compare_threads);
    return threads;
}

static int compare_pairs(const void *first, const void *second)
{
    const struct gw_pair_traffic *a = first, *b = second;
    return GW_COMPARE(gw_pair(a->sender, a->receiver), gw_pair(b->sender, b->receiver));
}

gw_traffic gw_total_traffic(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                            const struct gw_comms *comms)
{
    gw_traffic pairs = {0};
    GW_EACH (input, inputs->all)
        GW_EACH (row, input->part.traffic) {
            const struct gw_part_comm *comm = &input->part.comms.at[row->comm];
            const struct gw_process *sender = gw_process_of(ranks, input, comm->process);
            if (gw_comm_is_mpi(comm->kind))
                GW_PUSH(pairs, {sender->rank,
                                gw_comms_peer(comms, sender, gw_comm_id(comms, input, row->comm),
                                              row->peer),
                                row->count, row->bytes});
        }
    GW_SORT(pairs, compare_pairs);
    size_t kept = 0;
    GW_EACH (pair, pairs) {
        if (kept && !compare_pairs(&pairs.at[kept - 1], pair)) {
            pairs.at[kept - 1].count += pair->count;
            pairs.at[kept - 1].bytes += pair->bytes;
        } else {
            pairs.at[kept++] = *pair;
        }
    }
    pairs.count = kept;
    return pairs;
}
