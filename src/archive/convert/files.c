/* files.c - each rank's totals for each file */
#include "archive/convert/files.h"

#include "archive/convert/calls.h"

/* A job's rows are all in the archive's definitions, so larger jobs keep fewer of each rank. */
enum { ROWS_PER_JOB = 1 << 18, LEAST_ROWS_PER_RANK = 8 };

struct row {
    struct gw_part_file_io is;   /* its `path` is one of `paths` */
    struct gw_part_context site; /* of a row from the journal; its `path` too, and 0 if unknown */
    uint64_t site_time;
};

struct gw_files {
    struct gw_builder *builder;
    const struct gw_local_clock *clock;
    struct gw_stage_setup in;
    struct gw_intern paths;
    GW_VEC(struct row) rows;
    struct gw_map by_path;
    GW_VEC(uint64_t) site_times; /* of MPI-IO */
    struct gw_map by_row_and_site;
    struct gw_map open_operations; /* their kinds, by id */
};

struct gw_files *gw_files_create(struct gw_builder *builder, const struct gw_local_clock *clock)
{
    struct gw_files *f = GW_NEW(struct gw_files, builder, .clock = clock);
    gw_intern_text(&f->paths, "");
    return f;
}

void gw_files_next_process(struct gw_files *f, const struct gw_stage_setup *setup)
{
    f->in = *setup;
    gw_map_free(&f->open_operations);
    f->open_operations = (struct gw_map){0};
}

static struct row *row_of(struct gw_files *f, uint32_t process, const char *name, bool by_mpi)
{
    uint32_t path = gw_intern_text(&f->paths, name);
    uint32_t index = GW_FIND_OR_PUSH(&f->by_path, gw_pair(process << 1 | by_mpi, path), f->rows,
                                     {.is = {process, path, GW_NONE, by_mpi, .first = INT64_MAX}});
    return &f->rows.at[index];
}

static void add_span(struct gw_part_file_io *io, int64_t first, int64_t last)
{
    io->first = GW_MIN(io->first, first);
    io->last = GW_MAX(io->last, last);
}

static uint64_t time_of(const struct gw_part_file_io *io)
{
    uint64_t time = 0;
    for (int kind = 0; kind < GW_FILE_USE_COUNT; kind++)
        time += io->uses[kind].time;
    return time;
}

/* ---- MPI-IO ---- */

/* The time is that of the call on the file, up to this record. A wait for a request is none. */
static void count(struct gw_files *f, const struct gw_taken *taken, enum gw_file_use_kind kind,
                  uint64_t calls, uint64_t bytes)
{
    const struct gw_part *part = f->in.part;
    uint32_t name = gw_definitions_name(f->in.definitions, GW_NAMED_FILE, taken->record.argument);
    name = name ? name : part->files.at[taken->event.subject].name;
    struct row *row = row_of(f, f->in.leader, gw_part_text(part, name), true);
    const struct gw_position *at = gw_writer_position(taken->writer);
    bool in_call = at->open.count &&
                   gw_class_kind(part->regions.at[GW_LAST(at->open).region].cls) == GW_REGION_IO;
    int64_t start = in_call ? GW_LAST(at->open).start : at->now;
    gw_file_use_add(&row->is.uses[kind], (struct gw_file_use){calls, bytes, at->now - start});
    add_span(&row->is, start, at->now);
    if (!in_call)
        return;
    uint32_t context = gw_calls_innermost(taken->calls).context;
    uint32_t site =
        GW_FIND_OR_PUSH(&f->by_row_and_site, gw_pair(row - f->rows.at, context), f->site_times, 0);
    if ((f->site_times.at[site] += at->now - start) > row->site_time) {
        row->site_time = f->site_times.at[site];
        row->is.context = context;
    }
}

void gw_files_take(struct gw_files *f, struct gw_taken *taken)
{
    struct gw_event *event = &taken->event;
    if (event->kind == GW_EVENT_IO_BEGIN) {
        uint64_t offset = ((const gw_payload_IO_BEGIN *)taken->record.payload)->offset;
        if (offset != GW_NO_OFFSET)
            gw_writer_attribute(taken->writer, GW_ATTRIBUTE_OFFSET, offset);
        gw_map_set(&f->open_operations, event->id,
                   event->operation == GW_IO_READ    ? GW_FILE_READ
                   : event->operation == GW_IO_WRITE ? GW_FILE_WRITE
                                                     : GW_FILE_SYNC);
    }
    if (event->kind == GW_EVENT_IO_BEGIN && event->bytes == GW_UNSIZED)
        gw_writer_unsized_event(taken->writer, event);
    else
        gw_writer_event(taken->writer, event);
    uint32_t kind = gw_map_get(&f->open_operations, event->id);
    if (event->kind == GW_EVENT_IO_OPEN)
        count(f, taken, GW_FILE_OPEN, 1, 0);
    else if (event->kind == GW_EVENT_IO_CLOSE || event->kind == GW_EVENT_IO_SEEK)
        count(f, taken, GW_FILE_METADATA, 1, 0);
    else if (event->kind == GW_EVENT_IO_ISSUED && kind != GW_NONE)
        count(f, taken, kind, 0, 0);
    else if (event->kind == GW_EVENT_IO_COMPLETE && kind != GW_NONE)
        count(f, taken, kind, 1, event->bytes == GW_UNSIZED ? 0 : event->bytes);
    if (event->kind == GW_EVENT_IO_COMPLETE || event->kind == GW_EVENT_IO_CANCELLED)
        gw_map_remove(&f->open_operations, event->id);
}

/* ---- POSIX and stdio ---- */

/* The process that stands for the rank of a table. */
static uint32_t leader_of(const struct gw_journal *journal, const struct gw_process_list *list,
                          const struct gw_file_totals *totals)
{
    if (totals->process - 1 < journal->processes.count)
        return list->at[totals->process - 1].leader;
    for (size_t i = journal->processes.count; totals->rank >= 0 && i--;)
        if (journal->processes.at[i].start.rank == totals->rank)
            return list->at[i].leader;
    return list->at->leader;
}

static void take_block(struct gw_files *f, const struct gw_journal *journal,
                       const struct gw_process_list *list)
{
    const struct gw_file_totals *totals = (const void *)journal->file.data;
    const char *path = (const char *)(totals + 1), *module = path + strlen(path);
    module += module < journal->file.data + journal->file.head.size;
    struct row *row =
        row_of(f, leader_of(journal, list, totals), *path ? path : GW_OTHER_FILES, false);
    uint64_t before = time_of(&row->is);
    for (int kind = 0; kind < GW_FILE_USE_COUNT; kind++) {
        struct gw_file_use use = totals->uses[kind];
        use.time = gw_local_length(f->clock, use.time);
        gw_file_use_add(&row->is.uses[kind], use);
    }
    add_span(&row->is, gw_local_time(f->clock, totals->first),
             gw_local_time(f->clock, totals->last));
    if (time_of(&row->is) - before < row->site_time)
        return;
    row->site_time = time_of(&row->is) - before;
    row->site = (struct gw_part_context){gw_intern_text(&f->paths, module), GW_CALL_SITE,
                                         totals->size, totals->modified, totals->address};
}

/* By process, and the slowest first. */
static int compare_rows(const void *first, const void *second)
{
    const struct gw_part_file_io *a = first, *b = second;
    return a->process != b->process   ? GW_COMPARE(a->process, b->process)
           : time_of(a) != time_of(b) ? GW_COMPARE(time_of(b), time_of(a))
                                      : GW_COMPARE(a->path, b->path);
}

/* Rows beyond the limit join the process's row for other files. */
static void put_in_part(struct gw_files *f, size_t limit)
{
    struct gw_part *part = gw_builder_part(f->builder);
    struct gw_map placed = {0}, counts = {0};
    GW_EACH (row, f->rows) {
        bool fits = gw_map_visit(&counts, row->is.process) < limit;
        struct gw_part_file_io io = {.process = row->is.process, .by_mpi = row->is.by_mpi};
        io.path = gw_intern_text(&part->strings,
                                 fits ? gw_interned(&f->paths, row->is.path) : GW_OTHER_FILES);
        io.context = row->is.context;
        io.first = INT64_MAX;
        if (fits && row->site.path && row->site.size != GW_SCRIPT_FUNCTION) {
            row->site.path = gw_intern_text(&part->strings, gw_interned(&f->paths, row->site.path));
            io.context = gw_builder_call_site(f->builder, row->site);
        }
        uint32_t index = GW_FIND_OR_PUSH(&placed, gw_pair(io.process << 1 | io.by_mpi, io.path),
                                         part->file_io, io);
        struct gw_part_file_io *sum = &part->file_io.at[index];
        for (int kind = 0; kind < GW_FILE_USE_COUNT; kind++)
            gw_file_use_add(&sum->uses[kind], row->is.uses[kind]);
        add_span(sum, row->is.first, row->is.last);
    }
    gw_map_free(&placed);
    gw_map_free(&counts);
}

void gw_files_finish(struct gw_files *f, struct gw_journal *journal,
                     const struct gw_process_list *list)
{
    GW_EACH (offset, journal->files)
        if (gw_blocks_again(&journal->file, *offset))
            take_block(f, journal, list);
    GW_SORT(f->rows, compare_rows);
    put_in_part(f, GW_MAX(ROWS_PER_JOB / GW_MAX(journal->identity.size, 1), LEAST_ROWS_PER_RANK));
    gw_intern_free(&f->paths);
    gw_map_free(&f->by_path);
    gw_map_free(&f->by_row_and_site);
    gw_map_free(&f->open_operations);
    GW_FREE_ALL(f->rows.at, f->site_times.at, f);
}
