/* table.h - HDF5 tables that are written a row at a time, in bounded memory */
#ifndef GW_TABLE_H
#define GW_TABLE_H

#include <stdbool.h>
#include <stdint.h>

#include "archive/merge/h5.h"
#include "util/vec.h"

/* Every column holds 64-bit values; compression takes back the bytes that they do not use. */
struct gw_column {
    const char *name, *units;
    const char *const *labels; /* for an enumeration; ends with NULL */
    bool is_real;              /* its values come from gw_bits_of() */
};

struct gw_table {
    hid_t group;
    const struct gw_column *columns;
    size_t column_count;
    hid_t *datasets;
    int64_t *buffer; /* column by column */
    size_t buffered, written;
    bool finished;
};

struct gw_table gw_table_create(hid_t file, const char *name, const struct gw_column *columns,
                                size_t count);
void gw_table_add(struct gw_table *table, const int64_t *row, size_t count);

/* Writes the last rows, so that all of `datasets` exist. Closing does this too. */
void gw_table_finish(struct gw_table *table);
void gw_table_close(struct gw_table *table);

#define GW_TABLE(file, name, columns) gw_table_create(file, name, columns, GW_LENGTH(columns))
#define GW_TABLE_ADD(table, ...)                                                                   \
    gw_table_add(table, (int64_t[]){__VA_ARGS__},                                                  \
                 sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

#endif
