/* files.c - what the chosen ranks did with each file
 *
 * The figures are the whole run's. A window only leaves out the files that were not in use then. */
#include "analysis/report/draft.h"

/* The rows of all ranks for one path and interface. */
struct sum {
    const struct gw_trace_file *slowest;
    struct gw_file_use uses[GW_FILE_USE_COUNT];
    uint32_t ranks;
};

static uint64_t time_in(const struct gw_file_use *uses)
{
    uint64_t time = 0;
    for (int kind = 0; kind < GW_FILE_USE_COUNT; kind++)
        time += uses[kind].time;
    return time;
}

static json_t *integer(uint64_t number)
{
    return json_integer((json_int_t)GW_MIN(number, INT64_MAX));
}

static json_t *make_row(const struct gw_long_table *table, size_t item)
{
    const struct gw_trace *trace = ((const struct gw_draft *)table->context)->trace;
    const struct sum *sum = (const struct sum *)table->items + item;
    const struct gw_trace_file *slowest = sum->slowest;
    json_t *row = json_pack("{ss ss si sf sf si}", "path", slowest->path, "interface",
                            slowest->by_mpi ? "mpi" : "posix", "ranks", sum->ranks, "seconds",
                            gw_seconds(time_in(sum->uses)), "max",
                            gw_seconds(time_in(slowest->uses)), "max_rank", slowest->rank);
#define X(name, word, stem, has_bytes)                                                             \
    json_object_set_new(row, word, integer(sum->uses[GW_FILE_##name].calls));                      \
    if (has_bytes)                                                                                 \
        json_object_set_new(row, stem "_bytes", integer(sum->uses[GW_FILE_##name].bytes));         \
    json_object_set_new(row, stem "_seconds",                                                      \
                        json_real(gw_seconds(sum->uses[GW_FILE_##name].time)));
    GW_FILE_USES(X)
#undef X
    const struct gw_trace_context *site =
        slowest->site == GW_NONE ? NULL : &trace->contexts.at[slowest->site];
    char *place = site ? gw_trace_site(trace, slowest->site) : NULL;
    json_object_set_new(row, "site", json_string(place ? place : ""));
    free(place);
    json_object_set_new(row, "function",
                        site && site->region != GW_NONE
                            ? json_string(trace->regions.at[site->region].name)
                            : json_null());
    json_object_set_new(row, "file", site ? json_string(site->file) : json_null());
    json_object_set_new(row, "line", site && site->line ? json_integer(site->line) : json_null());
    return row;
}

void gw_write_files(struct gw_draft *d)
{
    struct gw_map by_path = {0};
    GW_VEC(struct sum) sums = {0};
    GW_EACH (file, d->trace->files) {
        uint32_t rank = gw_trace_rank_index(d->trace, file->rank);
        if (rank == GW_NONE || !d->study->chosen[rank] ||
            !gw_touches(&d->study->window, file->first, file->last))
            continue;
        /* Equal texts have one address. */
        uint32_t index = GW_FIND_OR_PUSH(&by_path, (uintptr_t)file->path << 1 | file->by_mpi, sums,
                                         {.slowest = file});
        struct sum *sum = &sums.at[index];
        sum->ranks++;
        for (int kind = 0; kind < GW_FILE_USE_COUNT; kind++)
            gw_file_use_add(&sum->uses[kind], file->uses[kind]);
        if (time_in(file->uses) > time_in(sum->slowest->uses))
            sum->slowest = file;
    }
    gw_map_free(&by_path);
    gw_ranking rows = {0};
    GW_EACH (sum, sums)
        GW_PUSH(rows, {time_in(sum->uses), sum - sums.at});
    gw_document_add(&d->document, (struct gw_long_table){"files", rows, make_row, sums.at, d});
}
