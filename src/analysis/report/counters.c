/* counters.c - one figure for each counter, and for each name of threads */
#include "analysis/report/draft.h"

static void write_counters(struct gw_draft *d, json_t *report)
{
    struct sum {
        double value, series;
    } *sums = gw_zalloc(d->trace->members.count, sizeof *sums);
    GW_EACH_CHOSEN(rank, d)
    GW_EACH (series, d->study->tallies[rank].series)
        if (series->count) {
            bool grows = gw_member_accumulates(&d->trace->members.at[series->member]);
            sums[series->member].value +=
                grows ? series->last - series->before : series->sum / series->count;
            sums[series->member].series++;
        }
    json_t *rows = json_array();
    GW_EACH (member, d->trace->members) {
        const struct sum *sum = &sums[member - d->trace->members.at];
        if (sum->series)
            gw_add_row(rows, "{ss ss ss sf}", "name", member->name, "unit", member->unit, "kind",
                       gw_member_accumulates(member) ? "total" : "mean", "value",
                       sum->value / sum->series);
    }
    json_object_set_new(report, "counters", rows);
    free(sums);
}

/* The kernel counts these over a thread's whole life, so a window only leaves threads out. */
static void write_threads(struct gw_draft *d, json_t *report)
{
    struct sum {
        const struct gw_trace_thread *busiest;
        double count, user, system, ready, faults;
    };
    GW_VEC(struct sum) sums = {0};
    struct gw_intern names = {0};
    double each = gw_share(1, d->study->chosen_count);
    GW_EACH (thread, d->trace->threads) {
        uint32_t rank = gw_trace_rank_index(d->trace, thread->rank);
        if (thread->is_ours || rank == GW_NONE || !d->study->chosen[rank] ||
            !gw_touches(&d->study->window, thread->begin_ns, thread->end_ns))
            continue;
        uint32_t index = gw_intern_text(&names, thread->name);
        GW_REACH(sums, index);
        struct sum *sum = &sums.at[index];
        sum->busiest =
            !sum->busiest || thread->user_ns > sum->busiest->user_ns ? thread : sum->busiest;
        sum->count += each;
        sum->user += each * thread->user_ns;
        sum->system += each * thread->system_ns;
        sum->ready += each * thread->ready_ns;
        sum->faults += each * thread->minor_faults + each * thread->major_faults;
    }
    json_t *rows = json_array();
    GW_EACH (sum, sums)
        gw_add_row(rows, "{ss sf sf sf sf sf sf ss}", "name", sum->busiest->name, "count",
                   sum->count, "cpu", gw_seconds(sum->user + sum->system), "user",
                   gw_seconds(sum->user), "system", gw_seconds(sum->system), "waiting_for_core",
                   gw_seconds(sum->ready), "page_faults", sum->faults, "affinity",
                   sum->busiest->affinity);
    gw_add_table(report, "threads", rows, "cpu", SIZE_MAX);
    gw_intern_free(&names);
    free(sums.at);
}

void gw_write_counters(struct gw_draft *d, json_t *report)
{
    write_threads(d, report);
    write_counters(d, report);
}
