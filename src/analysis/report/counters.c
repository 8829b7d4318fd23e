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

void gw_write_counters(struct gw_draft *d, json_t *report)
{
    write_counters(d, report);
}
