/* samples.c - the recorder's samples, as one series for each rank, the node and each GPU */
#include "archive/convert/samples.h"

#include <math.h>

#include "archive/convert/writer.h"

struct sorting {
    const struct gw_sampled *in;
    struct gw_spool *spool; /* a row's `track` is its scope, and the index of its rank or device */
};

/* The series that is being written. */
struct series {
    const struct gw_sampled *in;
    struct gw_grid *grid;
    enum gw_counter_scope scope;
    uint32_t index;
    struct gw_counter_span counters;
    struct gw_columns columns; /* those that are still to be written */
    struct gw_writer *writer;  /* NULL until a value is known */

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

static void end_moment(struct series *s)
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

static void open_location(struct series *s)
{
    struct gw_part *part = gw_builder_part(s->in->builder);
    bool of_device = s->scope == GW_SCOPE_DEVICE;
    uint32_t device = of_device ? s->index : GW_NONE;
    uint32_t process = of_device ? part->devices.at[device].process : s->index;
    const char *name = of_device                   ? "GPU counters"
                       : s->scope == GW_SCOPE_NODE ? "Node counters"
                                                   : "Rank counters";
    s->writer = gw_writer_open(s->in->builder, process,
                               of_device ? GW_LOCATION_METRIC : GW_LOCATION_COUNTERS, name, device);
    GW_PUSH(part->series, {process, device, 0, s->counters.first, .width = s->counters.count});
}

static void end_column(struct series *s)
{
    size_t column = s->columns.first++;
    int64_t time = gw_grid_edge(s->grid, column);
    bool known = false;
    end_moment(s);
    for (int i = 0; s->scope == GW_SCOPE_RANK && i < GW_DERIVED_COUNT; i++)
        s->values[GW_FIRST_DERIVED + i - s->counters.first] =
            gw_grid_value(s->grid, s->index, GW_FIRST_DERIVED + i, column);
    for (unsigned i = 0; i < s->counters.count; i++) {
        enum gw_counter_kind kind = gw_counters[s->counters.first + i].kind;
        if (isnan(s->values[i]))
            continue;
        if (kind == GW_CUMULATIVE)
            s->values[i] = s->totals[i] += s->values[i];
        if (kind == GW_MEAN && i < GW_SAMPLE_VALUES && s->moments[i])
            s->values[i] /= s->moments[i];
        if (!s->writer)
            open_location(s);
        gw_writer_metric(s->writer, time, s->counters.first + i, s->values[i]);
        known = true;
    }
    if (known)
        gw_builder_series_row(s->in->builder, time, s->values);
    for (int i = 0; i < GW_MOST_OF_SCOPE; i++)
        s->values[i] = NAN;
    memset(s->moments, 0, sizeof s->moments);
}

static void take_row(struct series *s, const struct gw_row *row)
{
    /* A sample is taken just after its tick. */
    size_t column = gw_grid_column_at(s->grid, row->start - s->in->journal->intervals.counters / 2);
    /* What is counted after the last tick joins its column, so that a total ends whole. */
    bool is_late = column >= s->columns.end;
    while (s->columns.first + is_late < GW_MIN(column, s->columns.end))
        end_column(s);
    if (row->start != s->moment || s->scope != GW_SCOPE_RANK)
        end_moment(s);
    s->moment = row->start;
    for (unsigned i = 0; i < GW_MIN(s->counters.count, GW_SAMPLE_VALUES); i++)
        if (!is_late || gw_counters[s->counters.first + i].kind == GW_CUMULATIVE)
            add(&s->sum[i], row->values[i]);
}

static void sort_sample(void *context, uint32_t process, const void *data, size_t size)
{
    const struct sorting *s = context;
    const struct gw_sample *sample = data;
    (void)size;
    const struct gw_part *part = gw_builder_part(s->in->builder);
    uint32_t index = sample->scope == GW_SCOPE_RANK   ? s->in->processes->at[process - 1].leader
                     : sample->scope == GW_SCOPE_NODE ? s->in->processes->node_leader
                                                      : GW_NONE;
    GW_EACH (device, part->devices)
        if (index == GW_NONE && gw_pci_key(&device->is) == sample->device)
            index = device - part->devices.at;
    struct gw_row row = {.track = gw_pair(sample->scope, index),
                         .start = gw_local_time(s->in->clock, sample->ticks)};
    memcpy(row.values, sample->values, sizeof row.values);
    if (index != GW_NONE)
        gw_spool_add(s->spool, &row);
}

void gw_sampled_counters(const struct gw_sampled *in, struct gw_grid *grid)
{
    if (gw_grid_columns(grid, GW_NONE).end < 2)
        return;
    struct sorting sorting = {in, gw_builder_spool(in->builder)};
    /* A rank has the series that follow from its events even if it was never sampled. */
    struct gw_sample nothing = gw_sample_empty(GW_SCOPE_RANK, in->journal->moments.at->ticks);
    for (size_t i = 0; i < in->journal->processes.count; i++)
        sort_sample(&sorting, i + 1, &nothing, sizeof nothing);
    gw_journal_each(in->journal, GW_BLOCK_SAMPLE, sort_sample, &sorting);

    for (const struct gw_row *row = gw_spool_next(sorting.spool); row;) {
        uint64_t track = row->track;
        struct series s = {in, grid, track >> 32, track, .counters = gw_counters_of(track >> 32)};
        s.columns = gw_grid_columns(grid, s.scope == GW_SCOPE_RANK ? s.index : GW_NONE);
        for (int i = 0; i < GW_MOST_OF_SCOPE; i++)
            s.values[i] = s.sum[i % GW_SAMPLE_VALUES] = NAN;
        for (; row && row->track == track; row = gw_spool_next(sorting.spool))
            take_row(&s, row);
        while (s.columns.first < s.columns.end)
            end_column(&s);
        if (s.writer)
            gw_writer_close(s.writer);
    }
    gw_spool_destroy(sorting.spool);
}
