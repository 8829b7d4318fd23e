/* document.h - a JSON object whose long tables are made a row at a time
 *
 * A row takes over a kilobyte as JSON, and a table may have one for each of a million names. */
#ifndef GW_DOCUMENT_H
#define GW_DOCUMENT_H

#include <jansson.h>
#include <stdio.h>

#include "util/vec.h"

typedef GW_VEC(struct gw_ranked {
    double weight;
    uint64_t item;
}) gw_ranking;

/* Puts the heaviest first, and of equals the lowest item; then keeps at most `limit`. */
void gw_ranking_cut(gw_ranking *ranking, size_t limit);

struct gw_long_table {
    const char *key;
    gw_ranking rows;
    json_t *(*make_row)(const struct gw_long_table *table, size_t item);
    void *items; /* for `make_row`; the document frees them */
    void *context;
};

struct gw_document {
    json_t *json; /* has null in place of each long table */
    GW_VEC(struct gw_long_table) tables;
    void (*release)(struct gw_document *); /* frees the document, and what it is part of */
};

void gw_document_add(struct gw_document *document, struct gw_long_table table);
void gw_document_free(struct gw_document *document); /* accepts NULL */

/* These take the key of any table, long or not. The caller owns the row. */
size_t gw_document_count(const struct gw_document *document, const char *key);
json_t *gw_document_row(const struct gw_document *document, const char *key, size_t index);

void gw_document_print(FILE *out, const struct gw_document *document);

/* ---- Short tables ---- */

/* Appends json_pack()'s result. */
#define gw_add_row(table, ...) json_array_append_new(table, json_pack(__VA_ARGS__))

/* Adds `rows` to the object, sorted by the falling number `by`, and cut to `limit`. */
void gw_add_table(json_t *object, const char *key, json_t *rows, const char *by, size_t limit);

static inline double gw_json_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline const char *gw_json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

#endif
