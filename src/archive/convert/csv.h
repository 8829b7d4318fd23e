/* csv.h - reading chosen columns of a CSV file that has a row of headings */
#ifndef GW_CONVERT_CSV_H
#define GW_CONVERT_CSV_H

#include <stddef.h>

#include "util/error.h"

/* `row` has a field for each heading that was asked for, or NULL where the file lacks it. It is
 * NULL itself for a row that does not fit the headings. */
typedef void gw_csv_sink(void *context, const char *const *row);

/* Fails if the file can't be read to its end. The cause does not name the file. */
bool gw_csv_read(const char *path, const char *const *headings, size_t count, gw_csv_sink *sink,
                 void *context, struct gw_error *error);

#endif
