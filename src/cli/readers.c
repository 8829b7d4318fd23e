/* readers.c - the commands that read a trace: report, diff, export and view */
#include <unistd.h>

#include "analysis/report.h"
#include "cli/results.h"
#include "export/export.h"

struct subject {
    struct gw_trace *trace;
    struct gw_window window;
    struct gw_document *report;
};

static void need_operands(const struct gw_options *options, size_t needed, const char *complaint)
{
    size_t count = 0;
    while (options->operands[count])
        count++;
    if (count != needed)
        gw_usage_error("%s", complaint);
}

static struct subject open_subject(const char *operand, const struct gw_options *options,
                                   bool with_report)
{
    struct gw_error error = {0};
    struct subject s = {0};
    gw_results_merge_if_due(operand);
    if (!(s.trace = gw_trace_open(operand, &error)))
        gw_die("%s", error.text);
    if (!gw_window_choose(&s.window, s.trace, options->from, options->to, options->ranks, &error))
        gw_usage_error("%s", error.text);
    if (with_report && !(s.report = gw_report(s.trace, &s.window, &error)))
        gw_die("%s", error.text);
    return s;
}

static void close_subject(struct subject *s)
{
    gw_document_free(s->report);
    gw_trace_close(s->trace);
}

static void print(const struct gw_document *document, const struct gw_options *options,
                  void (*for_people)(FILE *, const struct gw_document *, size_t, bool))
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool colour =
        isatty(STDOUT_FILENO) && !(refusal && *refusal) && terminal && strcmp(terminal, "dumb");
    if (options->json)
        gw_document_print(stdout, document);
    else
        for_people(stdout, document, options->rows, colour);
    if (fflush(stdout) || ferror(stdout))
        gw_die("can't write the output: %m");
}

int gw_report_command(char **arguments)
{
    struct gw_options options = gw_options_parse(GW_REPORT, arguments);
    need_operands(&options, 1, "report needs one trace: an output directory, or an .otf2 file");
    struct subject s = open_subject(*options.operands, &options, true);
    print(s.report, &options, gw_report_print);
    close_subject(&s);
    return 0;
}

/* Why a run that looks no longer may still be slower; or NULL. */
static const char *flaw_of(const struct subject *before, const struct subject *after)
{
    if (json_is_true(json_object_get(after->report->json, "failed")))
        return "failed";
    if (after->trace->ends_early)
        return "is incomplete, as its trace ends early";
    bool fewer = gw_json_number(after->report->json, "ranks") <
                 gw_json_number(before->report->json, "ranks");
    return !after->trace->complete && fewer ? "is incomplete, with fewer ranks" : NULL;
}

int gw_diff_command(char **arguments)
{
    struct gw_options options = gw_options_parse(GW_DIFF, arguments);
    need_operands(&options, 2, "diff needs two traces: output directories, or .otf2 files");
    struct subject before = open_subject(options.operands[0], &options, true);
    struct subject after = open_subject(options.operands[1], &options, true);
    struct gw_document *diff = gw_diff(before.report, after.report);
    print(diff, &options, gw_diff_print);

    double percent = 100 * gw_json_number(json_object_get(diff->json, "wall"), "ratio");
    bool slower = options.fail_above >= 0 && percent > options.fail_above;
    const char *flaw = options.fail_above >= 0 ? flaw_of(&before, &after) : NULL;
    if (slower)
        gw_warn("the second run is %.1f%% slower, and --fail-above allows %g%%", percent,
                options.fail_above);
    else if (flaw)
        gw_warn("the second run %s, so --fail-above can't pass it", flaw);
    gw_document_free(diff);
    close_subject(&before);
    close_subject(&after);
    return slower || flaw ? GW_EXIT_FAILURE : 0;
}

static int write_files(const struct gw_options *options, bool page)
{
    struct gw_error error = {0};
    need_operands(options, 1, "name one trace: an output directory, or an .otf2 file");
    struct subject s = open_subject(*options->operands, options, false);
    bool done = gw_export(s.trace, s.window, options, page, stdout, &error);
    fflush(stdout);
    if (!done)
        gw_die("%s", error.text);
    close_subject(&s);
    return 0;
}

int gw_export_command(char **arguments)
{
    struct gw_options options = gw_options_parse(GW_EXPORTING, arguments);
    if (!gw_export_is_wanted(&options))
        gw_usage_error(
            "export needs --format pftrace, csv, json or folded, or --stats or --summary");
    return write_files(&options, false);
}

int gw_view_command(char **arguments)
{
    struct gw_options options = gw_options_parse(GW_VIEW, arguments);
    return write_files(&options, true);
}
