/* rows.c - the rank's table of files: see record/files.h */
#include <errno.h>
#include <sys/mman.h>

#include "io/internal.h"
#include "probe/internal.h"
#include "util/hash.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define TAKE(count, number) __atomic_fetch_add(&(count), number, __ATOMIC_RELAXED)

enum {
    SLOTS = 2 * GW_FILE_ROWS_MOST,
    FOLDER_ROWS = GW_FILE_ROWS_MOST / 8,
    TEXT_PER_ROW = GW_FILE_TEXT_BYTES / GW_FILE_ROWS_MOST,
};

struct gw_file_table *_Atomic gw_io_table;
static _Atomic bool refused, has_missed;
static GW_TLS uint32_t own_number; /* among the rank's threads, from 1 */

void gw_io_rows_reset(void)
{
    own_number = 0;
}

void gw_io_miss(void)
{
    has_missed = true;
    struct gw_file_table *table = gw_io_table;
    if (table)
        STORE(table->incomplete, true);
}

/* Threads that come at once each ask for themselves, so none waits for another. */
struct gw_file_table *gw_io_attach(void)
{
    if (GW_LIKELY(gw_io_table) || refused)
        return gw_io_table;
    struct gw_file_table *table = gw_process_file_table(sizeof *table), *first = NULL;
    if (!table) {
        refused = errno != EMFILE && errno != ENFILE;
        has_missed = true;
    } else if (!atomic_compare_exchange_strong(&gw_io_table, &first, table)) {
        munmap(table, sizeof *table);
    }
    if (has_missed)
        gw_io_miss();
    return gw_io_table;
}

uint32_t gw_io_keep_text(struct gw_file_table *table, const char *text, size_t length)
{
    if (LOAD(table->text_taken) >= GW_FILE_TEXT_BYTES)
        return 0;
    size_t offset = TAKE(table->text_taken, length + 1) + (size_t)1;
    if (offset + length >= GW_FILE_TEXT_BYTES)
        return 0;
    memcpy(table->texts + offset, text, length);
    return offset;
}

/* A row that nobody comes to use does no harm. */
static uint16_t new_row(struct gw_file_table *table, const char *path, size_t length, uint64_t hash,
                        uint32_t limit)
{
    if (LOAD(table->rows_taken) >= limit || LOAD(table->text_taken) / TEXT_PER_ROW >= limit)
        return 0;
    uint32_t text = gw_io_keep_text(table, path, length), index = TAKE(table->rows_taken, 1) + 1;
    if (!text || index >= GW_FILE_ROWS_MOST)
        return 0;
    table->rows[index].hash = hash;
    table->rows[index].path = text;
    table->rows[index].is_shared = *path != '/' || path[length - 1] == '*';
    return index;
}

/* 0 if the path has no row, and the table has `limit` already. */
static uint16_t row_of(struct gw_file_table *table, const char *path, size_t length, uint32_t limit)
{
    uint64_t hash = gw_hash(0, path, length);
    uint16_t made = 0;
    for (size_t i = 0; i < SLOTS; i++) {
        uint16_t *slot = &table->by_hash[(hash + i) % SLOTS];
        uint16_t held = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
        if (!held) {
            made = made ? made : new_row(table, path, length, hash, limit);
            if (!made || __atomic_compare_exchange_n(slot, &held, made, false, __ATOMIC_ACQ_REL,
                                                     __ATOMIC_ACQUIRE))
                return made;
        }
        if (held < GW_FILE_ROWS_MOST && table->rows[held].hash == hash)
            return held;
    }
    return 0;
}

gw_io_file gw_io_file_named(char *path, size_t length, enum gw_file_use_kind purpose)
{
    struct gw_file_table *table = gw_io_attach();
    if (!table)
        return refused ? GW_IO_IGNORED : GW_IO_UNKNOWN;
    uint32_t limit = FOLDER_ROWS * (purpose == GW_FILE_METADATA ? 2
                                    : purpose == GW_FILE_READ   ? 5
                                                                : 7);
    uint16_t row = length ? row_of(table, path, length, limit) : 0;
    char *slash = row ? NULL : memrchr(path, '/', length);
    if (slash) {
        slash[1] = '*';
        row = row_of(table, path, slash + 2 - path, limit + FOLDER_ROWS);
    }
    return GW_IO_FIRST_ROW + row;
}

const char *gw_io_path_of(gw_io_file file)
{
    const struct gw_file_table *table = gw_io_table;
    const struct gw_file_row *row = &table->rows[file - GW_IO_FIRST_ROW];
    uint32_t path = LOAD(row->path);
    return path && path < GW_FILE_TEXT_BYTES && !row->is_shared ? table->texts + path : NULL;
}

/* Safe against this thread's signal handlers, but not against other threads. */
GW_INLINE void add_alone(uint64_t *sum, uint64_t more)
{
#ifdef __x86_64__
    __asm__("addq %1, %0" : "+m"(*sum) : "er"(more));
#else
    TAKE(*sum, more);
#endif
}

/* The first thread to move a row's bytes has sums of its own there, which cost less. */
static bool owns(struct gw_file_table *table, struct gw_file_row *row)
{
    if (GW_UNLIKELY(!own_number))
        own_number = TAKE(table->threads, 1) + 1;
    uint32_t owner = LOAD(row->owner);
    return GW_LIKELY(owner) ? owner == own_number
                            : __atomic_compare_exchange_n(&row->owner, &owner, own_number, false,
                                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

/* A new site takes over the place and the time of the lightest, so a heavy one is never lost. */
static void charge_site(struct gw_file_row *row, uint64_t place, uint64_t time)
{
    struct gw_file_site *site = row->sites, *end = site + GW_FILE_SITES;
    while (site < end && LOAD(site->place) != place)
        site++;
    if (GW_UNLIKELY(site == end)) {
        site = row->sites;
        for (struct gw_file_site *other = site; other < end; other++)
            site = LOAD(other->time) < LOAD(site->time) ? other : site;
        STORE(site->place, place);
    }
    STORE(site->time, LOAD(site->time) + time);
}

void gw_io_count(gw_io_file file, enum gw_file_use_kind kind, uint64_t bytes, uint64_t start,
                 uint64_t end, uint64_t place)
{
    struct gw_file_table *table = atomic_load_explicit(&gw_io_table, memory_order_relaxed);
    struct gw_file_row *row = &table->rows[file - GW_IO_FIRST_ROW];
    uint64_t time = end > start ? end - start : 0;
    if ((kind == GW_FILE_READ || kind == GW_FILE_WRITE) && owns(table, row)) {
        struct gw_file_use *use = &row->owners[kind - GW_FILE_READ];
        add_alone(&use->calls, 1);
        add_alone(&use->bytes, bytes);
        add_alone(&use->time, time);
    } else {
        struct gw_file_use *use = &row->uses[kind];
        TAKE(use->calls, 1);
        if (bytes)
            TAKE(use->bytes, bytes);
        TAKE(use->time, time);
    }
    charge_site(row, place, time);
    if (GW_UNLIKELY(!LOAD(row->first)))
        STORE(row->first, start);
    __atomic_store_n(&row->last, end, __ATOMIC_RELEASE);
}
