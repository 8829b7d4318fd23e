/* series.c - the HDF5 file's /counters: samples of all ranks on one time axis */
#include "archive/merge/series.h"

#include <math.h>

#include "archive/merge/table.h"

/* About twelve days of samples. */
enum { MAX_COLUMNS = 10000000, CHUNK_COLUMNS = 16384 };

struct gw_series gw_series_create(const struct gw_job *job, hid_t file)
{
    static const struct {
        const char *name, *units, *description;
    } counters[] = {
#define X(name, dataset, units, description) {dataset, units, description},
        GW_COUNTERS(X)
#undef X
    };
    /* Recorders sample when REALTIME passes a multiple of the interval. */
    int64_t first =
        (GW_SAMPLE_INTERVAL_NS - job->realtime % GW_SAMPLE_INTERVAL_NS) % GW_SAMPLE_INTERVAL_NS;
    int64_t length = job->end - job->begin;
    hsize_t columns =
        length < first ? 0 : GW_MIN((length - first) / GW_SAMPLE_INTERVAL_NS + 1, MAX_COLUMNS);
    struct gw_series series = {
        job, gw_h5(H5Gcreate2(file, "counters", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)),
        .first = first, .columns = columns};

    hsize_t size[] = {job->ranks.count, columns}, chunk[] = {1, GW_MIN(columns, CHUNK_COLUMNS)};
    int64_t *times = gw_zalloc(columns, sizeof *times);
    for (hsize_t i = 0; i < columns; i++)
        times[i] = first + i * GW_SAMPLE_INTERVAL_NS;
    hid_t axis = gw_h5_dataset(series.group, "time_ns", "ns", H5T_NATIVE_INT64, 1, &columns,
                               columns ? &chunk[1] : NULL);
    gw_h5_write(axis, 1, &(hsize_t){0}, &columns, times);
    gw_h5(H5Dclose(axis));
    free(times);
    for (int i = 0; i < GW_COUNTER_COUNT; i++) {
        series.datasets[i] = gw_h5_dataset(series.group, counters[i].name, counters[i].units,
                                           H5T_NATIVE_DOUBLE, 2, size, columns ? chunk : NULL);
        gw_h5_text_attribute(series.datasets[i], "description", counters[i].description);
    }
    return series;
}

static double *values_of(struct gw_series *series, uint32_t row)
{
    GW_EACH (known, series->rows)
        if (known->row == row)
            return known->values;
    size_t count = GW_COUNTER_COUNT * series->columns;
    double *values = gw_zalloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
    GW_PUSH(series->rows, {row, values});
    return values;
}

void gw_series_add(struct gw_series *series, const struct gw_input *input,
                   const struct gw_row *sample)
{
    int64_t time =
        gw_job_time(series->job, input, sample->start) - series->first + GW_SAMPLE_INTERVAL_NS / 2;
    hsize_t column = time / GW_SAMPLE_INTERVAL_NS;
    /* A late sample may share a column with its process's next one, and must not add to it. */
    if (time < 0 || column >= series->columns ||
        gw_map_get(&series->last_column, sample->track) == column)
        return;
    gw_map_set(&series->last_column, sample->track, column);
    double *values = values_of(series, gw_job_process(series->job, input, sample->process)->row);
    for (int i = 0; i < GW_COUNTER_COUNT; i++) {
        double *total = &values[i * series->columns + column];
        if (!isnan(sample->values[i]))
            *total = (isnan(*total) ? 0 : *total) + sample->values[i];
    }
}

void gw_series_flush(struct gw_series *series)
{
    GW_EACH (row, series->rows) {
        for (int i = 0; i < GW_COUNTER_COUNT; i++)
            gw_h5_write(series->datasets[i], 2, (hsize_t[]){row->row, 0},
                        (hsize_t[]){1, series->columns}, row->values + i * series->columns);
        free(row->values);
    }
    series->rows.count = 0;
    gw_map_free(&series->last_column);
}

void gw_series_close(struct gw_series *series)
{
    for (int i = 0; i < GW_COUNTER_COUNT; i++)
        gw_h5(H5Dclose(series->datasets[i]));
    gw_h5(H5Gclose(series->group));
    free(series->rows.at);
}
