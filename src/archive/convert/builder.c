/* builder.c - a part while it is being made */
#include "archive/convert/builder.h"

#include <stdio.h>
#include <sys/stat.h>

#include "trace/classify.h"
#include "util/file.h"

enum { SPOOL_ROWS = 32768 };

struct gw_builder {
    struct gw_part *part;
    char *folder;
    struct gw_error *error;
    FILE *files[GW_PART_FILES];
    uint64_t file_bytes[GW_PART_FILES];
    struct gw_map regions;                                  /* by region_key() */
    struct gw_intern notes, contexts, counters, pc_samples; /* numbered as their tables are */
    GW_VEC(uint32_t) profile_rows;                          /* by region: its latest, plus 1 */
    struct gw_map seats;                                    /* locations, by tid */
    size_t markers, marker_bytes;
    uint32_t noted_process; /* as in struct gw_part_note */
};

struct gw_builder *gw_builder_create(struct gw_part *part, const char *folder,
                                     struct gw_error *error)
{
    if (!gw_part_create(folder, error))
        return NULL;
    struct gw_builder *b = GW_NEW(struct gw_builder, part, gw_format("%s", folder), .error = error);
    bool made = !mkdir(GW_PATH("%s/" GW_PART_EVENTS, folder), 0777);
    for (size_t i = 0; made && i < GW_PART_FILES; i++)
        made = (b->files[i] = fopen(GW_PATH("%s/%s", folder, gw_part_file_names[i]), "w+xe"));
    if (!made) {
        gw_fail(error, "can't create a file in %s: %m", folder);
        gw_builder_finish(b);
        return NULL;
    }
    struct gw_intern *strings = &part->strings;
    gw_intern_text(strings, "");
    for (const struct gw_counter_info *is = gw_counters; is < gw_counters + GW_COUNTER_COUNT; is++)
        gw_builder_counter(b, (struct gw_rec_counter){gw_intern_text(strings, is->name),
                                                      gw_intern_text(strings, is->units),
                                                      gw_intern_text(strings, is->description),
                                                      is->scope, is->kind});
    return b;
}

static void fail_to_write(const struct gw_builder *b)
{
    gw_fail(b->error, "can't write a file in %s: %m", b->folder);
}

static int compare_totals(const void *first, const void *second)
{
    const struct gw_part_profile *a = first, *b = second;
    return GW_COMPARE(gw_pair(a->process, a->region), gw_pair(b->process, b->region));
}

static void close_file(struct gw_builder *b, enum gw_part_file file)
{
    struct gw_seal seal = b->part->head.seals[file] = gw_seal_of(gw_builder_read_back(b, file));
    if (fclose(b->files[file]))
        fail_to_write(b);
    if (seal.bytes != b->file_bytes[file])
        gw_fail(b->error, "%s/%s does not hold what was written to it", b->folder,
                gw_part_file_names[file]);
}

bool gw_builder_finish(struct gw_builder *b)
{
    GW_SORT(b->part->profile, compare_totals);
    /* Samples of its instructions may be all that is known of a kernel. */
    for (size_t kernel = 0; kernel < b->part->kernels.count; kernel++)
        gw_builder_run_kernel(b, kernel, GW_NONE);
    for (size_t i = 0; i < GW_PART_FILES; i++)
        if (b->files[i])
            close_file(b, i);
    bool saved = !gw_failed(b->error) && gw_part_save(b->part, b->folder, b->error);
    if (!saved)
        gw_part_remove(b->folder);
    gw_map_free(&b->regions);
    gw_map_free(&b->seats);
    gw_intern_free(&b->notes);
    gw_intern_free(&b->contexts);
    gw_intern_free(&b->counters);
    gw_intern_free(&b->pc_samples);
    free(b->profile_rows.at);
    free(b->folder);
    free(b);
    return saved;
}

struct gw_part *gw_builder_part(const struct gw_builder *b)
{
    return b->part;
}

struct gw_error *gw_builder_error(const struct gw_builder *b)
{
    return b->error;
}

/* The index in the part's `table` of the row that equals `key`, which is added if there is none. */
#define FIND_OR_ADD(b, table, key)                                                                 \
    ({                                                                                             \
        uint32_t index_ = gw_intern(&(b)->table, &(key), sizeof(key));                             \
        index_ < (b)->part->table.count ? index_ : GW_PUSH((b)->part->table, key);                 \
    })

void gw_builder_notes_are_of(struct gw_builder *b, uint32_t process)
{
    b->noted_process = process + 1;
}

void gw_builder_note(struct gw_builder *b, int64_t since, struct gw_note note)
{
    struct gw_intern *strings = &b->part->strings;
    struct gw_part_note key = {note.code,
                               note.subject ? gw_intern_text(strings, note.subject) : 0,
                               note.cause ? gw_intern_text(strings, note.cause) : 0,
                               b->noted_process,
                               note.number,
                               .since = INT64_MAX};
    uint32_t index = FIND_OR_ADD(b, notes, key);
    b->part->notes.at[index].count += note.count;
    b->part->notes.at[index].since = GW_MIN(b->part->notes.at[index].since, since);
}

void gw_builder_loss(struct gw_builder *b, uint32_t process, int64_t since, struct gw_note note)
{
    struct gw_part_process *is = &b->part->processes.at[process];
    is->unbroken_until = GW_MIN(is->unbroken_until, since);
    is->lost_records += note.count;
    if (is->lost_from == GW_NO_TIME || since < is->lost_from)
        is->lost_from = since;
    gw_builder_note(b, since, note);
}

void gw_builder_check_count(struct gw_builder *b, uint32_t process, const struct gw_cursor *cursor)
{
    const struct gw_ring_count *count = &cursor->ring->count;
    if (count->written && cursor->bytes != count->written + count->added)
        gw_builder_loss(b, process, b->part->processes.at[process].begin,
                        (struct gw_note){.code = GW_NOTE_RECORDS_MISCOUNTED});
}

static uint64_t region_key(uint32_t name, enum gw_api api, enum gw_class cls)
{
    return gw_pair(name, api << 16 | cls);
}

uint32_t gw_builder_region(struct gw_builder *b, uint32_t name, enum gw_api api, enum gw_class cls)
{
    return GW_FIND_OR_PUSH(&b->regions, region_key(name, api, cls), b->part->regions,
                           {name, api, cls});
}

uint32_t gw_builder_marker(struct gw_builder *b, struct gw_bytes name, enum gw_api api,
                           enum gw_class cls)
{
    struct gw_intern *strings = &b->part->strings;
    uint32_t known = gw_map_get(
        &b->regions, region_key(gw_intern_find(strings, name.data, name.size), api, cls));
    if (known != GW_NONE)
        return known;
    if (b->markers == GW_MOST_NAMES || b->marker_bytes + name.size > GW_MOST_NAME_BYTES) {
        GW_PART_NOTE(b, NAMES_CUT);
        return gw_builder_region(b, gw_intern_text(strings, GW_FURTHER_NAMES), api, cls);
    }
    b->markers++;
    b->marker_bytes += name.size;
    return gw_builder_region(b, gw_intern(strings, name.data, name.size), api, cls);
}

uint32_t gw_builder_call_site(struct gw_builder *b, struct gw_part_context place)
{
    return FIND_OR_ADD(b, contexts, place);
}

uint32_t gw_builder_counter(struct gw_builder *b, struct gw_rec_counter counter)
{
    if (gw_intern(&b->counters, &counter, sizeof counter) < GW_MOST_COUNTERS)
        return FIND_OR_ADD(b, counters, counter);
    GW_PART_NOTE(b, TOO_MANY_COUNTERS);
    return GW_NONE;
}

enum gw_api gw_builder_vendor(const struct gw_builder *b, uint32_t device)
{
    if (device != GW_NONE)
        return b->part->devices.at[device].is.api;
    return b->part->devices.count ? GW_LAST(b->part->devices).is.api : gw_vendors()->api;
}

void gw_builder_run_kernel(struct gw_builder *b, uint32_t kernel, uint32_t device)
{
    struct gw_part_kernel *row = &b->part->kernels.at[kernel];
    if (row->region != GW_NONE)
        return;
    uint32_t name =
        row->is.name ? row->is.name : gw_intern_text(&b->part->strings, "(unknown kernel)");
    row->region = gw_builder_region(b, name, gw_builder_vendor(b, device),
                                    gw_class_of_kernel(gw_part_text(b->part, name)));
}

void gw_builder_pc_samples(struct gw_builder *b, uint32_t process, struct gw_rec_pc_samples samples)
{
    struct gw_part_pc_samples key = {process, 0, samples};
    key.is.count = 0;
    uint32_t index = FIND_OR_ADD(b, pc_samples, key);
    b->part->pc_samples.at[index].is.count += samples.count;
}

void gw_builder_totals(struct gw_builder *b, struct gw_part_profile totals)
{
    GW_REACH(b->profile_rows, totals.region);
    uint32_t *latest = &b->profile_rows.at[totals.region];
    struct gw_part_profile *row = *latest ? &b->part->profile.at[*latest - 1] : NULL;
    if (!row || row->process != totals.process) {
        *latest = GW_PUSH(b->part->profile, totals) + 1;
        return;
    }
    row->calls += totals.calls;
    row->total_ns += totals.total_ns;
    row->self_ns += totals.self_ns;
}

uint64_t gw_builder_append(struct gw_builder *b, enum gw_part_file file, const void *items,
                           size_t size, size_t count)
{
    uint64_t before = b->file_bytes[file] / size;
    if (count && fwrite_unlocked(items, size, count, b->files[file]) != count)
        fail_to_write(b);
    b->file_bytes[file] += size * count;
    return before;
}

int gw_builder_read_back(struct gw_builder *b, enum gw_part_file file)
{
    if (fflush(b->files[file]))
        fail_to_write(b);
    return fileno(b->files[file]);
}

void gw_builder_series_row(struct gw_builder *b, int64_t time, const double *values)
{
    struct gw_part_series *series = &GW_LAST(b->part->series);
    uint64_t offset = gw_builder_append(b, GW_FILE_SERIES, &time, sizeof time, 1);
    gw_builder_append(b, GW_FILE_SERIES, values, sizeof *values, series->width);
    if (!series->rows++)
        series->offset = offset;
}

void gw_builder_seat(struct gw_builder *b, uint32_t tid, uint32_t location)
{
    gw_map_set(&b->seats, tid, location);
}

uint32_t gw_builder_location_of(const struct gw_builder *b, uint32_t tid)
{
    return gw_map_get(&b->seats, tid);
}

const char *gw_builder_scratch(const struct gw_builder *b, struct gw_path *path)
{
    return gw_path_format(path, "%s/" GW_PART_SPOOL, b->folder);
}

char *gw_builder_events_path(const struct gw_builder *b, uint32_t location)
{
    return gw_format("%s/" GW_PART_EVENTS "/%u.evt", b->folder, location);
}

struct gw_spool *gw_builder_spool(const struct gw_builder *b)
{
    return gw_spool_create(gw_builder_scratch(b, &(struct gw_path){{0}}), SPOOL_ROWS, b->error);
}
