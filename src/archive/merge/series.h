/* series.h - the HDF5 file's /counters: samples of all ranks on one time axis */
#ifndef GW_SERIES_H
#define GW_SERIES_H

#include <hdf5.h>

#include "archive/merge/job.h"
#include "counters/process.h"

struct gw_series_row {
    uint32_t row;
    double *values; /* counter by counter */
};

struct gw_series {
    const struct gw_job *job;
    hid_t group, datasets[GW_COUNTER_COUNT];
    int64_t first; /* the time of column 0 */
    hsize_t columns;
    GW_VEC(struct gw_series_row) rows; /* of the input that is being read */
    struct gw_map last_column;         /* by process */
};

struct gw_series gw_series_create(const struct gw_job *job, hid_t file);
void gw_series_add(struct gw_series *series, const struct gw_input *input,
                   const struct gw_row *sample);

/* After each input's samples. */
void gw_series_flush(struct gw_series *series);
void gw_series_close(struct gw_series *series);

#endif
