/* json.c - the Trace Event format, which Perfetto, Chrome and many scripts read */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "export/formats.h"
#include "util/file.h"

/* With 15 digits, microseconds keep their three decimals for eleven days, and gain no others. */
enum { FORMAT = JSON_COMPACT | JSON_REAL_PRECISION(15) };

struct writer {
    struct gw_source *source;
    FILE *file;
    const char *separator;
    GW_VEC(char) text;
    struct gw_map named; /* sampled threads */
};

/* The trace's text is valid already. */
#define SET(object, key, value) json_object_set_new_nocheck(object, key, value)
#define TEXT(text) json_string_nocheck(text)

static int append(const char *bytes, size_t size, void *self)
{
    GW_APPEND(((struct writer *)self)->text, bytes, size);
    return 0;
}

/* Takes the value. */
static void put(struct writer *w, const char *before, json_t *value)
{
    w->text.count = 0;
    append(before, strlen(before), w);
    json_dump_callback(value, append, w, FORMAT);
    fwrite(w->text.at, 1, w->text.count, w->file);
    json_decref(value);
}

/* Processes and threads have the numbers that they have in the pftrace. */
static json_t *begin_event(const struct writer *w, const char *phase, uint32_t location,
                           const char *name)
{
    const struct gw_trace *trace = w->source->trace;
    json_t *event = json_object();
    SET(event, "ph", TEXT(phase));
    SET(event, "pid", json_integer(gw_source_process(w->source, location) - trace->groups.at + 1));
    SET(event, "tid", json_integer(trace->groups.count + location + 1));
    SET(event, "name", TEXT(name));
    return event;
}

static void end_event(struct writer *w, json_t *event, json_t *arguments)
{
    SET(event, "args", arguments);
    put(w, w->separator, event);
    w->separator = ",\n";
}

/* A whole number keeps all its digits. */
static json_t *number_of(double real)
{
    return !isfinite(real)                              ? json_null()
           : real == trunc(real) && fabs(real) < 0x1p63 ? json_integer(real)
                                                        : json_real(real);
}

static json_t *value_of(const struct gw_field *field)
{
    if (field->type == GW_FIELD_TEXT)
        return TEXT(field->text);
    if (field->type == GW_FIELD_REAL)
        return number_of(field->real);
    if (field->type == GW_FIELD_ADDRESS)
        return json_sprintf("0x%" PRIx64, field->number);
    return field->type == GW_FIELD_SIGNED || field->number <= INT64_MAX
               ? json_integer(field->number)
               : json_sprintf("%" PRIu64, field->number);
}

static void write_slice(struct writer *w, const struct gw_slice *slice, const char *name,
                        enum gw_group group, bool starts_flow)
{
    json_t *event = begin_event(w, "X", slice->location, name), *arguments = json_object();
    SET(event, "ts", json_real(slice->start / 1e3));
    SET(event, "dur", json_real((slice->end - slice->start) / 1e3));
    if (slice->link) {
        SET(event, "bind_id", json_sprintf("0x%" PRIx64, slice->link));
        SET(event, starts_flow ? "flow_out" : "flow_in", json_true());
    }
    SET(event, "cat", TEXT(gw_group_labels[group]));
    SET(arguments, "rank", json_integer(w->source->trace->locations.at[slice->location].rank));
    GW_EACH (field, slice->fields) {
        int repeats = gw_field_repeats(slice, field);
        char *numbered = repeats ? gw_format("%s %d", field->name, repeats + 1) : NULL;
        SET(arguments, numbered ? numbered : field->name, value_of(field));
        free(numbered);
    }
    end_event(w, event, arguments);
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
    json_t *event =
        begin_event(w, "C", series->location, w->source->trace->members.at[series->member].name);
    (void)to;
    SET(event, "ts", json_real(from / 1e3));
    end_event(w, event, json_pack("{so}", gw_curve_place(w->source, series), number_of(value)));
}

/* Sampled threads are numbered after the locations. */
static void on_frame(void *self, const struct gw_sampled_thread *thread, const char *name,
                     int64_t time)
{
    struct writer *w = self;
    const struct gw_trace *trace = w->source->trace;
    json_int_t id = trace->groups.count + trace->locations.count + thread->number + 1;
    if (!gw_map_visit(&w->named, thread->number)) {
        json_t *event = begin_event(w, "M", thread->location, "thread_name");
        SET(event, "tid", json_integer(id));
        end_event(w, event, json_pack("{ss}", "name", GW_SAMPLES_TRACK(w->source, thread)));
    }
    json_t *event = begin_event(w, name ? "B" : "E", thread->location, name ? name : "");
    SET(event, "tid", json_integer(id));
    SET(event, "ts", json_real(time / 1e3));
    end_event(w, event, json_object());
}

static void write_name(struct writer *w, uint32_t location, const char *of, const char *name)
{
    end_event(w, begin_event(w, "M", location, of), json_pack("{ss}", "name", name));
}

static void write_names(struct writer *w, const struct gw_trace_rank *rank)
{
    const struct gw_trace_group *named = NULL;
    for (uint32_t i = rank->first_location; i < rank->first_location + rank->location_count; i++) {
        const struct gw_trace_location *location = &w->source->trace->locations.at[i];
        if (location->kind == GW_TRACE_THREAD && named != gw_source_process(w->source, i))
            write_name(w, i, "process_name", (named = gw_source_process(w->source, i))->name);
        if (location->kind != GW_TRACE_METRICS)
            write_name(w, i, "thread_name", location->name);
    }
}

/* The events are too many to hold, so the object around them is spelt out. */
void gw_write_json(struct gw_source *source, struct gw_outputs *outputs)
{
    static const char suffix[] = "_results.json";
    struct writer w = {source, gw_outputs_create(outputs, suffix), .separator = "\n"};
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", w.file);
    GW_EACH (rank, source->ranks)
        write_names(&w, rank);
    gw_walk_ranks(source,
                  &(struct gw_sink){&w, NULL, on_end, on_message, on_counter, .fields = true,
                                    .links = true, .frame = on_frame},
                  "writing JSON");
    put(&w, "\n],\"otherData\":",
        json_pack("{ss sb}", "command", source->command ? source->command : "", "complete",
                  source->trace->complete));
    fputs("}\n", w.file);
    gw_outputs_finish(outputs, w.file, suffix);
    gw_map_free(&w.named);
    free(w.text.at);
}
