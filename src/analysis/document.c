/* document.c - sorting rows into tables, and printing them as they are made */
#include "analysis/document.h"

enum { DIGITS = 12 };

static int by_weight(const void *first, const void *second)
{
    const struct gw_ranked *a = first, *b = second;
    return a->weight != b->weight ? GW_COMPARE(b->weight, a->weight) : GW_COMPARE(a->item, b->item);
}

void gw_ranking_cut(gw_ranking *ranking, size_t limit)
{
    GW_SORT(*ranking, by_weight);
    ranking->count = GW_MIN(ranking->count, limit);
}

void gw_add_table(json_t *object, const char *key, json_t *rows, const char *by, size_t limit)
{
    gw_ranking order = {0};
    for (size_t i = 0; i < json_array_size(rows); i++)
        GW_PUSH(order, {gw_json_number(json_array_get(rows, i), by), i});
    gw_ranking_cut(&order, limit);
    json_t *sorted = json_array();
    GW_EACH (row, order)
        json_array_append(sorted, json_array_get(rows, row->item));
    json_object_set_new(object, key, sorted);
    json_decref(rows);
    free(order.at);
}

void gw_document_add(struct gw_document *document, struct gw_long_table table)
{
    gw_ranking_cut(&table.rows, SIZE_MAX);
    json_object_set_new(document->json, table.key, json_null());
    GW_PUSH(document->tables, table);
}

void gw_document_free(struct gw_document *document)
{
    if (!document)
        return;
    GW_EACH (table, document->tables) {
        free(table->rows.at);
        free(table->items);
    }
    free(document->tables.at);
    json_decref(document->json);
    document->release(document);
}

static const struct gw_long_table *long_table(const struct gw_document *document, const char *key)
{
    GW_EACH (table, document->tables)
        if (!strcmp(table->key, key))
            return table;
    return NULL;
}

size_t gw_document_count(const struct gw_document *document, const char *key)
{
    const struct gw_long_table *table = long_table(document, key);
    return table ? table->rows.count : json_array_size(json_object_get(document->json, key));
}

json_t *gw_document_row(const struct gw_document *document, const char *key, size_t index)
{
    const struct gw_long_table *table = long_table(document, key);
    return table ? table->make_row(table, table->rows.at[index].item)
                 : json_incref(json_array_get(json_object_get(document->json, key), index));
}

/* Prints `before`, and then a value that lies `depth` levels deep. Takes the value. */
static void print_value(FILE *out, const char *before, json_t *value, int depth)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_INDENT(1) | JSON_REAL_PRECISION(DIGITS));
    fputs(before, out);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        fputs(line, out);
        if (rest)
            fprintf(out, "\n%*s", depth, "");
    }
    free(text);
    json_decref(value);
}

void gw_document_print(FILE *out, const struct gw_document *document)
{
    const char *key, *before = "{\n ";
    json_t *value;
    json_object_foreach (document->json, key, value) {
        size_t count = gw_document_count(document, key);
        print_value(out, before, json_string(key), 1);
        for (size_t i = 0; i < count; i++)
            print_value(out, i ? ",\n  " : ": [\n  ", gw_document_row(document, key, i), 2);
        if (count)
            fputs("\n ]", out);
        else
            print_value(out, ": ", long_table(document, key) ? json_array() : json_incref(value),
                        1);
        before = ",\n ";
    }
    fputs("\n}\n", out);
}
