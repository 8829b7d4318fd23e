/* series.h - the HDF5 file's counters: /counters on one time axis, and /readings as they came */
#ifndef GW_SERIES_H
#define GW_SERIES_H

#include <hdf5.h>

#include "archive/merge/job.h"

void gw_write_series(const struct gw_job *job, hid_t file);

/* A counter's attributes, beyond its units. */
void gw_describe_counter(const struct gw_job *job, hid_t dataset, uint32_t counter);

#endif
