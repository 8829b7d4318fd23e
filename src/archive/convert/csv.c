/* csv.c - reading chosen columns of a CSV file that has a row of headings */
#include "archive/convert/csv.h"

#include <csv.h>

#include "util/vec.h"

struct reading {
    const char *const *headings;
    size_t count;
    gw_csv_sink *sink;
    void *context;
    bool has_headings;
    GW_VEC(size_t) wanted_as; /* by the file's column; `count` if it is not wanted */
    size_t column;
    char **row;
};

static void take_field(void *field, size_t size, void *data)
{
    struct reading *r = data;
    size_t column = r->column++, index = 0;
    if (!r->has_headings) {
        while (index < r->count && strcmp(r->headings[index], field))
            index++;
        GW_PUSH(r->wanted_as, index);
    } else if (column < r->wanted_as.count && (index = r->wanted_as.at[column]) < r->count) {
        r->row[index] = memcpy(gw_realloc(r->row[index], size + 1, 1), field, size + 1);
    }
}

static void end_row(int ending, void *data)
{
    struct reading *r = data;
    /* A row that the file's end has ended may have lost digits. */
    bool whole = ending != -1 && r->column == r->wanted_as.count;
    if (r->has_headings)
        r->sink(r->context, whole ? (const char *const *)r->row : NULL);
    r->has_headings = true;
    r->column = 0;
}

bool gw_csv_read(const char *path, const char *const *headings, size_t count, gw_csv_sink *sink,
                 void *context, struct gw_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return gw_fail(error, "%m");
    struct reading r = {headings, count, sink, context, .row = gw_zalloc(count, sizeof(char *))};
    struct csv_parser parser;
    char bytes[16384];
    csv_init(&parser, CSV_APPEND_NULL);
    for (size_t size; !gw_failed(error) && !feof(file);) {
        size = fread(bytes, 1, sizeof bytes, file);
        if (ferror(file))
            gw_fail(error, "%m");
        else if (csv_parse(&parser, bytes, size, take_field, end_row, &r) != size)
            gw_fail(error, "%s", csv_strerror(csv_error(&parser)));
    }
    csv_fini(&parser, take_field, end_row, &r);
    csv_free(&parser);
    fclose(file);
    for (size_t i = 0; i < count; i++)
        free(r.row[i]);
    free(r.row);
    free(r.wanted_as.at);
    return !gw_failed(error);
}
