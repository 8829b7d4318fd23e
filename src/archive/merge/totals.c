/* totals.c - the profile, and the sparse matrix of point-to-point messages */
#include "archive/merge/job.h"

static int compare_pairs(const void *first, const void *second)
{
    const struct gw_pair_traffic *a = first, *b = second;
    return GW_COMPARE(gw_pair(a->sender, a->receiver), gw_pair(b->sender, b->receiver));
}

static bool is_mpi(const struct gw_input *input, const struct gw_part_traffic *row)
{
    return input->part.comms.at[row->comm].kind <= GW_COMM_SELF;
}

struct gw_pair_traffic gw_job_all_traffic(const struct gw_job *job)
{
    struct gw_pair_traffic all = {-1, -1, 0, 0};
    GW_EACH (input, job->inputs)
        GW_EACH (row, input->part.traffic) {
            all.count += is_mpi(input, row) ? row->count : 0;
            all.bytes += is_mpi(input, row) ? row->bytes : 0;
        }
    return all;
}

gw_pair_list gw_job_traffic(const struct gw_job *job)
{
    gw_pair_list pairs = {0};
    GW_EACH (input, job->inputs)
        GW_EACH (row, input->part.traffic) {
            const struct gw_process *sender =
                gw_job_process(job, input, input->part.comms.at[row->comm].process);
            uint32_t receiver = gw_job_peer(job, sender, input->map.comms[row->comm], row->peer);
            if (receiver != GW_NONE && is_mpi(input, row))
                GW_PUSH(pairs, {sender->rank, receiver, row->count, row->bytes});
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

gw_profile gw_job_profile(const struct gw_job *job, bool by_rank)
{
    gw_profile profile = {0};
    struct gw_map rows = {0};
    GW_EACH (input, job->inputs)
        GW_EACH (own, input->part.profile) {
            int32_t rank = by_rank ? gw_job_process(job, input, own->process)->rank : -1;
            uint32_t region = input->map.regions[own->region];
            uint32_t index =
                GW_FIND_OR_PUSH(&rows, gw_pair(rank, region), profile, {rank, region, 0, 0, 0});
            struct gw_profile_row *row = &profile.at[index];
            row->calls += own->calls;
            row->total_ns += own->total_ns;
            row->self_ns += own->self_ns;
        }
    gw_map_free(&rows);
    return profile;
}
