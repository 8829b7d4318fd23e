/* json.c - the Trace Event format, which Perfetto, Chrome and many scripts read */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "export/buffer.h"
#include "export/formats.h"

struct writer {
    struct gw_source *source;
    FILE *file;
    struct gw_map numbers;
    GW_VEC(char *) quoted;
    const char *separator;
};

static char *quote(const char *text)
{
    json_t *string = json_string(text);
    char *result = json_dumps(string, JSON_ENCODE_ANY);
    if (!result)
        gw_die("out of memory");
    json_decref(string);
    return result;
}

/* For text that lasts as long as the source. */
static const char *quoted(struct writer *w, const char *text)
{
    uint32_t number = gw_text_number(&w->numbers, text);
    while (w->quoted.count <= number)
        GW_PUSH(w->quoted, quote(text));
    return w->quoted.at[number];
}

/* Processes and threads have the numbers that they have in the pftrace. */
static void begin_event(struct writer *w, char phase, uint32_t location, const char *quoted_name)
{
    const struct gw_trace *trace = w->source->trace;
    fprintf(w->file, "%s{\"ph\":\"%c\",\"pid\":%td,\"tid\":%zu,\"name\":%s", w->separator, phase,
            gw_source_process(w->source, location) - trace->groups.at + 1,
            trace->groups.count + location + 1, quoted_name);
    w->separator = ",\n";
}

static void put_microseconds(struct writer *w, const char *key, int64_t ns)
{
    fprintf(w->file, ",\"%s\":%" PRId64 ".%03" PRId64, key, ns / 1000, ns % 1000);
}

static void put_field(struct writer *w, const struct gw_field *field, int repeats)
{
    const char *key = quoted(w, field->name);
    if (repeats)
        fprintf(w->file, ",%.*s %d\":", (int)strlen(key) - 1, key, repeats + 1);
    else
        fprintf(w->file, ",%s:", key);
    if (field->type == GW_FIELD_TEXT)
        fputs(quoted(w, field->text), w->file);
    else if (field->type == GW_FIELD_REAL && !isfinite(field->real))
        fputs("null", w->file);
    else if (field->type == GW_FIELD_REAL)
        fprintf(w->file, "%.17g", field->real);
    else if (field->type == GW_FIELD_ADDRESS)
        fprintf(w->file, "\"0x%" PRIx64 "\"", field->number);
    else if (field->type == GW_FIELD_SIGNED)
        fprintf(w->file, "%" PRId64, (int64_t)field->number);
    else
        fprintf(w->file, "%" PRIu64, field->number);
}

static void write_slice(struct writer *w, const struct gw_slice *slice, const char *name,
                        enum gw_group group, bool starts_flow)
{
    begin_event(w, 'X', slice->location, quoted(w, name));
    put_microseconds(w, "ts", slice->start);
    put_microseconds(w, "dur", slice->end - slice->start);
    if (slice->link)
        fprintf(w->file, ",\"bind_id\":\"0x%" PRIx64 "\",\"flow_%s\":true", slice->link,
                starts_flow ? "out" : "in");
    fprintf(w->file, ",\"cat\":%s,\"args\":{\"rank\":%d", quoted(w, gw_group_labels[group]),
            w->source->trace->locations.at[slice->location].rank);
    GW_EACH (field, slice->fields)
        put_field(w, field, gw_field_repeats(slice, field));
    fputs("}}", w->file);
}

static void on_end(void *self, const struct gw_slice *slice)
{
    struct writer *w = self;
    const struct gw_name *name = &w->source->names.at[slice->name];
    write_slice(w, slice, name->text, name->group,
                !gw_source_on_stream(w->source, slice->location));
}

static void on_message(void *self, const struct gw_message_end *end)
{
    struct writer *w = self;
    struct gw_field fields[GW_MESSAGE_FIELDS];
    struct gw_slice instant = {end->location, .start = end->time, .end = end->time,
                               .link = end->link, .fields = {fields, .count = GW_MESSAGE_FIELDS}};
    write_slice(w, &instant, gw_message_describe(w->source, end, fields), GW_GROUP_MPI, end->sends);
}

static void on_counter(void *self, uint32_t index, int64_t from, int64_t to, double value)
{
    struct writer *w = self;
    const struct gw_curve *series = gw_interned(&w->source->series, index);
    (void)to;
    begin_event(w, 'C', series->location,
                quoted(w, w->source->trace->members.at[series->member].name));
    put_microseconds(w, "ts", from);
    fprintf(w->file, ",\"args\":{%s:%.17g}}", quoted(w, gw_curve_place(w->source, series)), value);
}

static void write_name(struct writer *w, uint32_t location, const char *of, const char *name)
{
    begin_event(w, 'M', location, of);
    fprintf(w->file, ",\"args\":{\"name\":%s}}", quoted(w, name));
}

static void write_names(struct writer *w, const struct gw_trace_rank *rank)
{
    const struct gw_trace_group *named = NULL;
    for (uint32_t i = rank->first_location; i < rank->first_location + rank->location_count; i++) {
        const struct gw_trace_location *location = &w->source->trace->locations.at[i];
        if (location->kind == GW_TRACE_THREAD && named != gw_source_process(w->source, i))
            write_name(w, i, "\"process_name\"", (named = gw_source_process(w->source, i))->name);
        if (location->kind != GW_TRACE_METRICS)
            write_name(w, i, "\"thread_name\"", location->name);
    }
}

void gw_write_json(struct gw_source *source, struct gw_outputs *outputs)
{
    static const char suffix[] = "_results.json";
    struct writer w = {source, gw_outputs_create(outputs, suffix), .separator = "\n"};
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", w.file);
    GW_EACH (rank, source->ranks)
        write_names(&w, rank);
    gw_walk_ranks(
        source,
        &(struct gw_sink){&w, NULL, on_end, on_message, on_counter, .fields = true, .links = true},
        "writing JSON");
    fprintf(w.file, "\n],\"otherData\":{\"command\":%s,\"complete\":%s}}\n",
            quoted(&w, source->command ? source->command : ""),
            source->trace->complete ? "true" : "false");
    gw_outputs_finish(outputs, w.file, suffix);
    GW_EACH (text, w.quoted)
        free(*text);
    free(w.quoted.at);
    gw_map_free(&w.numbers);
}
