/* samples.c - the recorder's samples, as one series for each rank, the node and each GPU */
#include <math.h>

#include "archive/convert/converter.h"

/* The series that is being written. */
struct subject {
    struct gw_converter *converter;
    bool is_open, has_location;
    uint64_t track;
    enum gw_counter_scope scope;
    uint32_t index; /* of the account or device */
    struct gw_counter_span counters;
    struct gw_timeline line;
    size_t column, last;

    /* Samples of one moment are of different processes, and add up. */
    int64_t moment;
    double sum[GW_SAMPLE_VALUES];

    double values[GW_MOST_OF_SCOPE]; /* of the column */
    unsigned moments[GW_SAMPLE_VALUES];
    double totals[GW_MOST_OF_SCOPE];
};

static void add(double *sum, double value)
{
    *sum = isnan(*sum) ? value : isnan(value) ? *sum : *sum + value;
}

static void end_moment(struct subject *s)
{
    for (unsigned i = 0; i < GW_MIN(s->counters.count, GW_SAMPLE_VALUES); i++) {
        if (isnan(s->sum[i]))
            continue;
        if (gw_counters[s->counters.first + i].kind == GW_GAUGE)
            s->values[i] = NAN;
        add(&s->values[i], s->sum[i]);
        s->moments[i]++;
        s->sum[i] = NAN;
    }
}

static void add_derived(struct subject *s)
{
    const struct gw_counter_state *state = &s->converter->counters;
    const struct gw_account *account = &state->accounts.at[s->index];
    size_t at = s->column - account->first;
    double length = state->edges.at[s->column] - state->edges.at[s->column - 1];
    for (int i = 0; i < GW_DERIVED_COUNT; i++) {
        double *value = &s->values[GW_FIRST_DERIVED + i - s->counters.first];
        if (!account->derived[i])
            continue;
        if (gw_counters[GW_FIRST_DERIVED + i].kind == GW_CUMULATIVE)
            *value = account->derived[i][at];
        else if (!account->blind || !account->blind[at])
            *value = account->derived[i][at] / length;
    }
}

static void open_location(struct subject *s)
{
    struct gw_converter *c = s->converter;
    uint32_t device = s->scope == GW_SCOPE_DEVICE ? s->index : GW_NONE;
    c->process.index = s->scope == GW_SCOPE_DEVICE ? c->part.devices.at[device].process
                                                   : c->counters.accounts.at[s->index].process;
    s->line = s->scope == GW_SCOPE_DEVICE
                  ? gw_timeline_open(c, GW_LOCATION_METRIC, "GPU counters", device)
                  : gw_timeline_open(c, GW_LOCATION_COUNTERS,
                                     s->scope == GW_SCOPE_NODE ? "Node counters" : "Rank counters",
                                     GW_NONE);
    gw_series_begin(c, (struct gw_part_series){c->process.index, device, 0, s->counters.first,
                                               .width = s->counters.count});
    s->has_location = true;
}

static void end_column(struct subject *s)
{
    int64_t time = s->converter->counters.edges.at[s->column];
    bool known = false;
    end_moment(s);
    if (s->scope == GW_SCOPE_RANK)
        add_derived(s);
    for (unsigned i = 0; i < s->counters.count; i++) {
        enum gw_counter_kind kind = gw_counters[s->counters.first + i].kind;
        if (isnan(s->values[i]))
            continue;
        if (kind == GW_CUMULATIVE)
            s->values[i] = s->totals[i] += s->values[i];
        if (kind == GW_MEAN && i < GW_SAMPLE_VALUES && s->moments[i])
            s->values[i] /= s->moments[i];
        if (!s->has_location)
            open_location(s);
        gw_write_metric(&s->line, time, s->counters.first + i, s->values[i]);
        known = true;
    }
    if (known)
        gw_series_add_row(s->converter, time, s->values);
    for (int i = 0; i < GW_MOST_OF_SCOPE; i++)
        s->values[i] = NAN;
    memset(s->moments, 0, sizeof s->moments);
    s->column++;
}

static void close_subject(struct subject *s)
{
    while (s->is_open && s->column < s->last)
        end_column(s);
    if (s->has_location)
        gw_timeline_close(&s->line);
}

static void open_subject(struct subject *s, uint64_t track)
{
    const struct gw_counter_state *state = &s->converter->counters;
    *s = (struct subject){s->converter,   .is_open = true,
                          .track = track, .scope = track >> 32,
                          .index = track, .counters = gw_counters_of(track >> 32),
                          .column = 1,    .last = state->edges.count};
    if (s->scope == GW_SCOPE_RANK) {
        s->column = state->accounts.at[s->index].first;
        s->last = state->accounts.at[s->index].last;
    }
    for (int i = 0; i < GW_MOST_OF_SCOPE; i++)
        s->values[i] = s->sum[i % GW_SAMPLE_VALUES] = NAN;
}

static void take_row(void *context, struct gw_row *row)
{
    struct subject *s = context;
    struct gw_converter *c = s->converter;
    if (!s->is_open || row->track != s->track) {
        close_subject(s);
        open_subject(s, row->track);
    }
    /* A sample is taken just after its tick. */
    size_t column = gw_column_at(&c->counters, row->start - c->journal.intervals.counters / 2);
    while (s->column < GW_MIN(column, s->last))
        end_column(s);
    if (row->start != s->moment || s->scope != GW_SCOPE_RANK)
        end_moment(s);
    s->moment = row->start;
    for (int i = 0; i < GW_SAMPLE_VALUES; i++)
        add(&s->sum[i], row->values[i]);
}

static void spool_sample(void *context, uint32_t process, const struct gw_sample *sample)
{
    struct gw_converter *c = context;
    uint32_t index = sample->scope == GW_SCOPE_RANK   ? c->counters.account_of[process]
                     : sample->scope == GW_SCOPE_NODE ? 0
                                                      : GW_NONE;
    GW_EACH (device, c->part.devices)
        if (index == GW_NONE && gw_pci_key(&device->is) == sample->device)
            index = device - c->part.devices.at;
    struct gw_row row = {.track = gw_pair(sample->scope, index),
                         .start = gw_local_time(c, sample->ticks)};
    memcpy(row.values, sample->values, sizeof row.values);
    if (index != GW_NONE)
        gw_spool_add(&c->spool, &row);
}

void gw_convert_samples(struct gw_converter *c)
{
    if (c->counters.edges.count < 2)
        return;
    /* A rank has its derived series even if it was never sampled. */
    struct gw_sample nothing = gw_sample_empty(GW_SCOPE_RANK, c->journal.moments.at->ticks);
    for (size_t i = 0; i < c->journal.processes.count; i++)
        spool_sample(c, i, &nothing);
    gw_journal_samples(&c->journal, spool_sample, c);
    struct subject subject = {.converter = c};
    gw_spool_drain(&c->spool, take_row, &subject);
    close_subject(&subject);
}
