/* report.c - `gpuwrap report` and `gpuwrap diff` */
#include "analysis/report.h"

#include "cli/results.h"

static json_t *report_on(const char *operand, const struct gw_options *options)
{
    gw_results_merge_if_due(operand);
    struct gw_trace *trace = gw_trace_open(operand);
    struct gw_window window = gw_window_of(trace, options->from, options->to, options->ranks);
    json_t *report = gw_report(trace, &window, GW_NO_DEADLINE);
    gw_trace_close(trace);
    return report;
}

static size_t count_operands(const struct gw_options *options)
{
    size_t count = 0;
    while (options->operands[count])
        count++;
    return count;
}

int gw_report_command(char **arguments)
{
    struct gw_options options = gw_options_parse(GW_REPORT, arguments);
    if (count_operands(&options) != 1)
        gw_usage_error("report needs one trace: an output directory, or an .otf2 file");
    json_t *report = report_on(*options.operands, &options);
    if (options.json)
        gw_print_json(stdout, report);
    else
        gw_report_print(stdout, report, options.rows, gw_wants_colour(stdout));
    gw_finish_output(stdout);
    json_decref(report);
    return 0;
}

static bool is_complete(const json_t *report)
{
    return json_is_true(json_object_get(report, "complete"));
}

int gw_diff_command(char **arguments)
{
    struct gw_options options = gw_options_parse(GW_DIFF, arguments);
    if (count_operands(&options) != 2)
        gw_usage_error("diff needs two traces: output directories, or .otf2 files");
    json_t *before = report_on(options.operands[0], &options);
    json_t *after = report_on(options.operands[1], &options), *diff = gw_diff(before, after);
    if (options.json)
        gw_print_json(stdout, diff);
    else
        gw_diff_print(stdout, diff, options.rows, gw_wants_colour(stdout));
    gw_finish_output(stdout);

    double percent = 100 * gw_json_number(json_object_get(diff, "wall"), "ratio");
    bool slower = options.fail_above >= 0 && percent > options.fail_above;
    /* A run that was cut off may be shorter, but it is not faster. */
    bool cut_off = options.fail_above >= 0 && is_complete(before) && !is_complete(after);
    if (slower)
        gw_warn("the second run is %.1f%% slower, and --fail-above allows %g%%", percent,
                options.fail_above);
    else if (cut_off)
        gw_warn("the second run is incomplete, so --fail-above can't pass it");
    json_decref(before);
    json_decref(after);
    json_decref(diff);
    return slower || cut_off ? GW_EXIT_FAILURE : 0;
}
