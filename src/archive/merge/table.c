/* table.c - HDF5 tables that are written a row at a time, in bounded memory */
#include "archive/merge/table.h"

#include <assert.h>

enum { CHUNK_ROWS = 16384, SMALL_ROWS = 256 };

struct gw_table gw_table_create(hid_t file, const char *name, const struct gw_column *columns,
                                size_t count)
{
    return (struct gw_table){gw_h5_group(file, name), columns, count,
                             gw_zalloc(count, sizeof(hid_t)),
                             .buffer = gw_realloc(NULL, count * CHUNK_ROWS, sizeof(int64_t))};
}

static hid_t create_column(const struct gw_table *table, const struct gw_column *column)
{
    hid_t type =
        gw_h5(column->labels ? H5Tenum_create(H5T_NATIVE_INT64)
                             : H5Tcopy(column->is_real ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64));
    for (int64_t value = 0; column->labels && column->labels[value]; value++)
        gw_h5(H5Tenum_insert(type, column->labels[value], &value));
    hsize_t rows = table->buffered;
    char *name = gw_h5_free_name(table->group, column->name);
    hid_t dataset = gw_h5_dataset(table->group, name, column->units, type, 1, &rows,
                                  rows > SMALL_ROWS ? &rows : NULL);
    free(name);
    H5Tclose(type);
    return dataset;
}

static void flush(struct gw_table *table)
{
    hsize_t start = table->written, count = table->buffered, size = start + count;
    for (size_t i = 0; i < table->column_count; i++) {
        if (start)
            gw_h5(H5Dset_extent(table->datasets[i], &size));
        else
            table->datasets[i] = create_column(table, &table->columns[i]);
        gw_h5_write(table->datasets[i], 1, &start, &count, table->buffer + i * CHUNK_ROWS);
    }
    table->written = size;
    table->buffered = 0;
}

void gw_table_add(struct gw_table *table, const int64_t *row, size_t count)
{
    assert(count == table->column_count);
    if (table->buffered == CHUNK_ROWS)
        flush(table);
    for (size_t i = 0; i < count; i++)
        table->buffer[i * CHUNK_ROWS + table->buffered] = row[i];
    table->buffered++;
}

void gw_table_finish(struct gw_table *table)
{
    if (!table->finished)
        flush(table);
    table->finished = true;
}

void gw_table_close(struct gw_table *table)
{
    gw_table_finish(table);
    for (size_t i = 0; i < table->column_count; i++)
        gw_h5(H5Dclose(table->datasets[i]));
    gw_h5(H5Gclose(table->group));
    free(table->datasets);
    free(table->buffer);
}
