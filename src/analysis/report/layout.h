/* layout.h - arrays of JSON objects as tables for a terminal */
#ifndef GW_LAYOUT_H
#define GW_LAYOUT_H

#include "analysis/report.h"

enum gw_cell {
    GW_WORDS,
    GW_NUMBER,
    GW_RANK,
    GW_SECONDS,
    GW_BYTES,
    GW_PERCENT,
    GW_AMOUNT,
    GW_SIGNED = 8
};

struct gw_table_layout {
    const char *key, *title;
    struct gw_column_layout {
        const char *key, *title; /* a NULL key ends the list */
        int cell;                /* an enum gw_cell, to which GW_SIGNED may be added */
    } columns[12];
    bool whole;          /* it is never cut */
    const char *longest; /* if it must be cut, keep the rows with the most of this */
};

struct gw_sheet {
    FILE *out;
    size_t rows;
    bool colour;
};

enum gw_style { GW_PLAIN, GW_BOLD, GW_ALARM, GW_CALM };

/* Prints users' text with its control characters spelt out. */
void gw_sheet_text(const struct gw_sheet *sheet, enum gw_style style, const char *text);

/* Breaks lines between words; each starts with `indent` blanks. */
void gw_sheet_paragraph(const struct gw_sheet *sheet, int indent, const char *text);

/* Prints nothing for a table with no rows, and leaves out columns of times that are all zero. */
void gw_sheet_table(const struct gw_sheet *sheet, const struct gw_document *document,
                    const struct gw_table_layout *layout);

/* The caller owns the result. */
char *gw_cell_text(const json_t *value, int cell);

/* text.c: the breakdown of time, and the findings. */
void gw_print_head(const struct gw_sheet *sheet, const json_t *report);

#endif
