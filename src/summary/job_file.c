/* job_file.c - a report as one small file */
#include "summary/job_file.h"

#include <errno.h>
#include <unistd.h>

#include "journal/folder.h"
#include "util/disk.h"
#include "util/figure.h"
#include "util/map.h"
#include "util/squeeze.h"
#include "util/text.h"

enum { VERSION = 1, CHUNK_BYTES = 256 << 10, MOST_TEXT_BYTES = 1 << 30 };
#define ROOM (UINT64_C(15) << 20) /* a chunk may go a little beyond it */
#define AS_TEXT (JSON_COMPACT | JSON_REAL_PRECISION(12))

/* Each is compressed JSON. */
enum block_kind {
    HEAD = 1, /* the report, with null for each long table */
    ROWS,     /* a line with a table's key, and then one for each of some rows */
    END,      /* how many rows each table has lost to the limit */
};

static void add_text(struct gw_block_writer *file, enum block_kind kind, const char *text,
                     size_t size)
{
    gw_byte_list packed = {0};
    gw_squeeze(text, size, &packed);
    gw_blocks_add(file, kind, 0, packed.at, packed.count);
    free(packed.at);
}

static void add_object(struct gw_block_writer *file, enum block_kind kind, const json_t *object)
{
    char *text = json_dumps(object, AS_TEXT);
    add_text(file, kind, text ? text : "", text ? strlen(text) : 0);
    free(text);
}

/* Returns how many rows it has left out. */
static size_t add_table(struct gw_block_writer *file, const struct gw_document *report,
                        const char *key, uint64_t limit)
{
    size_t count = gw_document_count(report, key), index = 0;
    gw_byte_list lines = {0};
    while (index < count && file->bytes < limit) {
        lines.count = 0;
        GW_APPEND(lines, key, strlen(key));
        for (GW_PUSH(lines, '\n'); index < count && lines.count < CHUNK_BYTES;
             GW_PUSH(lines, '\n')) {
            json_t *row = gw_document_row(report, key, index++);
            char *text = json_dumps(row, AS_TEXT);
            GW_APPEND(lines, text, text ? strlen(text) : 0);
            json_decref(row);
            free(text);
        }
        add_text(file, ROWS, lines.at, lines.count);
    }
    free(lines.at);
    return count - index;
}

bool gw_job_file_write(const struct gw_document *report, const char *path, struct gw_error *error)
{
    const char *aside = GW_PATH("%s.%d", path, getpid());
    struct gw_block_writer file;
    if (gw_exists(path) && !gw_is_job_file(path))
        return gw_fail(error, "%s is in the way", path);
    if (!gw_blocks_create(&file, aside, GW_JOB_FILE_MAGIC, VERSION))
        return gw_fail(error, "can't write %s: %m", path);
    add_object(&file, HEAD, report->json);
    json_t *omitted = json_object();
    /* The last table has a row for each rank, and gets all that is left. */
    GW_EACH (table, report->tables) {
        uint64_t left = ROOM - GW_MIN(file.bytes, ROOM);
        size_t lost = add_table(&file, report, table->key,
                                file.bytes + (table < &GW_LAST(report->tables) ? left / 5 : left));
        if (lost)
            json_object_set_new(omitted, table->key, json_integer(lost));
    }
    add_object(&file, END, omitted);
    json_decref(omitted);
    if (gw_blocks_close(&file) && gw_disk_sync(aside) && !rename(aside, path))
        return true;
    int cause = errno;
    unlink(aside);
    return gw_fail(error, "can't write %s: %s", path, strerror(cause));
}

/* ---- Reading ---- */

struct stored {
    struct gw_document document; /* must be first */
    gw_byte_list text;
    struct gw_intern keys;
    GW_VEC(gw_ranking) tables; /* by key: each row's offset in `text` */
};

static json_t *make_row(const struct gw_long_table *table, size_t item)
{
    const struct stored *s = table->context;
    json_t *row = json_loadb(
        s->text.at + item,
        (char *)memchr(s->text.at + item, '\n', s->text.count - item) - s->text.at - item, 0, NULL);
    if (json_is_object(row))
        return row;
    json_decref(row);
    return json_object();
}

static void release(struct gw_document *document)
{
    struct stored *s = (struct stored *)document;
    gw_intern_free(&s->keys);
    GW_FREE_ALL(s->text.at, s->tables.at, s);
}

static bool take_rows(struct stored *s, size_t from)
{
    char *at = s->text.at + from, *end = s->text.at + s->text.count,
         *next = memchr(at, '\n', end - at);
    if (!next)
        return false;
    uint32_t table = gw_intern(&s->keys, at, next - at);
    GW_REACH(s->tables, table);
    for (at = next + 1; (next = memchr(at, '\n', end - at)); at = next + 1)
        GW_PUSH(s->tables.at[table], {0, at - s->text.at});
    return json_is_null(json_object_get(s->document.json, gw_interned(&s->keys, table)));
}

/* Returns the object of a HEAD or an END, and true for ROWS; or NULL. */
static json_t *next_block(struct stored *s, struct gw_block_reader *file)
{
    size_t from = s->text.count;
    if (!gw_blocks_next(file) ||
        !gw_unsqueeze(file->data, file->head.size,
                      GW_MIN(GW_BLOCK_MAX_BYTES, MOST_TEXT_BYTES - from), &s->text))
        return NULL;
    if (file->head.kind == ROWS)
        return s->document.json && take_rows(s, from) ? json_true() : NULL;
    json_t *object = json_loadb(s->text.at + from, s->text.count - from, 0, NULL);
    s->text.count = from;
    if (json_is_object(object) && file->head.kind == (s->document.json ? END : HEAD))
        return object;
    json_decref(object);
    return NULL;
}

static void add_note(json_t *report, char *note)
{
    json_array_append_new(json_object_get(report, "notes"), json_string(note));
    free(note);
}

static void read_tables(struct stored *s, struct gw_block_reader *file)
{
    json_t *report = s->document.json, *end, *value;
    const char *key;
    while ((end = next_block(s, file)) == json_true())
        continue;
    if (!end) {
        json_object_set_new(report, "complete", json_false());
        add_note(report,
                 gw_format("the file is cut off or damaged after %s, and its later tables are lost",
                           GW_SIZE(file->offset)));
    }
    json_object_foreach (end, key, value)
        add_note(report, gw_format("the table '%s' lacks its last %s rows, to keep the file small",
                                   key, GW_COUNT(json_integer_value(value))));
    json_decref(end);
    GW_EACH (rows, s->tables)
        if (json_is_null(json_object_get(report, key = gw_interned(&s->keys, rows - s->tables.at))))
            gw_document_add(&s->document, (struct gw_long_table){key, *rows, make_row, NULL, s});
        else
            free(rows->at);
    /* A long table with no rows has no block. */
    json_object_foreach (report, key, value)
        if (json_is_null(value) && strcmp(key, "clock_error") != 0 &&
            !gw_document_count(&s->document, key))
            json_object_set_new(report, key, json_array());
}

struct gw_document *gw_job_file_read(const char *path, bool head_only, struct gw_error *error)
{
    struct stored *s = GW_NEW(struct stored, .document.release = release);
    struct gw_block_reader file;
    struct gw_error cause = {0};
    if (gw_blocks_open(&file, path, GW_JOB_FILE_MAGIC, VERSION, &cause) &&
        !(s->document.json = next_block(s, &file)))
        gw_fail(&cause, "it is cut off or damaged at its very start");
    if (!gw_failed(&cause)) {
        char *shown = gw_text_valid(path, false);
        json_object_set_new(s->document.json, "trace", json_string(shown));
        free(shown);
    }
    if (!gw_failed(&cause) && !head_only)
        read_tables(s, &file);
    gw_blocks_release(&file);
    if (!gw_failed(&cause))
        return &s->document;
    gw_fail(error, "can't read %s: %s", path, cause.text);
    gw_document_free(&s->document);
    return NULL;
}
