/* findings.c - asking each finder, and what is worth telling */
#include "analysis/findings/findings.h"

enum { LISTED_FINDINGS = 20 };

/* A cost must reach one row. What happened once may be a hiccup of the machine. */
static const struct {
    double share; /* of the wall time */
    int64_t least_ms;
    bool recurring;
} thresholds[] = {{0.05, 5, true}, {0.10, 100, false}, {0.25, 20, false}};

bool gw_stands_out(const struct gw_inquiry *inquiry, int64_t ns, int64_t once)
{
    for (size_t i = 0; i < GW_LENGTH(thresholds); i++) {
        int64_t counted = thresholds[i].recurring ? ns - once : ns;
        if (counted >= thresholds[i].share * inquiry->draft->wall &&
            counted >= thresholds[i].least_ms * GW_NS_PER_MS)
            return true;
    }
    return false;
}

/* A GPU's index is the node's own, but tools differ in their order: its address is beyond doubt. */
static const char *say_address(struct gw_draft *d, uint32_t rank)
{
    uint32_t device = gw_device_of(d, rank);
    if (device == GW_NONE)
        return "";
    const struct gw_trace_place *gpu = &d->trace->places.at[device];
    const char *address = gw_trace_property(&gpu->properties, "PCI address");
    return address && !strstr(gpu->name, address) ? gw_say(d, " %s is at %s.", gpu->name, address)
                                                  : "";
}

void gw_add_finding(struct gw_inquiry *inquiry, const struct gw_finding *finding)
{
    struct gw_draft *d = inquiry->draft;
    const struct gw_window *window = &inquiry->study->window;
    int64_t ns = GW_MIN(finding->ns, d->wall);
    int32_t rank = gw_rank_number(d, finding->rank);
    const char *headline = gw_say(d, "%s: %s.", finding->headline, GW_TIME(ns));
    const char *evidence = gw_say(d, "%s%s", finding->evidence, say_address(d, finding->rank));
    gw_add_row(inquiry->rows, "{ss si si si sf ss ss ss ss ss s{si sf sf}}", "kind", inquiry->kind,
               "rank", rank, "program", d->trace->ranks.at[finding->rank].program + 1,
               "program_rank", gw_own_number(d, finding->rank), "seconds", gw_seconds(ns), "text",
               gw_say(d, "%s %s %s", headline, evidence, inquiry->advice), "headline", headline,
               "place", finding->place, "evidence", evidence, "advice", inquiry->advice, "worst",
               "rank", rank, "from", gw_seconds(gw_clip(window, finding->worst.from)), "to",
               gw_seconds(gw_clip(window, finding->worst.to)));
}

void gw_add_worst(struct gw_inquiry *inquiry, struct gw_finding *worst, size_t count)
{
    if (count > 1)
        worst->evidence = gw_say(inquiry->draft, "%s The same happens in %zu more places.",
                                 worst->evidence, count - 1);
    if (count)
        gw_add_finding(inquiry, worst);
}

void gw_write_findings(struct gw_draft *d, json_t *report)
{
    static const struct {
        const char *kind, *advice;
        void (*find)(struct gw_inquiry *);
        bool by_program;
    } finders[] = {
#define X(name, finder, by_program, advice) {#name, advice, finder, by_program},
        GW_FINDINGS(X)
#undef X
    };
    struct gw_inquiry inquiry = {d, d->study, gw_zalloc(d->study->rank_count, sizeof(int64_t)),
                                 .rows = json_array()};
    const struct gw_trace_program all = d->focus;
    for (size_t i = 0; i < GW_LENGTH(finders) && d->study->chosen_count; i++) {
        inquiry.kind = finders[i].kind;
        inquiry.advice = finders[i].advice;
        for (size_t p = 0; finders[i].by_program && p < d->trace->programs.count; p++) {
            d->focus = d->trace->programs.at[p];
            if (d->chosen_of[p])
                finders[i].find(&inquiry);
        }
        d->focus = all;
        if (!finders[i].by_program)
            finders[i].find(&inquiry);
    }
    gw_add_table(report, "findings", inquiry.rows, "seconds", LISTED_FINDINGS);
    free(inquiry.explained);
}
