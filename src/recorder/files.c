/* files.c - the tables in which ranks count their file I/O, and copying them to the journal */
#include "recorder/files.h"

#include "counters/process.h"
#include "journal/journal.h"
#include "journal/notes.h"
#include "util/ticks.h"

/* Rows are written again and again only in case the recorder is killed, so they get little room. */
#define LEAST_INTERVAL_NS (90 * GW_NS_PER_MS)
#define NS_PER_ROW 200000
enum { FREE_BYTES = 4 << 20, BYTES_PER_SECOND = 1024 };

struct gw_rank_files *gw_file_tables_find(struct gw_file_tables *tables, int32_t rank)
{
    struct gw_rank_files *latest = NULL;
    for (size_t i = 0; i < tables->count; i++)
        if (tables->at[i].rank == rank)
            latest = &tables->at[i];
    if (latest && (rank < 0 || !latest->process || !gw_process_is_dead(latest->pid)))
        return latest;
    if (tables->count == GW_MOST_FILE_TABLES)
        return latest;
    tables->at[tables->count].rank = rank;
    return &tables->at[tables->count++];
}

typedef GW_VEC(char) block;

/* The program can write anything to the table. */
static void add_text(block *to, const struct gw_file_table *table, uint32_t offset)
{
    if (offset && offset < GW_FILE_TEXT_BYTES)
        GW_APPEND(*to, table->texts + offset,
                  strnlen(table->texts + offset,
                          GW_MIN(GW_FILE_PATH_BYTES, GW_FILE_TEXT_BYTES - offset)));
    GW_PUSH(*to, 0);
}

static void describe(block *to, const struct gw_rank_files *files, const struct gw_file_row *shared)
{
    const struct gw_file_table *table = files->table;
    struct gw_file_row row = *shared;
    struct gw_file_totals totals = {files->rank, files->written_process, .first = row.first,
                                    .last = row.last};
    memcpy(totals.uses, row.uses, sizeof totals.uses);
    gw_file_use_add(&totals.uses[GW_FILE_READ], row.owners[0]);
    gw_file_use_add(&totals.uses[GW_FILE_WRITE], row.owners[1]);
    const struct gw_file_site *most = row.sites;
    for (size_t i = 1; i < GW_FILE_SITES; i++)
        most = row.sites[i].time > most->time ? &row.sites[i] : most;
    uint64_t index = (most->place >> GW_FILE_ADDRESS_BITS) - 1;
    struct gw_file_module module =
        index < GW_FILE_MODULES ? table->modules[index] : (struct gw_file_module){0};
    totals.size = module.size;
    totals.modified = module.modified;
    totals.address = most->place & ((UINT64_C(1) << GW_FILE_ADDRESS_BITS) - 1);
    to->count = 0;
    GW_APPEND(*to, &totals, sizeof totals);
    add_text(to, table, row.path);
    add_text(to, table, module.path);
}

/* Returns how many rows it has looked at. */
static size_t write_table(struct gw_file_tables *tables, struct gw_rank_files *files,
                          struct gw_block_writer *journal)
{
    const struct gw_file_table *table = files->table;
    size_t count = GW_MIN(table->rows_taken, GW_FILE_ROWS_MOST - 1u) + 1;
    block bytes = {0};
    if (files->written_process != files->process)
        files->written.count = 0;
    files->written_process = files->process;
    GW_REACH(files->written, count - 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t last = __atomic_load_n(&table->rows[i].last, __ATOMIC_ACQUIRE);
        if (last == files->written.at[i])
            continue;
        files->written.at[i] = last;
        describe(&bytes, files, &table->rows[i]);
        gw_blocks_add(journal, GW_BLOCK_FILE, (files - tables->at) * GW_FILE_ROWS_MOST + i,
                      bytes.at, bytes.count);
        tables->bytes += bytes.count;
    }
    free(bytes.at);
    if (table->incomplete)
        tables->missed = true;
    return count;
}

void gw_file_tables_write(struct gw_file_tables *tables, struct gw_block_writer *journal, bool last)
{
    int64_t now = gw_clock_ns(CLOCK_MONOTONIC);
    tables->first_ns = tables->first_ns ? tables->first_ns : now;
    uint64_t room = FREE_BYTES + (now - tables->first_ns) / GW_NS_PER_S * BYTES_PER_SECOND;
    if (!last && (now < tables->due_ns || tables->bytes > room))
        return;
    size_t rows = 0;
    for (size_t i = 0; i < tables->count; i++)
        rows += tables->at[i].table ? write_table(tables, &tables->at[i], journal) : 0;
    tables->due_ns = now + LEAST_INTERVAL_NS + rows * NS_PER_ROW;
    if (tables->missed && !tables->has_noted)
        gw_note_write(journal, &(struct gw_note){.code = GW_NOTE_FILES_UNCOUNTED});
    tables->has_noted |= tables->missed;
}
