/* report.h - why a job is slow, and who is at fault: docs/report.md describes the object */
#ifndef GW_REPORT_H
#define GW_REPORT_H

#include <jansson.h>
#include <stdio.h>

#include "analysis/study.h"

/* NULL if it can't be done by `deadline`, on CLOCK_MONOTONIC. The caller owns the result. */
json_t *gw_report(const struct gw_trace *trace, const struct gw_window *window, int64_t deadline);

static inline double gw_json_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* The breakdown of time and the findings. */
void gw_report_print_head(FILE *out, const json_t *report);

/* Tables have at most `rows` rows. */
void gw_report_print(FILE *out, const json_t *report, size_t rows, bool colour);

/* What changed from one report to another. The caller owns the result. */
json_t *gw_diff(const json_t *before, const json_t *after);
void gw_diff_print(FILE *out, const json_t *diff, size_t rows, bool colour);

/* Whether `out` is a terminal whose user has not asked for plain text. */
bool gw_wants_colour(FILE *out);

/* Both end the process if the output can't be written. */
void gw_print_json(FILE *out, const json_t *value);
void gw_finish_output(FILE *out);

#endif
