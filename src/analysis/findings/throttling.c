/* throttling.c - a GPU whose clock is slower than the others', or than it was */
#include "analysis/findings/findings.h"

#define THROTTLED 0.9 /* of the usual clock rate */

double gw_kernel_hz(const struct gw_study *study, uint32_t rank)
{
    return gw_share(study->verdicts[rank].cycles, study->verdicts[rank].clocked_ns);
}

/* Negated, so that the median of an even number is the faster one. */
static gw_values sorted_rates(const struct gw_study *study)
{
    gw_values rates = {0};
    for (uint32_t rank = 0; rank < study->rank_count; rank++)
        if (gw_kernel_hz(study, rank))
            GW_PUSH(rates, -(int64_t)gw_kernel_hz(study, rank));
    gw_values_sort(&rates);
    return rates;
}

double gw_usual_kernel_hz(const struct gw_study *study, uint32_t rank)
{
    gw_values rates = sorted_rates(study);
    double usual =
        rates.count > 1 ? -gw_median_without(&rates, -(int64_t)gw_kernel_hz(study, rank)) : 0;
    free(rates.at);
    return usual;
}

void gw_find_throttled_gpus(struct gw_inquiry *inquiry)
{
    struct gw_draft *d = inquiry->draft;
    const struct gw_study *study = inquiry->study;
    gw_values rates = sorted_rates(study), times = {0};
    for (uint32_t rank = 0; rank < study->rank_count; rank++)
        if (gw_kernel_hz(study, rank))
            GW_PUSH(times, study->tallies[rank].states[GW_STATE_KERNELS]);
    gw_values_sort(&times);
    struct gw_finding worst = {0};
    size_t count = 0;
    for (uint32_t rank = 0; rank < study->rank_count; rank++) {
        const struct gw_verdict *verdict = &study->verdicts[rank];
        double hz = gw_kernel_hz(study, rank), usual = -gw_median_without(&rates, -(int64_t)hz);
        int64_t busy = study->tallies[rank].states[GW_STATE_KERNELS];
        int64_t median = gw_median_without(&times, busy), cost = 0;
        bool among_peers = hz < THROTTLED * usual;
        /* Kernels that memory holds back lose less. A GPU that often idles slows down by itself. */
        if (hz && among_peers)
            cost = GW_MIN(busy * (1 - hz / usual), busy - median);
        else if (hz && hz < THROTTLED * verdict->fastest_hz && 2 * busy > d->wall)
            cost = busy * (1 - hz / verdict->fastest_hz);
        if (!gw_stands_out(inquiry, cost, 0))
            continue;
        count++;
        inquiry->explained[rank] += among_peers ? cost : 0;
        if (cost > worst.ns)
            worst = (struct gw_finding){
                rank,
                cost,
                gw_say(d, "%s has a throttled GPU", gw_say_rank(d, rank)),
                gw_say_rank(d, rank),
                among_peers
                    ? gw_say(
                          d,
                          "It ran at %.2f GHz (median %.2f), and its kernels take %s (median %s).",
                          hz / 1e9, usual / 1e9, GW_TIME(busy), GW_TIME(median))
                    : gw_say(d, "Its kernels take %s, at %.2f GHz on average; it reached %.2f.",
                             GW_TIME(busy), hz / 1e9, verdict->fastest_hz / 1e9),
                verdict->slowest};
    }
    gw_add_worst(inquiry, &worst, count);
    free(rates.at);
    free(times.at);
}
