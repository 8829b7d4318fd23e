/* csv.c - rocprofv3's tables of events, with the rank in a last column */
#include <inttypes.h>

#include "export/formats.h"
#include "util/file.h"

/* Where a column's value comes from. A value that the archive lacks is left empty. */
enum origin {
    FIELD,
    AGENT_FIELD, /* a device's index; if it is absent, the host */
    KIND,
    OPERATION,
    AGENT,
    PROCESS,
    THREAD,
    VOLUME, /* the product of the fields NAME_x, NAME_y and NAME_z */
    COUNTER_NAME,
    COUNTER_VALUE,
    KERNEL_ID,
    SIZE,
    START,
    END,
    RANK,
};

struct column {
    const char *header;
    enum origin origin;
    const char *field;
};

/* clang-format off */
#define TIMES \
    {"Correlation_Id", FIELD, "correlation id"}, {"Start_Timestamp", START, NULL}, {"End_Timestamp", END, NULL}
#define RESOURCES \
    {"LDS_Block_Size", FIELD, "lds_bytes"}, {"Scratch_Size", FIELD, "scratch_bytes"}, \
    {"VGPR_Count", FIELD, "arch_vgpr"}, {"Accum_VGPR_Count", FIELD, "accum_vgpr"}, \
    {"SGPR_Count", FIELD, "sgpr"}
static const struct column call_columns[] = {
    {"Domain", KIND, NULL}, {"Function", OPERATION, NULL}, {"Process_Id", PROCESS, NULL}, {"Thread_Id", THREAD, NULL},
    TIMES, {"Rank", RANK, NULL},
}, kernel_columns[] = {
    {"Kind", KIND, NULL}, {"Agent_Id", AGENT, NULL}, {"Queue_Id", FIELD, "queue"},
    {"Stream_Id", FIELD, "stream"}, {"Thread_Id", FIELD, "thread"}, 
    {"Dispatch_Id", FIELD, "dispatch id"},
    {"Kernel_Id", KERNEL_ID, NULL}, {"Kernel_Name", OPERATION, NULL}, TIMES, RESOURCES,
    {"Workgroup_Size_X", FIELD, "workgroup_x"},
    {"Workgroup_Size_Y", FIELD, "workgroup_y"}, {"Workgroup_Size_Z", FIELD, "workgroup_z"},
    {"Grid_Size_X", FIELD, "grid_x"}, {"Grid_Size_Y", FIELD, "grid_y"},
    {"Grid_Size_Z", FIELD, "grid_z"}, {"Rank", RANK, NULL},
}, copy_columns[] = {
    {"Kind", KIND, NULL}, {"Direction", OPERATION, NULL}, {"Stream_Id", FIELD, "stream"},
    {"Source_Agent_Id", AGENT_FIELD, "source"}, {"Destination_Agent_Id", AGENT_FIELD, "destination"},
    TIMES, {"Bytes", FIELD, "bytes"}, {"Rank", RANK, NULL},
}, allocation_columns[] = {
    {"Kind", KIND, NULL}, {"Operation", OPERATION, NULL}, {"Agent_Id", AGENT_FIELD, "device"},
    {"Allocation_Size", SIZE, NULL}, {"Address", FIELD, "address"}, TIMES, {"Rank", RANK, NULL},
}, counter_columns[] = {
    {"Correlation_Id", FIELD, "correlation id"}, {"Dispatch_Id", FIELD, "dispatch id"},
    {"Agent_Id", AGENT, NULL}, {"Queue_Id", FIELD, "queue"}, {"Process_Id", PROCESS, NULL},
    {"Thread_Id", FIELD, "thread"}, {"Grid_Size", VOLUME, "grid"}, {"Kernel_Id", KERNEL_ID, NULL},
    {"Kernel_Name", OPERATION, NULL}, {"Workgroup_Size", VOLUME, "workgroup"}, RESOURCES,
    {"Counter_Name", COUNTER_NAME, NULL}, {"Counter_Value", COUNTER_VALUE, NULL}, {"Start_Timestamp", START, NULL},
    {"End_Timestamp", END, NULL}, {"Rank", RANK, NULL},
};
/* clang-format on */

/* A file for each table, and one for the kernels' counters. */
enum { COUNTERS = GW_TABLE_COUNT, FILE_COUNT };

struct writer {
    struct gw_source *source;
    struct gw_outputs *outputs;
    FILE *files[FILE_COUNT];
    const struct gw_field *counter; /* of the row that is being written */
};

void gw_csv_text(FILE *file, const char *text)
{
    /* A spreadsheet would run these as formulas. The quote itself keeps names distinct. */
    fputs(*text && strchr("=+-@\t\r'", *text) ? "\"'" : "\"", file);
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        fwrite(text, 1, quote + 1 - text, file);
        putc('"', file);
    }
    fputs(text, file);
    putc('"', file);
}

/* Each list ends with the rank. */
static const struct column *columns_of(int table)
{
    return table == COUNTERS                     ? counter_columns
           : table == GW_TABLE_KERNEL_DISPATCH   ? kernel_columns
           : table == GW_TABLE_MEMORY_COPY       ? copy_columns
           : table == GW_TABLE_MEMORY_ALLOCATION ? allocation_columns
                                                 : call_columns;
}

#define SUFFIX(table)                                                                              \
    ((table) == COUNTERS ? "_counter_collection.csv"                                               \
                         : GW_PATH("_%s_trace.csv", gw_table_stems[table]))

static FILE *file_of(struct writer *w, int table)
{
    if (!w->files[table]) {
        w->files[table] = gw_outputs_create(w->outputs, SUFFIX(table));
        const struct column *column = columns_of(table);
        do
            fprintf(w->files[table], "\"%s\"%c", column->header,
                    column->origin == RANK ? '\n' : ',');
        while (column++->origin != RANK);
    }
    return w->files[table];
}

/* The 1 of a stream named HIP[1:0] or CUDA[1:7]; -1 if it names no device. */
static int64_t device_of(const struct gw_source *source, uint32_t location)
{
    const char *bracket = strchr(source->trace->locations.at[location].name, '[');
    char *end;
    long device = bracket ? strtol(bracket + 1, &end, 10) : -1;
    return bracket && end > bracket + 1 && device >= 0 && device < INT_MAX ? device : -1;
}

/* The host is agent 0, and the devices follow. */
static void put_agent(FILE *file, uint64_t agent)
{
    fprintf(file, "\"Agent %" PRIu64 "\"", agent);
}

static bool is_on_host(const struct gw_slice *slice, const struct column *column)
{
    const struct gw_field *memory = gw_slice_field(slice, "memory kind");
    bool is_source = !strcmp(column->header, "Source_Agent_Id");
    return slice->name == GW_NAME_ON_HOST ||
           slice->name == (is_source ? GW_NAME_TO_DEVICE : GW_NAME_TO_HOST) ||
           (memory && memory->type == GW_FIELD_TEXT && !strcmp(memory->text, "host"));
}

static void put_field(FILE *file, const struct gw_field *field)
{
    if (field && field->type == GW_FIELD_ADDRESS)
        fprintf(file, "\"0x%016" PRIx64 "\"", field->number);
    else if (field && field->type == GW_FIELD_UNSIGNED)
        fprintf(file, "%" PRIu64, field->number);
}

static void put_known(FILE *file, int64_t number)
{
    if (number)
        fprintf(file, "%" PRId64, number);
}

static uint64_t volume_of(const struct gw_slice *slice, const char *name)
{
    uint64_t volume = 1;
    for (const char *axis = "xyz"; *axis; axis++) {
        const struct gw_field *side = gw_slice_field(slice, GW_PATH("%s_%c", name, *axis));
        volume *= side ? side->number : 0;
    }
    return volume;
}

static void put_value(struct writer *w, FILE *file, const struct column *column,
                      const struct gw_name *name, const struct gw_slice *slice)
{
    const struct gw_source *source = w->source;
    const struct gw_trace_group *process = gw_source_process(source, slice->location);
    const struct gw_field *field = column->field ? gw_slice_field(slice, column->field) : NULL;
    switch (column->origin) {
    case FIELD:
        put_field(file, field);
        break;
    case AGENT_FIELD:
        if (field || is_on_host(slice, column))
            put_agent(file, field ? field->number + 1 : 0);
        break;
    case KIND:
    case OPERATION:
        gw_csv_text(file, column->origin == KIND ? name->kind : name->operation);
        break;
    case AGENT:
        if (device_of(source, slice->location) >= 0)
            put_agent(file, device_of(source, slice->location) + 1);
        break;
    case PROCESS:
        put_known(file, source->pids[process - source->trace->groups.at]);
        break;
    case THREAD:
        put_known(file, slice->thread);
        break;
    case VOLUME:
        put_known(file, volume_of(slice, column->field));
        break;
    case COUNTER_NAME:
        gw_csv_text(file, w->counter->name);
        break;
    case COUNTER_VALUE:
        fprintf(file, "%.17g", w->counter->real);
        break;
    case KERNEL_ID:
        put_known(file, slice->name);
        break;
    case SIZE:
        gw_allocation_of(w->source, slice, &field);
        put_field(file, field);
        break;
    case START:
    case END:
        fprintf(file, "%" PRId64, column->origin == START ? slice->start : slice->end);
        break;
    case RANK:
        fprintf(file, "%d", process->rank);
    }
}

static void write_row(struct writer *w, int table, const struct gw_name *name,
                      const struct gw_slice *slice)
{
    FILE *file = file_of(w, table);
    const struct column *column = columns_of(table);
    do {
        put_value(w, file, column, name, slice);
        putc(column->origin == RANK ? '\n' : ',', file);
    } while (column++->origin != RANK);
}

static void on_end(void *self, const struct gw_slice *slice)
{
    struct writer *w = self;
    const struct gw_name *names = w->source->names.at, *name = &names[slice->name];
    const struct gw_field *size;
    uint32_t allocation = gw_allocation_of(w->source, slice, &size);
    if (name->table != GW_NO_TABLE)
        write_row(w, name->table, name, slice);
    if (allocation != GW_NONE)
        write_row(w, GW_TABLE_MEMORY_ALLOCATION, &names[allocation], slice);
    GW_EACH (field, slice->fields) {
        w->counter = field;
        if (field->is_counter)
            write_row(w, COUNTERS, name, slice);
    }
}

static void write_agent(FILE *file, int64_t agent, const char *product, const char *node, int rank)
{
    fprintf(file, "%" PRId64 ",\"%s\",", agent, agent ? "GPU" : "CPU");
    gw_csv_text(file, product ? product : "");
    putc(',', file);
    gw_csv_text(file, node);
    fprintf(file, ",%d\n", rank);
}

static void write_agents(const struct gw_source *source, struct gw_outputs *outputs)
{
    static const char suffix[] = "_agent_info.csv";
    const struct gw_trace *trace = source->trace;
    FILE *file = gw_outputs_create(outputs, suffix);
    struct gw_map listed = {0};
    fputs("\"Logical_Node_Id\",\"Agent_Type\",\"Product_Name\",\"Host\",\"Rank\"\n", file);
    GW_EACH (rank, source->ranks) {
        write_agent(file, 0, NULL, gw_source_node(source, rank->first_location), rank->rank);
        for (uint32_t i = rank->first_location; i < rank->first_location + rank->location_count;
             i++) {
            int64_t device = gw_source_on_stream(source, i) ? device_of(source, i) : -1;
            if (device < 0 || gw_map_get(&listed, gw_pair(rank->rank, device)) != GW_NONE)
                continue;
            gw_map_set(&listed, gw_pair(rank->rank, device), 0);
            uint32_t place = trace->groups.at[trace->locations.at[i].group].device;
            const char *model =
                place == GW_NONE ? NULL
                                 : gw_trace_property(&trace->places.at[place].properties, "model");
            write_agent(file, device + 1, model, gw_source_node(source, i), rank->rank);
        }
    }
    gw_map_free(&listed);
    gw_outputs_finish(outputs, file, suffix);
}

void gw_write_csv(struct gw_source *source, struct gw_outputs *outputs)
{
    struct writer w = {source, .outputs = outputs};
    gw_walk_ranks(source, &(struct gw_sink){&w, .end = on_end, .fields = true}, "writing CSV");
    for (int table = 0; table < FILE_COUNT; table++) {
        if (w.files[table])
            gw_outputs_finish(outputs, w.files[table], SUFFIX(table));
        else
            gw_outputs_omit(outputs, SUFFIX(table));
    }
    write_agents(source, outputs);
}
