/* counters.h - what the files that convert counters and samples share */
#ifndef GW_CONVERT_COUNTERS_H
#define GW_CONVERT_COUNTERS_H

#include <stdio.h>

#include "archive/spool.h"
#include "journal/reader.h"

struct gw_converter;
struct gw_timeline;

/* The processes that will be one rank. Their counters are added up. */
struct gw_account {
    uint32_t process;   /* in the part: the one that stands for them */
    size_t first, last; /* the columns that end within their life, and `last` one past them */
    double *derived[GW_DERIVED_COUNT]; /* by column from `first`; NULL until there is something */
    bool *blind;                       /* likewise: calls went unrecorded */
};

/* A stream's or queue's rows in the part's file of rows, by rising start. */
struct gw_row_run {
    uint64_t next, end;
};

struct gw_counter_state {
    /* Column k is the time up to edges[k]. There are none if counters were not read. */
    GW_VEC(int64_t) edges;
    size_t recent; /* the column that was last looked up */
    GW_VEC(struct gw_account) accounts;
    uint32_t *account_of, *part_process_of; /* by the journal's process */
    struct gw_account *account;             /* of the process that is being converted */
    struct gw_intern known;                 /* struct gw_rec_counter */
    struct gw_intern instructions;          /* struct gw_part_pc_samples, with no count */
    FILE *series, *kernel_values;
    uint64_t series_words, kernel_value_count;
    GW_VEC(struct gw_row_run) gpu_runs;
};

struct gw_switch { /* of recording, by any thread */
    int64_t time;
    bool pauses;
};

struct gw_value_range { /* in the file of kernels' values */
    uint64_t first;
    uint32_t count;
};

/* ---- accounts.c ---- */

/* Sets up the columns and accounts, for the processes of the journal that `is_kept` marks. */
void gw_accounts_open(struct gw_converter *c, const bool *is_kept);
void gw_accounts_free(struct gw_counter_state *state);

/* The first column that ends at or after `time`; the number of columns if there is none. */
size_t gw_column_at(struct gw_counter_state *state, int64_t time);

/* ---- derived.c: series that follow from the events of the current process ---- */

void gw_derive_time(struct gw_converter *c, enum gw_counter counter, int64_t start, int64_t end);
void gw_derive_bytes(struct gw_converter *c, enum gw_counter counter, int64_t time, uint64_t bytes);
void gw_derive_blindness(struct gw_converter *c, int64_t start, int64_t end);

/* From the process's `switches`. */
void gw_derive_pauses(struct gw_converter *c);

/* From the rows of `gpu_runs`, which it empties. */
void gw_derive_kernel_share(struct gw_converter *c);

/* ---- series.c: values for both files ---- */

void gw_convert_builtin_counters(struct gw_converter *c);

/* Its text is in the part's strings. Returns its index, or GW_NONE if there are too many. */
uint32_t gw_convert_counter(struct gw_converter *c, struct gw_rec_counter counter);

/* The index of the counter that the probe defined with `id`, if it has that scope; else GW_NONE. */
uint32_t gw_convert_counter_of(const struct gw_converter *c, uint32_t id,
                               enum gw_counter_scope scope);

void gw_write_metric(struct gw_timeline *t, int64_t time, uint32_t counter, double value);

/* Starts a series for the HDF5 file. Rows go to the one that was started last. */
void gw_series_begin(struct gw_converter *c, struct gw_part_series series);
void gw_series_add_row(struct gw_converter *c, int64_t time, const double *values);

/* Checks and spools a READING record; a thread's is also written on `t`. */
void gw_convert_reading(struct gw_converter *c, struct gw_timeline *t, uint32_t tid,
                        const struct gw_record *record, int64_t time);

/* Adds to the count of an instruction. Its text and kernel are the part's. */
void gw_convert_pc_samples(struct gw_converter *c, struct gw_rec_pc_samples samples);

/* ---- samples.c and stacks.c: what the recorder read; after the last process ---- */

void gw_convert_samples(struct gw_converter *c);
void gw_convert_stacks(struct gw_converter *c);

/* ---- join.c: kernels, and what is learnt of them separately ---- */

/* Of as much of a name, mangled or not, as all demanglers agree on; 0 if that is nothing. */
uint32_t gw_kernel_name_hash(const char *name);

void gw_join_kernel(struct gw_converter *c, const struct gw_rec_gpu *gpu, int64_t seen);
void gw_join_value(struct gw_converter *c, uint64_t dispatch, struct gw_dispatch_proof proof,
                   uint32_t counter, double value);
void gw_join_times(struct gw_converter *c, uint64_t dispatch, struct gw_dispatch_proof proof,
                   uint64_t start, uint64_t end);

/* Passes the kernels on, each with its times and values. */
void gw_join_finish(struct gw_converter *c);

/* The values of a kernel, as metrics at its end. */
void gw_write_kernel_values(struct gw_timeline *t, const struct gw_row *row);

/* ---- rocprofv3.c ---- */

/* The folder of a rank that ran under rocprofv3, or NULL. The caller owns it. */
char *gw_rocprofv3_folder(const char *journal_path, int32_t rank);

/* Does gw_join_finish() with all that rocprofv3 wrote of the current process. */
void gw_rocprofv3_join(struct gw_converter *c);

#endif
