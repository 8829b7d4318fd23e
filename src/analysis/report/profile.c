/* profile.c - the tables by region, kernel, copy, call site and sampled function */
#include "analysis/report/author.h"

struct total {
    const struct gw_entry *example;
    uint64_t calls, size;
    double total, self;
    size_t ranks;
    int64_t least, most, current; /* of a rank's `total` */
    uint32_t most_rank, current_rank;
};

struct totals {
    struct gw_map index;
    GW_VEC(struct total) rows;
};

static void close_rank(struct total *row)
{
    row->least = row->ranks++ ? GW_MIN(row->least, row->current) : row->current;
    if (row->current > row->most) {
        row->most = row->current;
        row->most_rank = row->current_rank;
    }
    row->current = 0;
}

/* Ranks must come in order. */
static void add(struct totals *totals, uint64_t key, uint32_t rank, const struct gw_entry *entry)
{
    uint32_t index =
        GW_FIND_OR_PUSH(&totals->index, key, totals->rows, {entry, .most_rank = rank, rank});
    struct total *row = &totals->rows.at[index];
    if (row->current_rank != rank)
        close_rank(row);
    row->current_rank = rank;
    row->current += entry->total;
    row->calls += entry->calls;
    row->size += entry->size;
    row->total += entry->total;
    row->self += entry->self;
}

static void name_row(struct gw_author *a, json_t *object, const struct gw_entry *entry,
                     bool by_site)
{
    if (entry->kind == GW_ENTRY_COPY) {
        json_object_set_new(object, "name", json_string(gw_say_entry(a, entry)));
        return;
    }
    const struct gw_trace_region *region = &a->trace->regions.at[entry->region];
    enum gw_region_kind kind = entry->kind == GW_ENTRY_KERNEL ? GW_REGION_KERNEL : region->kind;
    json_object_set_new(object, "name", json_string(region->name));
    json_object_set_new(object, "label",
                        json_string(by_site ? gw_say_entry(a, entry) : region->label));
    json_object_set_new(object, "kind", json_string(gw_region_kind_labels[kind]));
    if (!by_site)
        return;
    const struct gw_trace_context *site = &a->trace->contexts.at[entry->site];
    json_object_set_new(object, "file", json_string(site->file));
    json_object_set_new(object, "line", site->line ? json_integer(site->line) : json_null());
}

static json_t *rows_of(struct gw_author *a, struct totals *totals, bool by_site)
{
    json_t *rows = json_array();
    size_t ranks = a->study->chosen_count;
    GW_EACH (row, totals->rows) {
        close_rank(row);
        double mean = row->total / ranks;
        gw_add_row(rows, "{ss sI sf sf sf sf sf si sf}", "name", "", "calls",
                   (json_int_t)row->calls, "seconds", gw_seconds(row->total), "self_seconds",
                   gw_seconds(row->self), "min", row->ranks < ranks ? 0 : gw_seconds(row->least),
                   "mean", gw_seconds(mean), "max", gw_seconds(row->most), "max_rank",
                   gw_rank_number(a, row->most_rank), "imbalance",
                   gw_share(GW_MAX(row->most - mean, 0), mean));
        json_t *object = json_array_get(rows, json_array_size(rows) - 1);
        name_row(a, object, row->example, by_site);
        if (row->example->kind == GW_ENTRY_COPY)
            json_object_set_new(object, "bytes", json_integer(row->size));
    }
    gw_map_free(&totals->index);
    free(totals->rows.at);
    return rows;
}

static void write_samples(struct gw_author *a, json_t *report)
{
    const struct gw_trace *trace = a->trace;
    struct hits {
        uint64_t own, all;
        const void *counted; /* so that a recursive function counts once in a stack */
    } *hits = gw_zalloc(trace->regions.count, sizeof *hits);
    double count = 0;
    GW_EACH_CHOSEN(rank, a)
    GW_EACH (sample, a->study->tallies[rank].samples) {
        count += sample->count;
        for (uint32_t at = sample->context; at != GW_NONE; at = trace->contexts.at[at].parent) {
            uint32_t region = trace->contexts.at[at].region;
            if (region == GW_NONE || hits[region].counted == sample)
                continue;
            hits[region].own += at == sample->context ? sample->count : 0;
            hits[region].all += sample->count;
            hits[region].counted = sample;
        }
    }
    json_t *rows = json_array();
    GW_EACH (region, trace->regions) {
        const struct hits *hit = &hits[region - trace->regions.at];
        if (hit->all)
            gw_add_row(rows, "{ss ss sI sf sf}", "name", region->name, "label", region->label,
                       "samples", (json_int_t)hit->own, "share", hit->own / count,
                       "share_with_callees", hit->all / count);
    }
    gw_add_table(report, "samples", rows, "samples", SIZE_MAX);
    free(hits);
}

void gw_write_profile(struct gw_author *a, json_t *report)
{
    struct totals regions = {0}, kernels = {0}, copies = {0}, sites = {0};
    GW_EACH_CHOSEN(rank, a)
    GW_EACH (entry, a->study->tallies[rank].entries) {
        if (!entry->calls && !entry->total)
            continue;
        if (entry->kind == GW_ENTRY_COPY) {
            add(&copies, entry->site, rank, entry);
            continue;
        }
        /* Equal names are one string. */
        uint64_t name = (uintptr_t)a->trace->regions.at[entry->region].name;
        add(&regions, name << 1 | (entry->kind == GW_ENTRY_KERNEL), rank, entry);
        if (entry->kind == GW_ENTRY_KERNEL)
            add(&kernels, name, rank, entry);
        else if (entry->site != GW_NONE)
            add(&sites, gw_entry_key(entry), rank, entry);
    }
    gw_add_table(report, "regions", rows_of(a, &regions, false), "self_seconds", SIZE_MAX);
    gw_add_table(report, "kernels", rows_of(a, &kernels, false), "seconds", SIZE_MAX);
    gw_add_table(report, "copies", rows_of(a, &copies, false), "seconds", SIZE_MAX);
    gw_add_table(report, "call_sites", rows_of(a, &sites, true), "seconds", SIZE_MAX);
    write_samples(a, report);
}
