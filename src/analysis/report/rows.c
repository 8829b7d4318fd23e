/* rows.c - making a report's rows, and sorting them into tables */
#include <stdarg.h>

#include "analysis/report/author.h"

void gw_add_row(json_t *table, const char *format, ...)
{
    json_error_t error;
    va_list arguments;
    va_start(arguments, format);
    json_t *row = json_vpack_ex(&error, 0, format, arguments);
    va_end(arguments);
    if (json_array_append_new(table, row))
        gw_die("can't make a row of the report: %s", error.text);
}

struct ordered_row {
    double number;
    size_t index;
};

static int compare_rows(const void *first, const void *second)
{
    const struct ordered_row *a = first, *b = second;
    return a->number != b->number ? GW_COMPARE(b->number, a->number)
                                  : GW_COMPARE(a->index, b->index);
}

void gw_add_table(json_t *report, const char *key, json_t *rows, const char *by, size_t limit)
{
    GW_VEC(struct ordered_row) order = {0};
    for (size_t i = 0; i < json_array_size(rows); i++)
        GW_PUSH(order, {gw_json_number(json_array_get(rows, i), by), i});
    GW_SORT(order, compare_rows);
    json_t *sorted = json_array();
    order.count = GW_MIN(order.count, limit);
    GW_EACH (row, order)
        json_array_append(sorted, json_array_get(rows, row->index));
    json_object_set_new(report, key, sorted);
    json_decref(rows);
    free(order.at);
}
