/* hdf5_tables.c - the HDF5 file: its schema, and the rows of each table */
#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "archive/merge/hdf5_file.h"
#include "archive/merge/names.h"
#include "archive/merge/totals.h"
#include "archive/merge/writers.h"
#include "trace/files.h"
#include "util/file.h"

enum { SCHEMA_VERSION = 1 };

/* clang-format off */
#define TEXT(name) {name, .units = "index into /names"}
#define NODE(name) {name, .units = "index into /nodes"}
#define DEVICE(name) {name, .units = "index into /devices"}
#define ID(name) {name, .units = "id"}
#define COUNT(name) {name, .units = "count"}
#define TIME(name) {name, .units = "ns"}
#define BYTES(name) {name, .units = "bytes"}
#define ITEMS(name) {name, .units = "work-items"}
#define CHOICE(name, ...) {name, "enumeration", .labels = (const char *const[]){__VA_ARGS__ NULL}}
#define X(name, label) label,

#define OPERATION_COLUMNS                                                                          \
    ID("rank"), ID("thread"), DEVICE("device"), ID("stream"), ID("correlation"),                   \
    TIME("launch_ns"), TIME("start_ns"), TIME("end_ns"), {"repaired", .units = "boolean"}

static const struct gw_column ranks_columns[] = {
    ID("rank"), NODE("node"), ID("pid"), TEXT("command"), TIME("start_ns"), TIME("end_ns"),
    ID("exit_code"), ID("signal"), COUNT("events"), COUNT("lost_records"), TIME("lost_from_ns"),
    TIME("clock_error_ns"), TEXT("cpu_affinity")};
static const struct gw_column nodes_columns[] = {TEXT("name"), TIME("clock_error_ns")};
static const struct gw_column devices_columns[] = {
    NODE("node"), TEXT("model"), TEXT("uuid"), TEXT("pci_address"), ID("index"),
    TEXT("partition_of"), TEXT("package_counters")};
static const struct gw_column kernels_columns[] = {
    OPERATION_COLUMNS, ID("queue"), TEXT("name"), TEXT("mangled_name"),
    ITEMS("grid_x"), ITEMS("grid_y"), ITEMS("grid_z"),
    ITEMS("workgroup_x"), ITEMS("workgroup_y"), ITEMS("workgroup_z"),
    BYTES("lds_bytes"), BYTES("scratch_bytes"),
    COUNT("arch_vgpr"), COUNT("accum_vgpr"), COUNT("sgpr"), ITEMS("wave_size"), ID("dispatch")};
static const struct gw_column copies_columns[] = {
    OPERATION_COLUMNS, BYTES("bytes"), CHOICE("direction", GW_DIRECTIONS(X)),
    CHOICE("engine", GW_ENGINE_LABELS,), DEVICE("source"), DEVICE("destination"), COUNT("count")};
static const struct gw_column allocations_columns[] = {
    ID("rank"), ID("thread"), DEVICE("device"), TIME("time_ns"), ID("address"), BYTES("bytes"),
    CHOICE("kind", GW_MEMORY_LABELS,)};
static const struct gw_column messages_columns[] = {
    ID("sender"), ID("receiver"), COUNT("count"), BYTES("bytes")};
static const struct gw_column samples_columns[] = {
    ID("rank"), TEXT("name"), COUNT("self_samples"), COUNT("total_samples"), TIME("self_ns"),
    TIME("total_ns"), TIME("self_wall_ns"), TIME("total_wall_ns")};
#define STATE(name, label, has_core) label,
static const struct gw_column states_columns[] = {
    ID("rank"), ID("tid"), CHOICE("state", GW_THREAD_STATES(STATE)), TEXT("system_call"),
    TEXT("object"), TIME("total_ns")};
#define FIGURE(name, what) {#name, .units = what},
static const struct gw_column threads_columns[] = {
    ID("rank"), TEXT("name"), TEXT("cpu_affinity"), GW_THREAD_FIGURES(FIGURE)};
#undef FIGURE
static const struct gw_column pc_samples_columns[] = {
    ID("rank"), TEXT("name"), BYTES("offset"), TEXT("instruction"), TEXT("source"),
    TEXT("stall_reason"), COUNT("samples")};
static const struct gw_column files_columns[] = { /* and then gw_file_figures() */
    ID("rank"), TEXT("path"), CHOICE("interface", "posix", "mpi",), TIME(GW_FILE_FIRST),
    TIME(GW_FILE_LAST), TEXT("function"), TEXT("source"), ID("line")};
static const struct gw_column thread_traces_columns[] = {
    ID("rank"), TEXT("name"), ID("dispatch"), TEXT("path")};
#undef X
/* clang-format on */

#define TABLE(name) gw_table_create(file, #name, name##_columns, GW_LENGTH(name##_columns), error)

static int64_t known(uint64_t value)
{
    return value ? (int64_t)value : -1;
}

static int32_t rank_of(const struct gw_job *job, const struct gw_input *input, uint32_t process)
{
    return gw_process_of(&job->ranks, input, process)->rank;
}

static uint32_t region_name(const struct gw_job *job, uint32_t region)
{
    return gw_region_at(job->regions, region)->name;
}

static void add_rank(const struct gw_job *job, const struct gw_rank *rank, struct gw_table *table)
{
    const struct gw_process *all = job->ranks.processes.at, *leader = &all[rank->leader];
    uint64_t events = 0, lost = 0;
    int64_t start = INT64_MAX, end = 0, lost_from = INT64_MAX;
    for (uint32_t i = rank->first; i != GW_NONE; i = all[i].next) {
        const struct gw_part_process *is = all[i].is;
        start = GW_MIN(start, gw_clocks_time(&job->clocks, all[i].input, is->begin));
        end = GW_MAX(end, gw_clocks_time(&job->clocks, all[i].input, is->end));
        lost += is->lost_records;
        if (is->lost_from != GW_NO_TIME)
            lost_from =
                GW_MIN(lost_from, gw_clocks_time(&job->clocks, all[i].input, is->lost_from));
        for (uint32_t n = 0; n < all[i].location_count; n++)
            events += job->ranks.locations.at[all[i].first_location + n].is->events;
    }
    const struct gw_input *input = leader->input;
    /* The wrapper learns only how its own child ended. */
    int status = leader->is->own_rank >= 0 ? -1 : input->part.head.status;
    char *command = gw_process_command(leader);
    GW_TABLE_ADD(table, rank->rank, job->machine.node_of.at[input->index], leader->is->pid,
                 gw_name(job->names, command), start, end,
                 status >= 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                 status >= 0 && WIFSIGNALED(status) ? WTERMSIG(status) : -1, events,
                 lost_from < INT64_MAX ? known(lost) : 0, lost_from < INT64_MAX ? lost_from : -1,
                 job->clocks.logs.at[input->index].error_ns,
                 known(gw_name(job->names, gw_part_text(&input->part, leader->is->affinity))));
    free(command);
}

static void write_machine(const struct gw_job *job, hid_t file, struct gw_error *error)
{
    const struct gw_machine *machine = &job->machine;
    int64_t *clock_errors = gw_zalloc(machine->nodes.count, sizeof *clock_errors);
    GW_EACH (log, job->clocks.logs) {
        int64_t *worst = &clock_errors[machine->node_of.at[log - job->clocks.logs.at]];
        *worst = log->error_ns < 0 || *worst < 0 ? -1 : GW_MAX(*worst, log->error_ns);
    }
    struct gw_table *table = TABLE(nodes);
    GW_EACH (node, machine->nodes)
        GW_TABLE_ADD(table, node->name, clock_errors[node - machine->nodes.at]);
    gw_table_close(table);
    free(clock_errors);
    table = TABLE(devices);
    GW_EACH (device, machine->devices)
        GW_TABLE_ADD(table, device->node, known(device->model), known(device->uuid),
                     device->pci_address, device->index, known(device->card),
                     known(device->package_counters));
    gw_table_close(table);
}

/* A row's kind is a call, a kernel, or else its class of marker in lower case. */
static void write_profile(const struct gw_job *job, hid_t file, struct gw_error *error)
{
    char lower[GW_CLASS_COUNT][32] = {{0}};
    const char *labels[GW_CLASS_COUNT + 3] = {"call", "kernel"};
    int kinds[GW_CLASS_COUNT];
    for (int cls = 0, count = 2; cls < GW_CLASS_COUNT; cls++) {
        for (size_t i = 0; gw_class_info(cls)->name[i] && i < sizeof *lower - 1; i++)
            lower[cls][i] = tolower(gw_class_info(cls)->name[i]);
        kinds[cls] = gw_class_has(cls, GW_MARKER) ? count : gw_class_kind(cls) == GW_REGION_KERNEL;
        if (gw_class_has(cls, GW_MARKER))
            labels[count++] = lower[cls];
    }
    const struct gw_column profile_columns[] = {
        ID("rank"),     TEXT("name"),     {"kind", "enumeration", .labels = labels},
        COUNT("calls"), TIME("total_ns"), TIME("self_ns")};
    struct gw_table *table = TABLE(profile);
    GW_EACH (rank, job->ranks.recorded) {
        gw_profile profile = gw_total_profile(&job->inputs, &job->ranks, rank, error);
        GW_EACH (row, profile)
            GW_TABLE_ADD(table, rank->rank, region_name(job, row->region),
                         kinds[gw_region_at(job->regions, row->region)->cls], row->is.calls,
                         row->is.total, row->is.self);
        free(profile.at);
    }
    gw_table_close(table);
}

static void write_ranks(const struct gw_job *job, hid_t file, struct gw_error *error)
{
    struct gw_table *table = TABLE(ranks);
    GW_EACH (rank, job->ranks.recorded)
        add_rank(job, rank, table);
    gw_table_close(table);

    table = TABLE(messages);
    gw_traffic traffic = gw_total_traffic(&job->inputs, &job->ranks, &job->comms);
    GW_EACH (pair, traffic)
        if (pair->receiver >= 0)
            GW_TABLE_ADD(table, pair->sender, pair->receiver, pair->count, pair->bytes);
    gw_table_close(table);
    free(traffic.at);
}

static void write_threads(const struct gw_job *job, hid_t file, struct gw_error *error)
{
    struct gw_table *table = TABLE(threads);
    GW_EACH (rank, job->ranks.recorded) {
        gw_rank_threads threads =
            gw_total_threads(&job->inputs, &job->ranks, &job->clocks, rank, error);
#define FIGURE(name, units) , thread->is.name
        GW_EACH (thread, threads)
            GW_TABLE_ADD(table, rank->rank, thread->is.name,
                         known(thread->is.affinity) GW_THREAD_FIGURES(FIGURE));
        free(threads.at);
    }
    gw_table_close(table);

    table = TABLE(states);
    GW_EACH (shelved, job->inputs.states) {
        struct gw_part_state *rows = gw_shelf_get(job->inputs.shelf, *shelved, error);
        for (const struct gw_part_state *row = rows; row < rows + shelved->count; row++)
            GW_TABLE_ADD(table, job->ranks.processes.at[shelved - job->inputs.states.at].rank,
                         row->tid, row->state, known(row->call), known(row->object), row->ns);
        free(rows);
    }
    gw_table_close(table);
}

static void write_samples(const struct gw_job *job, hid_t file, struct gw_error *error)
{
    struct gw_table *table = TABLE(samples);
    GW_EACH (rank, job->ranks.recorded) {
        gw_sampled_profile rows =
            gw_total_samples(&job->inputs, &job->ranks, job->regions, rank, error);
        GW_EACH (row, rows)
            GW_TABLE_ADD(table, rank->rank, region_name(job, row->region), row->self.samples,
                         row->total.samples, row->self.cpu_ns, row->total.cpu_ns, row->self.wall_ns,
                         row->total.wall_ns);
        free(rows.at);
    }
    gw_table_close(table);

    table = TABLE(pc_samples);
    GW_EACH (input, job->inputs.all) {
        struct gw_part_pc_samples *rows = gw_shelf_get(job->inputs.shelf, input->pc_samples, error);
        for (struct gw_part_pc_samples *row = rows; row < rows + input->pc_samples.count; row++)
            GW_TABLE_ADD(table, rank_of(job, input, row->process), region_name(job, row->is.kernel),
                         row->is.offset, known(row->is.instruction), known(row->is.source),
                         known(row->is.stall_reason), row->is.count);
        free(rows);
    }
    gw_table_close(table);

    table = TABLE(thread_traces);
    GW_EACH (input, job->inputs.all)
        GW_EACH (row, input->part.thread_traces)
            GW_TABLE_ADD(table, rank_of(job, input, row->process), region_name(job, row->kernel),
                         row->dispatch, gw_name(job->names, gw_part_text(&input->part, row->path)));
    gw_table_close(table);
}

static void add_file(const struct gw_job *job, const struct gw_input *input,
                     const struct gw_part_file_io *io, struct gw_table *table)
{
    const struct gw_context_def *site =
        io->context == GW_NONE
            ? NULL
            : gw_context_at(job->regions, gw_context_of_site(job->regions, io->context));
    const int64_t fixed[] = {rank_of(job, input, io->process),
                             io->path,
                             io->by_mpi,
                             gw_clocks_time(&job->clocks, input, io->first),
                             gw_clocks_time(&job->clocks, input, io->last),
                             site ? (int64_t)region_name(job, site->region) : -1,
                             site ? (int64_t)site->file : -1,
                             site ? known(site->line) : -1};
    GW_VEC(int64_t) row = {0};
    GW_APPEND(row, fixed, GW_LENGTH(fixed));
    for (const struct gw_file_figure *figure = gw_file_figures(); figure->name; figure++)
        GW_PUSH(row, (int64_t)*gw_file_figure(io->uses, figure));
    gw_table_add(table, row.at, row.count);
    free(row.at);
}

static void write_files(const struct gw_job *job, hid_t file, struct gw_error *error)
{
    GW_VEC(struct gw_column) columns = {0};
    GW_APPEND(columns, files_columns, GW_LENGTH(files_columns));
    for (const struct gw_file_figure *figure = gw_file_figures(); figure->name; figure++)
        GW_PUSH(columns, {figure->name, .units = figure->units});
    struct gw_table *table = gw_table_create(file, "files", columns.at, columns.count, error);
    GW_EACH (input, job->inputs.all) {
        struct gw_part_file_io *rows = gw_shelf_get(job->inputs.shelf, input->file_io, error);
        for (uint32_t i = 0; i < input->file_io.count && !gw_failed(error); i++)
            add_file(job, input, &rows[i], table);
        free(rows);
    }
    gw_table_close(table);
    free(columns.at);
}

/* The tables that come from the parts' files of rows. */
struct row_tables {
    const struct gw_job *job;
    struct gw_table *kernels, *copies, *allocations;
    GW_VEC(struct gw_column) columns; /* of `kernels` */
    uint32_t *column_of;              /* by counter */
    int64_t *kernel;                  /* room for a row */
    struct gw_error *error;

    const struct gw_input *input; /* that is being read, with its kernels and their counters: */
    struct gw_part_kernel *symbols;
    int values_file;
};

#define DEVICE_OF(index) (int32_t) gw_device_id(&t->job->machine, t->input, index)
#define TIME_OF(local) gw_clocks_time(&t->job->clocks, t->input, local)
#define OPERATION                                                                                  \
    rank_of(t->job, t->input, row->process), known(gpu->thread), DEVICE_OF(gpu->device),           \
        gpu->stream, known(gpu->correlation), TIME_OF(gpu->launch), TIME_OF(row->start),           \
        TIME_OF(row->end), row->repaired

static void add_kernel(struct row_tables *t, const struct gw_row *row)
{
    const struct gw_rec_gpu *gpu = &row->gpu;
    const struct gw_part_kernel *kernel = &t->symbols[gpu->kernel];
    const struct gw_region_def *region = gw_region_at(t->job->regions, kernel->region);
    /* clang-format off */
    const int64_t fixed[] = {
        OPERATION, gpu->queue, region->name, region->mangled,
        gpu->grid[0], gpu->grid[1], gpu->grid[2],
        gpu->workgroup[0], gpu->workgroup[1], gpu->workgroup[2],
        gpu->lds_bytes, gpu->scratch_bytes, kernel->is.arch_vgpr, kernel->is.accum_vgpr,
        kernel->is.sgpr, kernel->is.wave_size, known(gpu->dispatch)};
    /* clang-format on */
    memcpy(t->kernel, fixed, sizeof fixed);
    for (size_t i = GW_LENGTH(fixed); i < t->columns.count; i++)
        t->kernel[i] = gw_bits_of(NAN);
    if (row->value_count && t->values_file < 0)
        t->values_file =
            open(GW_PATH("%s/" GW_PART_KERNEL_VALUES, t->input->folder), O_RDONLY | O_CLOEXEC);
    struct gw_kernel_value values[GW_MOST_COUNTERS];
    if (!gw_part_kernel_values(t->values_file, row, values, t->error))
        return;
    for (uint32_t i = 0; i < row->value_count; i++)
        t->kernel[t->column_of[t->input->counters[values[i].counter]]] =
            gw_bits_of(values[i].value);
    gw_table_add(t->kernels, t->kernel, t->columns.count);
}

static void add_row(struct row_tables *t, const struct gw_row *row)
{
    const struct gw_rec_gpu *gpu = &row->gpu;
    if (row->kind == GW_ROW_GPU && gpu->flags & GW_GPU_KERNEL)
        add_kernel(t, row);
    if (row->kind == GW_ROW_GPU && gpu->direction)
        GW_TABLE_ADD(t->copies, OPERATION, gpu->bytes, gpu->direction, gw_engine_of(gpu),
                     DEVICE_OF(gpu->source), DEVICE_OF(gpu->destination), gw_gpu_copies(gpu));
    if (row->kind == GW_ROW_MEMORY)
        GW_TABLE_ADD(t->allocations, rank_of(t->job, t->input, row->process), known(row->thread),
                     DEVICE_OF(row->memory.device), TIME_OF(row->start), row->memory.address,
                     row->memory.bytes, row->memory.kind);
}

static void add_rows(struct row_tables *t, const struct gw_input *input)
{
    t->input = input;
    t->symbols = gw_shelf_get(t->job->inputs.shelf, input->kernels, t->error);
    t->values_file = -1;
    const char *path = GW_PATH("%s/" GW_PART_ROWS, input->folder);
    FILE *file = fopen(path, "re");
    uint64_t bytes = 0;
    for (struct gw_row row; file && !gw_failed(t->error) && fread(&row, sizeof row, 1, file) == 1;
         bytes += sizeof row)
        add_row(t, &row);
    if (!file || ferror(file) | fclose(file))
        gw_fail(t->error, "can't read %s: %m", path);
    if (bytes != input->part.head.seals[GW_FILE_ROWS].bytes)
        gw_fail(t->error, "%s has changed since it was converted", path);
    if (t->values_file >= 0)
        close(t->values_file);
    free(t->symbols);
}

static void write_rows(const struct gw_job *job, hid_t file, struct gw_error *error)
{
    const struct gw_intern *counters = &job->inputs.counters;
    struct row_tables t = {job, .column_of = gw_zalloc(counters->items.count, sizeof(uint32_t)),
                           .error = error};
    GW_APPEND(t.columns, kernels_columns, GW_LENGTH(kernels_columns));
    for (uint32_t id = 0; id < counters->items.count; id++) {
        const struct gw_rec_counter *is = gw_interned(counters, id);
        if (is->scope == GW_SCOPE_KERNEL)
            t.column_of[id] = GW_PUSH(t.columns, gw_counter_column(is, job->names));
    }
    t.kernel = gw_zalloc(t.columns.count, sizeof *t.kernel);
    t.kernels = gw_table_create(file, "kernels", t.columns.at, t.columns.count, error);
    t.copies = TABLE(copies);
    t.allocations = TABLE(allocations);
    GW_EACH (input, job->inputs.all)
        add_rows(&t, input);
    gw_table_close(t.kernels);
    gw_table_close(t.copies);
    gw_table_close(t.allocations);
    GW_FREE_ALL(t.kernel, t.column_of, t.columns.at);
}

static void write_root(const struct gw_job *job, hid_t file, struct gw_error *error)
{
    const struct gw_identity *identity = gw_job_identity(job);
    char *command = gw_process_command(job->ranks.processes.at);
    const char *const texts[][2] = {
        {"command", command},
        {"launcher", identity->launcher},
        {"launch_id", identity->launch_id},
        {"clock_source", gw_clock_source_name(identity->clock_source)},
        {"clock_method", gw_clocks_method(&job->clocks)},
    };
    gw_h5_integer_attribute(file, "schema_version", SCHEMA_VERSION, error);
    gw_h5_integer_attribute(file, "complete", job->outcome.complete, error);
    gw_h5_integer_attribute(file, "clock_error_ns", job->clocks.error_ns, error);
    for (size_t i = 0; i < GW_LENGTH(texts); i++)
        gw_h5_text_attribute(file, texts[i][0], gw_job_text(job, gw_name(job->names, texts[i][1])),
                             error);
    free(command);
}

bool gw_write_hdf5(const struct gw_job *job, const char *path, struct gw_error *error)
{
    hid_t file = gw_h5_create(path, error);
    write_root(job, file, error);
    write_ranks(job, file, error);
    write_machine(job, file, error);
    write_profile(job, file, error);
    write_rows(job, file, error);
    gw_write_hdf5_counters(job, file, error);
    write_samples(job, file, error);
    write_threads(job, file, error);
    write_files(job, file, error);
    gw_h5_texts(file, "names", job->names, error);
    GW_H5(error, H5Fclose(file));
    gw_info("merge: wrote HDF5");
    return !gw_failed(error);
}
