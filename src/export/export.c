/* export.c - choosing the exports, and where they go */
#include "export/export.h"

#include <ctype.h>

#include "export/formats.h"
#include "export/page/page.h"
#include "util/file.h"
#include "util/text.h"

static const struct format {
    const char *name;
    void (*write)(struct gw_source *source, struct gw_outputs *outputs);
} formats[] = {{"pftrace", gw_write_pftrace}, {"csv", gw_write_csv}, {"json", gw_write_json}};

struct export
{
    struct gw_trace *trace;
    struct gw_source source;
    struct gw_outputs outputs;
};

static void open_beside(struct export *export, const char *anchor)
{
    export->trace = gw_trace_open(anchor);
    gw_source_open(&export->source, export->trace, gw_window_of(export->trace, 0, -1, NULL));
    gw_outputs_open(&export->outputs, export->trace->stem, "");
}

/* As "_ranks-0-3_from-1.5s"; empty for the whole trace. The caller owns it. */
static char *part_name(const struct gw_options *options)
{
    enum { LONGEST_LIST = 40 };
    char *name = gw_format("%s", "");
    struct gw_path list;
    const char *ranks = options->ranks;
    if (ranks && strlen(ranks) > LONGEST_LIST)
        ranks = gw_path_format(&list, "%.*s-etc-%08x", (int)strcspn(ranks, ",") % LONGEST_LIST,
                               ranks, (uint32_t)gw_hash_text(0, ranks));
    if (ranks)
        gw_text_append(&name, GW_PATH("_ranks-%s", ranks));
    if (options->from > 0)
        gw_text_append(&name, GW_PATH("_from-%.13gs", options->from));
    if (options->to >= 0)
        gw_text_append(&name, GW_PATH("_to-%.13gs", options->to));
    for (char *c = name; *c; c++)
        if (isspace((unsigned char)*c))
            *c = '_';
    return name;
}

static void open_as_asked(struct export *export, const struct gw_options *options)
{
    if (!options->operands[0] || options->operands[1])
        gw_usage_error("name one trace: an output directory, or an .otf2 file");
    struct gw_trace *trace = export->trace = gw_trace_open(*options->operands);
    gw_source_open(&export->source, trace,
                   gw_window_of(trace, options->from, options->to, options->ranks));
    const char *own = basename(trace->stem), *name = options->name ? options->name : own;
    const char *directory = options->directory;
    if (directory && !gw_make_folders(directory))
        gw_die("can't make %s: %m", directory);
    /* A part must not pass for the whole, or replace it. With -o, the name is the user's affair. */
    char *part = options->name ? gw_format("%s", "") : part_name(options);
    const char *home = GW_PATH("%.*s", (int)(own - trace->stem), trace->stem);
    bool beside = !directory || gw_same_file(directory, *home ? home : ".");
    char *stem = gw_format("%s%s%s%s", directory ? directory : home, directory ? "/" : "", name,
                           beside ? part : "");
    gw_outputs_open(&export->outputs, stem, beside ? "" : part);
    free(stem);
    free(part);
}

static void close_export(struct export *export)
{
    gw_outputs_close(&export->outputs);
    gw_source_close(&export->source);
    gw_trace_close(export->trace);
}

static void list_and_close(struct export *export)
{
    GW_EACH (path, export->outputs.written)
        puts(*path);
    close_export(export);
}

static bool is_asked(const struct format *format, const struct gw_options *options)
{
    return gw_words_have(&options->output_formats, format->name) ||
           gw_words_have(&options->formats, format->name);
}

static void write_all(struct export *export, const struct gw_options *options,
                      FILE *standard_output)
{
    if (options->stats || gw_wants_summary(options))
        gw_write_stats(&export->source, &export->outputs, options, standard_output);
    for (const struct format *format = formats; format < formats + GW_LENGTH(formats); format++)
        if (is_asked(format, options))
            format->write(&export->source, &export->outputs);
}

bool gw_export_is_wanted(const struct gw_options *options)
{
    bool wanted = options->stats || gw_wants_summary(options);
    for (size_t i = 0; i < GW_LENGTH(formats); i++)
        wanted |= is_asked(&formats[i], options);
    return wanted;
}

void gw_export_results(const struct gw_options *options, const char *anchor, bool in_job)
{
    struct export export;
    open_beside(&export, anchor);
    /* Said first, since the job's time may end in the middle. */
    if (options->output_formats.count || options->stats)
        gw_warn("exporting to %s_*; 'gpuwrap export' can do this at any time", export.outputs.stem);
    write_all(&export, options, in_job ? NULL : stdout);
    close_export(&export);
}

void gw_export_formats(const struct gw_options *options)
{
    struct export export;
    open_as_asked(&export, options);
    write_all(&export, options, stdout);
    list_and_close(&export);
}

void gw_export_page(const struct gw_options *options)
{
    struct export export;
    open_as_asked(&export, options);
    gw_write_page(&export.source, &export.outputs, options->detail);
    list_and_close(&export);
}
