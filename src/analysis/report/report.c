/* report.c - a study as one JSON object: the head, the breakdown of time, and the efficiencies */

#include "analysis/report/author.h"

enum { SCHEMA_VERSION = 1 };

static const struct {
    const char *key, *label;
    bool useful;
} states[] = {
#define X(name, key, label, useful) {key, label, useful},
    GW_STATES(X)
#undef X
};

static int64_t move_to_waiting(struct gw_time_account *account, enum gw_state from, int64_t ns)
{
    int64_t moved = GW_MIN(ns, account->states[from]);
    account->states[from] -= moved;
    account->states[GW_STATE_WAITING] += moved;
    return ns - moved;
}

static struct gw_time_account account_of(const struct gw_author *a, uint32_t rank)
{
    const struct gw_tally *tally = &a->study->tallies[rank];
    const struct gw_verdict *verdict = &a->study->verdicts[rank];
    struct gw_time_account account = {.useful = -tally->useful_outside};
    memcpy(account.states, tally->states, sizeof account.states);
    move_to_waiting(&account, GW_STATE_STARTUP, verdict->waiting_to_finish);
    /* A rank also waits between polls, and while it synchronises with RCCL's stream. */
    move_to_waiting(&account, GW_STATE_HOST,
                    move_to_waiting(&account, GW_STATE_TRANSFER, verdict->waiting));
    for (int state = 0; state < GW_STATE_COUNT; state++)
        account.useful += states[state].useful ? account.states[state] : 0;
    account.useful = GW_MAX(account.useful, 0);
    for (uint32_t activity = 0; activity < verdict->on_path.count; activity++) {
        account.on_path += verdict->on_path.at[activity];
        if (gw_is_work(a, gw_entry_of(a, rank, activity >> GW_ACTIVITY_BITS), activity & GW_BEFORE))
            account.work_on_path += verdict->on_path.at[activity];
    }
    return account;
}

static void write_breakdown(struct gw_author *a, json_t *report)
{
    json_t *breakdown = json_array(), *ranks = json_array();
    for (int state = 0; state < GW_STATE_COUNT; state++) {
        double sum = 0;
        GW_EACH_CHOSEN(rank, a)
        sum += a->accounts[rank].states[state];
        double mean = gw_share(sum, a->study->chosen_count);
        gw_add_row(breakdown, "{ss ss sf sf}", "name", states[state].key, "label",
                   states[state].label, "seconds", gw_seconds(mean), "share",
                   gw_share(mean, a->wall));
    }
    GW_EACH_CHOSEN(rank, a)
    {
        const struct gw_time_account *account = &a->accounts[rank];
        gw_add_row(ranks, "{si ss sf sf sf}", "rank", gw_rank_number(a, rank), "node",
                   gw_say_node(a, rank), "useful", gw_seconds(account->useful), "caused",
                   gw_seconds(a->study->verdicts[rank].caused.ns), "critical",
                   gw_seconds(account->on_path));
        json_t *row = json_array_get(ranks, json_array_size(ranks) - 1);
        for (int state = 0; state < GW_STATE_COUNT; state++)
            json_object_set_new(row, states[state].key,
                                json_real(gw_seconds(account->states[state])));
    }
    json_object_set_new(report, "breakdown", breakdown);
    json_object_set_new(report, "by_rank", ranks);
}

static json_t *ratio(double part, double whole)
{
    return whole > 0 ? json_real(part / whole) : json_null();
}

static void write_efficiency(struct gw_author *a, json_t *report)
{
    double useful = 0, most = 0, longest = 0, copying = 0, exposed = 0, talking = 0, hidden = 0;
    GW_EACH_CHOSEN(rank, a)
    {
        const struct gw_time_account *account = &a->accounts[rank];
        const struct gw_tally *tally = &a->study->tallies[rank];
        useful += (double)account->useful / a->study->chosen_count;
        most = GW_MAX(most, account->useful);
        longest = GW_MAX(longest, account->useful + account->states[GW_STATE_WAITING] +
                                      account->states[GW_STATE_TRANSFER]);
        copying += tally->copying;
        exposed += tally->states[GW_STATE_COPIES];
        talking += tally->communicating;
        hidden += tally->communicating_hidden;
    }
    json_object_set_new(report, "efficiency",
                        json_pack("{so so so}", "load_balance", ratio(useful, most),
                                  "communication", ratio(most, longest), "parallel",
                                  ratio(useful, longest)));
    json_object_set_new(report, "overlap",
                        json_pack("{so so}", "copies", ratio(copying - exposed, copying),
                                  "communication", ratio(hidden, talking)));
}

static void write_notes(struct gw_author *a, json_t *report)
{
    const struct gw_study *study = a->study;
    json_t *notes = json_array();
    uint64_t mended = 0, miscounted = 0;
    for (size_t rank = 0; rank < study->rank_count; rank++) {
        mended += study->tallies[rank].mended;
        miscounted += study->tallies[rank].miscounted;
    }
    if (mended)
        gw_add_row(notes, "s",
                   gw_say(a,
                          "the archive is inconsistent: Leave events that do not fit "
                          "their Enter (%s)",
                          GW_COUNT(mended)));
    if (miscounted)
        gw_add_row(notes, "s",
                   gw_say(a,
                          "the archive is inconsistent: locations with more or fewer "
                          "events than it says (%s)",
                          GW_COUNT(miscounted)));
    if (study->window.to > a->trace->length)
        gw_add_row(notes, "s",
                   gw_say(a, "the archive is inconsistent: it says that it ends after %s",
                          GW_TIME(a->trace->length)));
    if (study->unmatched)
        gw_add_row(notes, "s",
                   gw_say(a,
                          "receives whose send is not in the trace, and whose waits "
                          "count as transfer (%s)",
                          GW_COUNT(study->unmatched)));
    if (a->trace->clock_error < 0 && study->clock_error)
        gw_add_row(notes, "s",
                   gw_say(a, "the clocks are off: a message arrives %s before it is sent",
                          GW_TIME(study->clock_error)));
    json_object_set_new(report, "notes", notes);
}

static json_t *write_report(const struct gw_study *study)
{
    const struct gw_trace *trace = study->trace;
    const struct gw_window *window = &study->window;
    struct gw_author a = {study, trace, window->to - window->from,
                          .accounts = gw_zalloc(study->rank_count, sizeof *a.accounts)};
    for (uint32_t rank = 0; rank < study->rank_count; rank++)
        a.accounts[rank] = account_of(&a, rank);
    char *path = gw_text_valid(trace->anchor, false);
    bool whole = !window->ranks && !window->from && window->to >= trace->length;
    json_t *report =
        json_pack("{si ss ss ss sb sb sI sf sf sf so}", "schema_version", SCHEMA_VERSION, "trace",
                  path, "creator", trace->creator, "summary", trace->ours ? trace->description : "",
                  "complete", trace->complete, "narrowed", !whole, "ranks",
                  (json_int_t)study->chosen_count, "seconds", gw_seconds(a.wall), "from",
                  gw_seconds(window->from), "to", gw_seconds(window->to), "clock_error",
                  trace->clock_error < 0 ? json_null() : json_real(gw_seconds(trace->clock_error)));
    free(path);
    gw_write_findings(&a, report);
    write_notes(&a, report);
    write_breakdown(&a, report);
    write_efficiency(&a, report);
    gw_write_waits(&a, report);
    gw_write_profile(&a, report);
    gw_write_traffic(&a, report);
    GW_EACH (text, a.texts)
        free(*text);
    free(a.texts.at);
    free(a.accounts);
    return report;
}

json_t *gw_report(const struct gw_trace *trace, const struct gw_window *window, int64_t deadline)
{
    struct gw_study study;
    bool done = gw_study_make(&study, trace, window, deadline);
    struct gw_window longer = *window;
    for (size_t rank = 0; rank < study.rank_count; rank++)
        longer.to = GW_MAX(longer.to, study.tallies[rank].last_event);
    /* Some writers state a length that leaves events out. */
    if (done && window->to == trace->length && longer.to - window->to > window->to / 1000) {
        gw_study_free(&study);
        done = gw_study_make(&study, trace, &longer, deadline);
    }
    json_t *report = done ? write_report(&study) : NULL;
    gw_study_free(&study);
    return report;
}
