/* hdf5.c - the HDF5 file: its schema, and the rows of each table */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "archive/merge/series.h"
#include "archive/merge/table.h"
#include "util/file.h"

enum { SCHEMA_VERSION = 1 };

/* clang-format off */
#define TEXT(name) {name, "index into /names", NULL, false}
#define NODE(name) {name, "index into /nodes", NULL, false}
#define DEVICE(name) {name, "index into /devices", NULL, false}
#define ID(name) {name, "id", NULL, false}
#define COUNT(name) {name, "count", NULL, false}
#define TIME(name) {name, "ns", NULL, false}
#define BYTES(name) {name, "bytes", NULL, false}
#define ITEMS(name) {name, "work-items", NULL, false}
#define CHOICE(name, ...) {name, "enumeration", (const char *const[]){__VA_ARGS__ NULL}, false}
#define X(name, label) label,

#define OPERATION_COLUMNS                                                                          \
    ID("rank"), ID("thread"), DEVICE("device"), ID("stream"), ID("correlation"),                   \
    TIME("launch_ns"), TIME("start_ns"), TIME("end_ns"), {"repaired", "boolean", NULL, false}

static const struct gw_column rank_columns[] = {
    ID("rank"), NODE("node"), ID("pid"), TEXT("command"), TIME("start_ns"), TIME("end_ns"),
    ID("exit_code"), ID("signal"), COUNT("events"), COUNT("lost_records"), TIME("lost_from_ns"),
    TIME("clock_error_ns"), TEXT("cpu_affinity")};
static const struct gw_column node_columns[] = {TEXT("name"), TIME("clock_error_ns")};
static const struct gw_column device_columns[] = {
    NODE("node"), TEXT("model"), TEXT("uuid"), TEXT("pci_address"), ID("index"), TEXT("partition_of"), TEXT("package_counters")};
static const struct gw_column kernel_columns[] = {
    OPERATION_COLUMNS, ID("queue"), TEXT("name"), TEXT("mangled_name"),
    ITEMS("grid_x"), ITEMS("grid_y"), ITEMS("grid_z"),
    ITEMS("workgroup_x"), ITEMS("workgroup_y"), ITEMS("workgroup_z"),
    BYTES("lds_bytes"), BYTES("scratch_bytes"),
    COUNT("arch_vgpr"), COUNT("accum_vgpr"), COUNT("sgpr"), ITEMS("wave_size"), ID("dispatch")};
static const struct gw_column copy_columns[] = {
    OPERATION_COLUMNS, BYTES("bytes"), CHOICE("direction", GW_DIRECTIONS(X)),
    CHOICE("engine", GW_ENGINE_LABELS,), DEVICE("source"), DEVICE("destination"), COUNT("count")};
static const struct gw_column allocation_columns[] = {
    ID("rank"), ID("thread"), DEVICE("device"), TIME("time_ns"), ID("address"), BYTES("bytes"),
    CHOICE("kind", GW_MEMORY_LABELS,)};
static const struct gw_column profile_columns[] = {
    ID("rank"), TEXT("name"), CHOICE("kind", "call", "kernel", "push", "range", "mark",),
    COUNT("calls"), TIME("total_ns"), TIME("self_ns")};
static const struct gw_column message_columns[] = {
    ID("sender"), ID("receiver"), COUNT("count"), BYTES("bytes")};
static const struct gw_column sample_columns[] = {
    ID("rank"), TEXT("name"), COUNT("self_samples"), COUNT("total_samples"), TIME("self_ns"),
    TIME("total_ns")};
static const struct gw_column pc_sample_columns[] = {
    ID("rank"), TEXT("name"), BYTES("offset"), TEXT("instruction"), TEXT("source"),
    TEXT("stall_reason"), COUNT("samples")};
static const struct gw_column thread_trace_columns[] = {
    ID("rank"), TEXT("name"), ID("dispatch"), TEXT("path")};
#undef X
/* clang-format on */

static int64_t known(uint64_t value)
{
    return value ? (int64_t)value : -1;
}

static void write_ranks(struct gw_job *job, hid_t file)
{
    struct total {
        uint64_t events, lost;
        int64_t start, end, lost_from;
    } *totals = gw_zalloc(job->ranks.count, sizeof *totals);
    for (size_t i = 0; i < job->ranks.count; i++)
        totals[i] = (struct total){0, 0, INT64_MAX, 0, INT64_MAX};
    GW_EACH (process, job->processes) {
        if (!process->is)
            continue;
        struct total *total = &totals[process->row];
        total->start = GW_MIN(total->start, gw_job_time(job, process->input, process->is->begin));
        total->end = GW_MAX(total->end, gw_job_time(job, process->input, process->is->end));
        total->lost += process->is->lost_records;
        if (process->is->lost_from != GW_NO_TIME)
            total->lost_from =
                GW_MIN(total->lost_from, gw_job_time(job, process->input, process->is->lost_from));
        for (uint32_t i = 0; i < process->location_count; i++)
            total->events += job->locations.at[process->first_location + i].is->events;
    }

    struct gw_table table = GW_TABLE(file, "ranks", rank_columns);
    GW_EACH (rank, job->ranks) {
        const struct gw_process *process = &job->processes.at[rank->process];
        const struct total *total = &totals[process->row];
        /* The wrapper learns only how its own child ended. */
        bool inner = process->is->own_rank >= 0;
        int status = inner ? -1 : process->input->part.head.status;
        bool lost = total->lost_from != INT64_MAX;
        char *command = gw_job_command(process);
        GW_TABLE_ADD(&table, rank->rank, process->input->node, process->is->pid,
                     gw_job_name(job, command), total->start, total->end,
                     status >= 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                     status >= 0 && WIFSIGNALED(status) ? WTERMSIG(status) : -1, total->events,
                     lost ? known(total->lost) : 0, lost ? total->lost_from : -1,
                     process->input->clock->error_ns,
                     known(gw_job_string(job, process->input, process->is->affinity)));
        free(command);
    }
    gw_table_close(&table);
    free(totals);
}

static void write_machine(const struct gw_job *job, hid_t file)
{
    struct gw_table table = GW_TABLE(file, "nodes", node_columns);
    GW_EACH (node, job->nodes)
        GW_TABLE_ADD(&table, node->name, node->clock_error);
    gw_table_close(&table);
    table = GW_TABLE(file, "devices", device_columns);
    GW_EACH (device, job->devices)
        GW_TABLE_ADD(&table, device->node, known(device->model), known(device->uuid),
                     device->pci_address, device->index, known(device->card),
                     known(device->package_counters));
    gw_table_close(&table);
}

static void write_totals(const struct gw_job *job, hid_t file)
{
    struct gw_table table = GW_TABLE(file, "profile", profile_columns);
    gw_profile profile = gw_job_profile(job, true);
    GW_EACH (row, profile) {
        const struct gw_region_def *region = gw_interned(&job->regions, row->region);
        static const int marker_kinds[GW_CLASS_COUNT] = {
            [GW_CLASS_PUSH] = 2, [GW_CLASS_RANGE] = 3, [GW_CLASS_MARK] = 4};
        int kind = gw_class_kind(region->cls) == GW_REGION_KERNEL ? 1 : marker_kinds[region->cls];
        GW_TABLE_ADD(&table, row->rank, region->name, kind, row->calls, row->total_ns,
                     row->self_ns);
    }
    gw_table_close(&table);
    free(profile.at);

    table = GW_TABLE(file, "messages", message_columns);
    gw_pair_list traffic = gw_job_traffic(job);
    GW_EACH (pair, traffic)
        GW_TABLE_ADD(&table, pair->sender, pair->receiver, pair->count, pair->bytes);
    gw_table_close(&table);
    free(traffic.at);
}

static const struct gw_region_def *kernel_region(const struct gw_job *job,
                                                 const struct gw_input *input, uint32_t kernel)
{
    return gw_interned(&job->regions, input->map.regions[input->part.kernels.at[kernel].region]);
}

static void write_samples(struct gw_job *job, hid_t file)
{
    struct gw_table table = GW_TABLE(file, "samples", sample_columns);
    gw_sampled_profile profile = gw_job_sampled_profile(job, true);
    GW_EACH (row, profile) {
        const struct gw_region_def *region = gw_interned(&job->regions, row->region);
        GW_TABLE_ADD(&table, row->rank, region->name, row->self, row->total,
                     row->self * row->interval_ns, row->total * row->interval_ns);
    }
    gw_table_close(&table);
    free(profile.at);

    table = GW_TABLE(file, "pc_samples", pc_sample_columns);
    GW_EACH (input, job->inputs)
        GW_EACH (row, input->part.pc_samples)
            GW_TABLE_ADD(&table, gw_job_process(job, input, row->process)->rank,
                         kernel_region(job, input, row->is.kernel)->name, row->is.offset,
                         known(gw_job_string(job, input, row->is.instruction)),
                         known(gw_job_string(job, input, row->is.source)),
                         known(gw_job_string(job, input, row->is.stall_reason)), row->is.count);
    gw_table_close(&table);

    table = GW_TABLE(file, "thread_traces", thread_trace_columns);
    GW_EACH (input, job->inputs)
        GW_EACH (row, input->part.thread_traces)
            GW_TABLE_ADD(&table, gw_job_process(job, input, row->process)->rank,
                         kernel_region(job, input, row->kernel)->name, row->dispatch,
                         gw_job_string(job, input, row->path));
    gw_table_close(&table);
}

struct row_tables {
    struct gw_table kernels, copies, allocations;
    uint32_t *column_of; /* by counter: its column in `kernels` */
    int64_t *kernel;     /* room for a row */
};

static int64_t device_of(const struct gw_input *input, uint32_t device)
{
    return device == GW_NONE ? -1 : (int64_t)input->map.devices[device];
}

static void add_operation(const struct gw_job *job, const struct gw_input *input,
                          const struct gw_row *row, int values_file, struct row_tables *tables)
{
    const struct gw_rec_gpu *gpu = &row->gpu;
#define OPERATION                                                                                  \
    gw_job_process(job, input, row->process)->rank, known(gpu->thread),                            \
        device_of(input, gpu->device), gpu->stream, known(gpu->correlation),                       \
        gw_job_time(job, input, gpu->launch), gw_job_time(job, input, row->start),                 \
        gw_job_time(job, input, row->end), row->repaired
    if (gpu->flags & GW_GPU_KERNEL) {
        const struct gw_part_kernel *kernel = &input->part.kernels.at[gpu->kernel];
        const struct gw_region_def *region = kernel_region(job, input, gpu->kernel);
        const int64_t fixed[] = {OPERATION,
                                 gpu->queue,
                                 region->name,
                                 region->mangled,
                                 gpu->grid[0],
                                 gpu->grid[1],
                                 gpu->grid[2],
                                 gpu->workgroup[0],
                                 gpu->workgroup[1],
                                 gpu->workgroup[2],
                                 gpu->lds_bytes,
                                 gpu->scratch_bytes,
                                 kernel->is.arch_vgpr,
                                 kernel->is.accum_vgpr,
                                 kernel->is.sgpr,
                                 kernel->is.wave_size,
                                 known(gpu->dispatch)};
        memcpy(tables->kernel, fixed, sizeof fixed);
        for (size_t i = GW_LENGTH(fixed); i < tables->kernels.column_count; i++)
            tables->kernel[i] = gw_bits_of(NAN);
        struct gw_kernel_value values[GW_MOST_COUNTERS];
        struct gw_error error = {0};
        if (!gw_part_kernel_values(values_file, row, values, &error))
            gw_die("%s", error.text);
        for (uint32_t i = 0; i < row->value_count; i++)
            tables->kernel[tables->column_of[input->map.counters[values[i].counter]]] =
                gw_bits_of(values[i].value);
        gw_table_add(&tables->kernels, tables->kernel, tables->kernels.column_count);
    }
    if (gpu->direction)
        GW_TABLE_ADD(&tables->copies, OPERATION, gpu->bytes, gpu->direction, gw_engine_of(gpu),
                     device_of(input, gpu->source), device_of(input, gpu->destination),
                     gw_gpu_copies(gpu));
#undef OPERATION
}

static void add_rows(const struct gw_job *job, const struct gw_input *input,
                     struct row_tables *tables)
{
    const char *path = GW_PATH("%s/" GW_PART_ROWS, input->folder);
    FILE *file = fopen(path, "re");
    if (!file)
        gw_die("can't read %s: %m", path);
    int values_file =
        open(GW_PATH("%s/" GW_PART_KERNEL_VALUES, input->folder), O_RDONLY | O_CLOEXEC);
    for (struct gw_row row; fread(&row, sizeof row, 1, file) == 1;) {
        if (row.kind == GW_ROW_GPU)
            add_operation(job, input, &row, values_file, tables);
        else
            GW_TABLE_ADD(&tables->allocations, gw_job_process(job, input, row.process)->rank,
                         known(row.thread), device_of(input, row.memory.device),
                         gw_job_time(job, input, row.start), row.memory.address, row.memory.bytes,
                         row.memory.kind);
    }
    if (ferror(file) | fclose(file))
        gw_die("can't read %s: %m", path);
    close(values_file);
}

static void write_rows(const struct gw_job *job, hid_t file)
{
    GW_VEC(struct gw_column) columns = {0};
    uint32_t *column_of = gw_zalloc(job->counters.items.count, sizeof *column_of);
    for (size_t i = 0; i < GW_LENGTH(kernel_columns); i++)
        GW_PUSH(columns, kernel_columns[i]);
    for (uint32_t id = 0; id < job->counters.items.count; id++) {
        const struct gw_rec_counter *is = gw_interned(&job->counters, id);
        if (is->scope == GW_SCOPE_KERNEL)
            column_of[id] = GW_PUSH(
                columns, {gw_job_text(job, is->name), gw_job_text(job, is->units), NULL, true});
    }
    struct row_tables tables = {gw_table_create(file, "kernels", columns.at, columns.count),
                                GW_TABLE(file, "copies", copy_columns),
                                GW_TABLE(file, "allocations", allocation_columns), column_of,
                                gw_zalloc(columns.count, sizeof(int64_t))};
    GW_EACH (input, job->inputs)
        add_rows(job, input, &tables);
    gw_table_finish(&tables.kernels);
    for (uint32_t id = 0; id < job->counters.items.count; id++)
        if (column_of[id])
            gw_describe_counter(job, tables.kernels.datasets[column_of[id]], id);
    gw_table_close(&tables.kernels);
    gw_table_close(&tables.copies);
    gw_table_close(&tables.allocations);
    free(tables.kernel);
    free(column_of);
    free(columns.at);
}

static void write_root(struct gw_job *job, hid_t file)
{
    char *command = gw_job_command(job->processes.at);
    const char *const texts[][2] = {
        {"command", command},
        {"launcher", job->identity->launcher},
        {"launch_id", job->identity->launch_id},
        {"clock_source", gw_clock_source_name(job->identity->clock_source)},
        {"clock_method", gw_job_clock_method(job)},
    };
    gw_h5_integer_attribute(file, "schema_version", SCHEMA_VERSION);
    gw_h5_integer_attribute(file, "complete", gw_job_complete(job));
    gw_h5_integer_attribute(file, "clock_error_ns", job->clock_error);
    for (size_t i = 0; i < GW_LENGTH(texts); i++)
        gw_h5_text_attribute(file, texts[i][0], gw_job_text(job, gw_job_name(job, texts[i][1])));
    free(command);
}

static void write_names(const struct gw_job *job, hid_t file)
{
    hsize_t count = job->names.items.count;
    const char **texts = gw_zalloc(count, sizeof *texts);
    for (hsize_t i = 0; i < count; i++)
        texts[i] = gw_job_text(job, i);
    hid_t type = gw_h5_text_type(),
          dataset = gw_h5_dataset(file, "names", "text", type, 1, &count, NULL);
    gw_h5(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, texts));
    gw_h5(H5Dclose(dataset));
    H5Tclose(type);
    free(texts);
}

void gw_job_write_hdf5(struct gw_job *job, const char *path)
{
    /* Nobody else knows the file yet, and many parallel file systems refuse the lock. */
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    errno = 0;
    hid_t file = gw_h5(H5Fcreate(path, H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT));
    write_root(job, file);
    write_ranks(job, file);
    write_machine(job, file);
    write_totals(job, file);
    write_rows(job, file);
    gw_write_series(job, file);
    write_samples(job, file);
    write_names(job, file);
    gw_h5(H5Fclose(file));
}
