/* series.c - the HDF5 file's counters: /counters on one time axis, and /readings as they came
 *
 * One row of the datasets is in memory at a time, and a row's length is bounded. */
#include "archive/merge/series.h"

#include <hdf5_hl.h>
#include <math.h>
#include <stdio.h>

#include "archive/merge/table.h"
#include "util/file.h"

enum { CHUNK_COLUMNS = 16384 };

/* A part's series, and the row of the datasets that it goes to. */
struct source {
    uint32_t counter, row; /* the job's */
    const struct gw_input *input;
    const struct gw_part_series *is;
};

struct output {
    const struct gw_job *job;
    hid_t group, axis;
    int64_t first, step; /* the time of column 0, and between columns */
    hsize_t columns;
    GW_VEC(struct source) sources;
};

static const struct gw_rec_counter *counter_at(const struct gw_job *job, uint32_t counter)
{
    return gw_interned(&job->counters, counter);
}

void gw_describe_counter(const struct gw_job *job, hid_t dataset, uint32_t counter)
{
    const struct gw_rec_counter *is = counter_at(job, counter);
    gw_h5_text_attribute(dataset, "name", gw_job_text(job, is->name));
    gw_h5_text_attribute(dataset, "description", gw_job_text(job, is->description));
    gw_h5_text_attribute(dataset, "kind", is->kind == GW_CUMULATIVE ? "cumulative" : "gauge");
}

static int compare_sources(const void *first, const void *second)
{
    const struct source *a = first, *b = second;
    return a->counter != b->counter ? GW_COMPARE(a->counter, b->counter)
           : a->row != b->row       ? GW_COMPARE(a->row, b->row)
           : a->input != b->input   ? GW_COMPARE(a->input, b->input)
                                    : GW_COMPARE(a->is, b->is);
}

static void list_sources(struct output *out)
{
    const struct gw_job *job = out->job;
    GW_EACH (input, job->inputs)
        GW_EACH (is, input->part.series) {
            uint32_t counter = input->map.counters[is->counter];
            enum gw_counter_scope scope = counter_at(job, counter)->scope;
            uint32_t row = scope == GW_SCOPE_NODE ? input->node
                           : scope == GW_SCOPE_DEVICE
                               ? input->map.devices[is->device]
                               : gw_job_process(job, input, is->process)->row;
            GW_PUSH(out->sources, {counter, row, input, is});
        }
    GW_SORT(out->sources, compare_sources);
}

static FILE *open_source(const struct source *source)
{
    const char *path = GW_PATH("%s/" GW_PART_SERIES, source->input->folder);
    FILE *file = fopen(path, "re");
    if (!file || fseeko(file, source->is->offset * sizeof(double), SEEK_SET))
        gw_die("can't read %s: %m", path);
    return file;
}

/* Returns the row's time in the job. */
static int64_t read_row(const struct gw_job *job, const struct source *source, FILE *file,
                        double *values)
{
    int64_t time;
    if (fread(&time, sizeof time, 1, file) != 1 ||
        fread(values, sizeof *values, source->is->width, file) != source->is->width)
        gw_die("can't read the counters in %s", source->input->folder);
    return gw_job_time(job, source->input, time);
}

/* ---- /counters ---- */

static void write_axis(struct output *out)
{
    const struct gw_job *job = out->job;
    int64_t length = job->end - job->begin;
    GW_EACH (input, job->inputs)
        out->step = GW_MAX(out->step, input->part.head.counter_step);
    out->step = gw_counter_step(out->step, length);
    if (out->step) {
        out->first = (out->step - job->realtime % out->step) % out->step;
        out->columns = length < out->first ? 0 : (length - out->first) / out->step + 1;
    }
    int64_t *times = gw_zalloc(out->columns, sizeof *times);
    for (hsize_t i = 0; i < out->columns; i++)
        times[i] = out->first + i * out->step;
    out->axis =
        gw_h5_dataset(out->group, "time_ns", "ns", H5T_NATIVE_INT64, 1, &out->columns,
                      out->columns ? &(hsize_t){GW_MIN(out->columns, CHUNK_COLUMNS)} : NULL);
    gw_h5_write(out->axis, 1, &(hsize_t){0}, &out->columns, times);
    gw_h5(H5DSset_scale(out->axis, "time_ns"));
    gw_h5_integer_attribute(out->group, "interval_ns", out->step);
    free(times);
}

static hid_t create_dataset(const struct output *out, uint32_t counter)
{
    const struct gw_job *job = out->job;
    const struct gw_rec_counter *is = counter_at(job, counter);
    bool of_node = is->scope == GW_SCOPE_NODE, of_device = is->scope == GW_SCOPE_DEVICE;
    hsize_t size[] = {of_node     ? job->nodes.count
                      : of_device ? job->devices.count
                                  : job->ranks.count,
                      out->columns};
    char *name = gw_h5_free_name(out->group, gw_job_text(job, is->name));
    hid_t dataset =
        gw_h5_dataset(out->group, name, gw_job_text(job, is->units), H5T_NATIVE_DOUBLE, 2, size,
                      out->columns ? (hsize_t[]){1, GW_MIN(out->columns, CHUNK_COLUMNS)} : NULL);
    gw_describe_counter(job, dataset, counter);
    gw_h5_text_attribute(dataset, "rows", of_node ? "/nodes" : of_device ? "/devices" : "/ranks");
    gw_h5(H5DSattach_scale(dataset, out->axis, 1));
    free(name);
    return dataset;
}

/* What one source has of one counter in the column that it is at. */
struct cell {
    enum gw_counter_kind kind;
    bool adds; /* to other sources'; otherwise those measure the same thing */
    double *row;
    double value, total;
    unsigned count;
};

/* Cumulative counters go into the row as their growth, so that one source can continue another. */
static void add_value(struct cell *cell, double value)
{
    if (isnan(value))
        return;
    if (cell->kind == GW_GAUGE)
        cell->value = 0;
    cell->value += cell->kind == GW_CUMULATIVE ? value - cell->total : value;
    cell->total = value;
    cell->count++;
}

static void end_cell(struct cell *cell, hsize_t column)
{
    double value = cell->kind == GW_MEAN && cell->count ? cell->value / cell->count : cell->value;
    if (cell->count && isnan(cell->row[column]))
        cell->row[column] = value;
    else if (cell->count && cell->adds)
        cell->row[column] += value;
    cell->value = cell->count = 0;
}

static void add_source(const struct output *out, const struct source *source, double *rows)
{
    struct cell cells[GW_MOST_OF_SCOPE];
    uint32_t width = source->is->width;
    bool is_regular = source->counter < GW_COUNTER_COUNT;
    for (uint32_t i = 0; i < width; i++) {
        const struct gw_rec_counter *is = counter_at(out->job, source->counter + i);
        cells[i] = (struct cell){is_regular || is->kind == GW_CUMULATIVE ? is->kind : GW_MEAN,
                                 is->scope == GW_SCOPE_RANK || is->scope == GW_SCOPE_THREAD,
                                 .row = rows + i * out->columns};
    }
    /* Another node's ticks are only about where the axis has them. */
    int64_t slack = is_regular ? source->input->part.head.counter_step / 2 : 0;
    FILE *file = open_source(source);
    hsize_t column = 0;
    for (uint64_t n = 0; n < source->is->rows; n++) {
        double values[GW_MOST_OF_SCOPE];
        int64_t time = read_row(out->job, source, file, values) - slack - out->first;
        hsize_t next = time <= 0 ? 0 : (time - 1) / out->step + 1;
        if (next >= out->columns)
            break;
        for (uint32_t i = 0; i < width; i++) {
            if (next != column)
                end_cell(&cells[i], column);
            add_value(&cells[i], values[i]);
        }
        column = next;
    }
    for (uint32_t i = 0; i < width; i++)
        end_cell(&cells[i], column);
    fclose(file);
}

static void write_row(const struct output *out, hid_t dataset, uint32_t counter, uint32_t row,
                      double *values)
{
    bool known = false, cumulative = counter_at(out->job, counter)->kind == GW_CUMULATIVE;
    double total = 0;
    for (double *value = values; value < values + out->columns; value++) {
        known |= !isnan(*value);
        if (cumulative && !isnan(*value))
            *value = total += *value;
    }
    if (known)
        gw_h5_write(dataset, 2, (hsize_t[]){row, 0}, (hsize_t[]){1, out->columns}, values);
}

/* Writes the counters that come together in series, from the sources from `source` on. */
static void write_counters(const struct output *out, struct gw_counter_span span,
                           const struct source *source, const struct source *end)
{
    hid_t datasets[GW_MOST_OF_SCOPE];
    double *rows = gw_zalloc(span.count * out->columns, sizeof *rows);
    for (unsigned i = 0; i < span.count; i++)
        datasets[i] = create_dataset(out, span.first + i);
    while (source < end && out->columns) {
        uint32_t row = source->row;
        for (size_t i = 0; i < span.count * out->columns; i++)
            rows[i] = NAN;
        for (; source < end && source->row == row; source++)
            add_source(out, source, rows);
        for (unsigned i = 0; i < span.count; i++)
            write_row(out, datasets[i], span.first + i, row, rows + i * out->columns);
    }
    for (unsigned i = 0; i < span.count; i++)
        gw_h5(H5Dclose(datasets[i]));
    free(rows);
}

/* ---- /readings ---- */

static void write_readings(const struct gw_job *job, hid_t group, const struct source *source,
                           const struct source *end)
{
    uint32_t counter = source->counter;
    const struct gw_rec_counter *is = counter_at(job, counter);
    const struct gw_column columns[] = {
        {.name = "time_ns", .units = "ns"},
        {.name = "value", .units = gw_job_text(job, is->units), .is_real = true},
        {.name = "rank", .units = "id"},
        {.name = "thread", .units = "id"},
        {.name = "device", .units = "index into /devices"}};
    char *name = gw_h5_free_name(group, gw_job_text(job, is->name));
    struct gw_table table = GW_TABLE(group, name, columns);
    for (; source < end; source++) {
        FILE *file = open_source(source);
        bool of_device = is->scope == GW_SCOPE_DEVICE;
        for (uint64_t n = 0; n < source->is->rows; n++) {
            double value;
            int64_t time = read_row(job, source, file, &value);
            GW_TABLE_ADD(&table, time, gw_bits_of(value),
                         gw_job_process(job, source->input, source->is->process)->rank,
                         of_device ? -1 : (int64_t)source->is->thread,
                         of_device ? (int64_t)source->row : -1);
        }
        fclose(file);
    }
    gw_table_finish(&table);
    gw_describe_counter(job, table.datasets[1], counter);
    gw_h5(H5DSset_scale(table.datasets[0], "time_ns"));
    gw_h5(H5DSattach_scale(table.datasets[1], table.datasets[0], 0));
    gw_table_close(&table);
    free(name);
}

void gw_write_series(const struct gw_job *job, hid_t file)
{
    struct output out = {job, .group = gw_h5_group(file, "counters")};
    hid_t readings = gw_h5_group(file, "readings");
    write_axis(&out);
    list_sources(&out);
    const struct source *source = out.sources.at, *end = source;
    for (uint32_t counter = 0; counter < job->counters.items.count; source = end) {
        enum gw_counter_scope scope = counter_at(job, counter)->scope;
        bool is_regular = counter < GW_COUNTER_COUNT;
        struct gw_counter_span span =
            is_regular ? gw_counters_of(scope) : (struct gw_counter_span){counter, 1};
        while (end && end < out.sources.at + out.sources.count && end->counter == counter)
            end++;
        if (scope <= GW_SCOPE_THREAD)
            write_counters(&out, span, source, end);
        if (!is_regular && source != end)
            write_readings(job, readings, source, end);
        counter += span.count;
    }
    gw_h5(H5Dclose(out.axis));
    gw_h5(H5Gclose(out.group));
    gw_h5(H5Gclose(readings));
    free(out.sources.at);
}
