/* layout.c - tables, paragraphs and colour */
#include "analysis/report/layout.h"

#include <math.h>

#include "analysis/report/draft.h"

enum { LINE_WIDTH = 100 };

void gw_sheet_text(const struct gw_sheet *sheet, enum gw_style style, const char *text)
{
    static const char *const codes[] = {[GW_BOLD] = "1", [GW_ALARM] = "1;31", [GW_CALM] = "32"};
    char *line = gw_text_valid(text, true);
    if (sheet->colour && style)
        fprintf(sheet->out, "\033[%sm%s\033[0m", codes[style], line);
    else
        fputs(line, sheet->out);
    free(line);
}

void gw_sheet_paragraph(const struct gw_sheet *sheet, int indent, const char *text)
{
    char *line = gw_text_valid(text, true);
    for (const char *at = line; *at; at += *at == ' ') {
        size_t length = strlen(at), room = LINE_WIDTH - indent;
        const char *gap = length > room ? memrchr(at, ' ', room + 1) : at + length;
        gap = gap ? gap : strchrnul(at, ' ');
        fprintf(sheet->out, "%*s%.*s\n", indent, "", (int)(gap - at), at);
        at = gap;
    }
    free(line);
}

char *gw_cell_text(const json_t *value, int cell)
{
    if (cell == GW_WORDS)
        return gw_text_valid(json_is_string(value) ? json_string_value(value) : "", true);
    if (!json_is_number(value))
        return gw_format("-");
    double number = json_number_value(value), size = fmin(fabs(number), 0x1p63);
    const char *sign = number < 0 ? "-" : cell & GW_SIGNED && number > 0 ? "+" : "";
    switch (cell & ~GW_SIGNED) {
    case GW_SECONDS:
        return gw_format("%s%s", sign,
                         size ? GW_TIME(llround(fmin(size * GW_NS_PER_S, 0x1p62))) : "0");
    case GW_BYTES:
        return gw_format("%s%s", sign, GW_SIZE(size));
    case GW_PERCENT:
        return gw_format("%s%.*f%%", sign, cell & GW_SIGNED ? 1 : 0, 100 * size);
    case GW_AMOUNT:
        if (size < 1000)
            return gw_format("%s%.3g", sign, size);
        /* fall through */
    case GW_NUMBER:
        return gw_format("%s%s", sign, GW_COUNT(size));
    default:
        return gw_format("%.0f", number);
    }
}

/* Characters, which is near enough to columns. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static void print_row(const struct gw_sheet *sheet, const struct gw_table_layout *layout,
                      const int *widths, const json_t *row)
{
    for (const struct gw_column_layout *column = layout->columns; column->key; column++) {
        int width = widths[column - layout->columns];
        if (!width)
            continue;
        char *text = row ? gw_cell_text(json_object_get(row, column->key), column->cell)
                         : gw_format("%s", column->title);
        int padding = width - width_of(text);
        if (column->cell == GW_WORDS)
            fprintf(sheet->out, "  %s%*s", text, column[1].key ? padding : 0, "");
        else
            fprintf(sheet->out, "  %*s%s", padding, "", text);
        free(text);
    }
    fputc('\n', sheet->out);
}

void gw_sheet_table(const struct gw_sheet *sheet, const struct gw_document *document,
                    const struct gw_table_layout *layout)
{
    size_t count = gw_document_count(document, layout->key);
    size_t shown = layout->whole ? count : GW_MIN(count, sheet->rows);
    bool picks = shown < count && layout->longest;
    json_t *candidates = json_array(), *chosen = json_object();
    for (size_t i = 0; i < (picks ? count : shown); i++)
        json_array_append_new(candidates, gw_document_row(document, layout->key, i));
    gw_add_table(chosen, "", candidates, picks ? layout->longest : "", shown);
    const json_t *rows = json_object_get(chosen, "");
    int widths[GW_LENGTH(layout->columns)] = {0};
    for (const struct gw_column_layout *column = layout->columns; column->key; column++) {
        int width = strlen(column->title);
        bool any = column->cell != GW_SECONDS;
        for (size_t i = 0; i < shown; i++) {
            const json_t *value = json_object_get(json_array_get(rows, i), column->key);
            char *text = gw_cell_text(value, column->cell);
            width = GW_MAX(width, width_of(text));
            any |= json_number_value(value) != 0;
            free(text);
        }
        widths[column - layout->columns] = any ? width : 0;
    }
    if (count) {
        fputc('\n', sheet->out);
        gw_sheet_text(sheet, GW_BOLD, layout->title);
        fputc('\n', sheet->out);
        print_row(sheet, layout, widths, NULL);
    }
    for (size_t i = 0; i < shown; i++)
        print_row(sheet, layout, widths, json_array_get(rows, i));
    if (shown < count)
        fprintf(sheet->out, "  and %s more\n", GW_COUNT(count - shown));
    json_decref(chosen);
}
