/* convert.c - turning one journal into a part */
#include "archive/convert.h"

#include <sys/stat.h>

#include "archive/convert/converter.h"
#include "util/file.h"

enum { SPOOL_ROWS = 32768, CORRELATION_BITS = 40 };

/* REALTIME that moves against the steady clock by more than slewing can has been set. */
#define STEP_NS(span) (100000 + (span) / 1000)

void gw_convert_note(struct gw_converter *c, int64_t since, struct gw_note note)
{
    struct gw_intern *strings = &c->part.strings;
    struct gw_part_note key = {note.code, note.subject ? gw_intern_text(strings, note.subject) : 0,
                               note.cause ? gw_intern_text(strings, note.cause) : 0,
                               .number = note.number};
    uint32_t index = gw_intern(&c->notes, &key, sizeof key);
    key.since = since;
    if (index == c->part.notes.count)
        GW_PUSH(c->part.notes, key);
    c->part.notes.at[index].count += note.count;
    c->part.notes.at[index].since = GW_MIN(c->part.notes.at[index].since, since);
}

void gw_convert_break(struct gw_converter *c, int64_t time)
{
    int64_t *until = &c->part.processes.at[c->process.index].unbroken_until;
    *until = GW_MIN(*until, time);
}

void gw_convert_loss(struct gw_converter *c, int64_t since, struct gw_note note)
{
    struct gw_part_process *process = &c->part.processes.at[c->process.index];
    gw_convert_break(c, since);
    process->lost_records += note.count;
    if (process->lost_from == GW_NO_TIME || since < process->lost_from)
        process->lost_from = since;
    gw_convert_note(c, since, note);
}

uint64_t gw_convert_correlation(struct gw_converter *c, uint64_t id)
{
    c->process.correlations = GW_MAX(c->process.correlations, id);
    return id ? c->correlation_base + id : 0;
}

void gw_convert_keep_row(struct gw_converter *c, const struct gw_row *row)
{
    fwrite(row, sizeof *row, 1, c->rows); /* closing the file reports any failure */
    c->row_count++;
}

static void set_up_clock(struct gw_converter *c)
{
    const struct gw_moment *first = c->journal.moments.at, *last = &GW_LAST(c->journal.moments);
    struct gw_part_head *head = &c->part.head;
    double rate =
        last > first ? (double)(last->raw - first->raw) / (last->ticks - first->ticks) : 1;
    head->scale = (struct gw_scale){first->ticks, first->raw, rate};
    head->begin = first->raw;
    head->end = GW_MIN(gw_scale_ns(&head->scale, last->ticks), GW_TIME_LIMIT);

    c->ns_per_tick = GW_MIN(GW_MAX(rate, 0) * (UINT64_C(1) << GW_RATE_BITS), 0x1p63);
    c->span_ticks = last->ticks - first->ticks;

    int64_t real = first->real;
    GW_EACH (moment, c->journal.moments) {
        int64_t local = gw_scale_ns(&head->scale, moment->ticks);
        if (moment > first) {
            int64_t steady = moment->raw - moment[-1].raw, wall = moment->real - moment[-1].real;
            real += llabs(wall - steady) > STEP_NS(steady) ? steady : wall;
        }
        gw_fit_add(&c->from_boot, moment->boot, local);
        gw_fit_add(&c->part.real, local, real);
    }
    gw_fit_thin(&c->part.real, 1000);
    GW_EACH (exchange, c->journal.exchanges)
        GW_PUSH(c->part.exchanges, *exchange);
}

/* Says why the record of a process that was not seen to end stops where it does. */
static void note_early_end(struct gw_converter *c)
{
    const struct gw_journal *journal = &c->journal;
    int64_t end = c->part.head.end;
    if (journal->stopped)
        gw_convert_loss(
            c, end, (struct gw_note){.code = GW_NOTE_RECORDING_STOPPED, .cause = journal->stopped});
    else if (journal->damaged)
        gw_convert_loss(c, end, (struct gw_note){.code = GW_NOTE_JOURNAL_REST_LOST});
    else if (!journal->ended)
        gw_convert_loss(c, end, (struct gw_note){.code = GW_NOTE_JOURNAL_ENDS_EARLY});
    else
        GW_CONVERT_NOTE(c, PROCESSES_OUTLIVED, .count = 1);
}

static void convert_rings(struct gw_converter *c, const struct gw_journal_process *source)
{
    const struct gw_journal_ring *master = NULL;
    GW_EACH (index, source->rings) {
        const struct gw_journal_ring *ring = &c->journal.rings.at[*index];
        if (ring->use == GW_RING_DEFINITIONS)
            gw_convert_definitions(c, ring);
        if (ring->use == GW_RING_MAIN_THREAD && !master)
            master = ring;
    }
    gw_in_flight_expect(c, source);
    gw_convert_thread(c, master, true);
    GW_EACH (index, source->rings) {
        const struct gw_journal_ring *ring = &c->journal.rings.at[*index];
        if (ring != master && ring->use != GW_RING_DEFINITIONS)
            gw_convert_thread(c, ring, false);
    }
    gw_in_flight_convert(c, source);
    gw_convert_open_links(c);
    gw_convert_unmatched_ranges(c);
    if (c->rocprofv3)
        gw_rocprofv3_join(c);
    else
        gw_join_finish(c);
    gw_unfinished_name(c);
    gw_convert_tracks(c);
    gw_derive_pauses(c);
}

static void convert_process(struct gw_converter *c, const struct gw_journal_process *source)
{
    struct gw_process_state *p = &c->process;
    int64_t begin = gw_local_time(c, source->start.ticks);
    /* The news of its end may be in a journal that lacks its last records. */
    bool whole = source->end.ticks && source->end.ticks <= GW_LAST(c->journal.moments).ticks;
    int64_t end = whole ? GW_MAX(begin, gw_local_time(c, source->end.ticks)) : c->part.head.end;
    *p = (struct gw_process_state){.begin = begin,
                                   .end = end,
                                   .thread_comm = GW_NONE,
                                   .gpu_window = GW_NONE,
                                   .joins = c->rocprofv3};
    p->index =
        GW_PUSH(c->part.processes,
                {.begin = begin,
                 .end = end,
                 .pid = source->start.pid,
                 .status = source->end.status,
                 .command = gw_intern(&c->part.strings, source->command.data, source->command.size),
                 .lost_from = GW_NO_TIME,
                 .unbroken_until = INT64_MAX,
                 .own_rank = GW_MAX(source->start.rank, -1),
                 .attempt = source->attempt,
                 .command_id = source->command_id,
                 .affinity = gw_intern_text(&c->part.strings,
                                            source->affinity.data ? source->affinity.data : "")});
    c->counters.account =
        &c->counters.accounts.at[c->counters.account_of[source - c->journal.processes.at]];
    if (!whole)
        note_early_end(c);
    convert_rings(c, source);
    /* Threads record side by side, as far as there are cores. */
    c->part.head.records +=
        GW_MAX(p->busiest, p->records / GW_MAX(c->journal.identity.node_cpus, 1));

    GW_EACH (row, p->profile)
        if (row->calls)
            GW_PUSH(c->part.profile, *row);
    c->correlation_base += p->correlations;
    gw_map_free(&p->ids);
    gw_map_free(&p->traffic);
    gw_map_free(&p->gpu_comms);
    gw_map_free(&p->names);
    gw_map_free(&p->renamed);
    gw_map_free(&p->seats);
    gw_map_free(&p->halves);
    gw_map_free(&p->requests);
    gw_map_free(&p->dispatches);
    free(p->switches.at);
    GW_POOL_FREE(p->open_posts);
    free(p->sites.at);
    free(p->modules.at);
    free(p->profile.at);
    GW_POOL_FREE(p->half_rows);
}

/* The program as it was started is a process of the trace only if no process recorded anything.
 * Otherwise its samples count for the first one that did, and so does its exit status. */
static void convert_processes(struct gw_converter *c)
{
    struct gw_journal *journal = &c->journal;
    if (!journal->processes.count)
        GW_PUSH(journal->processes,
                {.start = {journal->moments.at->ticks, -1, -1}, .end.status = -1});
    bool *is_kept = gw_zalloc(journal->processes.count, sizeof *is_kept), any = false;
    GW_EACH (source, journal->processes)
        any |= is_kept[source - journal->processes.at] = source->rings.count;
    *is_kept |= !any;
    gw_accounts_open(c, is_kept);
    GW_EACH (source, journal->processes)
        if (is_kept[source - journal->processes.at])
            convert_process(c, source);
    c->part.head.status = -1;
    GW_EACH (source, journal->processes)
        c->part.head.status = GW_MAX(c->part.head.status, source->end.status);
    gw_convert_samples(c);
    gw_convert_stacks(c);
    free(is_kept);
}

static void note_journal(struct gw_converter *c)
{
    const struct gw_journal *journal = &c->journal;
    GW_EACH (note, journal->notes)
        gw_convert_note(c, GW_NO_TIME, *note);
    if (journal->damaged)
        GW_CONVERT_NOTE(c, JOURNAL_DAMAGED, .number = journal->readable);
    c->part.head.sound = journal->ended && journal->readable == journal->file.size;
}

static FILE *create(const char *folder, const char *name)
{
    FILE *file = fopen(GW_PATH("%s/%s", folder, name), "w+xe");
    if (!file)
        gw_die("can't create a file in %s: %m", folder);
    return file;
}

static void finish(const char *folder, FILE *file)
{
    if (file && (ferror(file) | fclose(file)))
        gw_die("can't write a file in %s: %m", folder);
}

static void convert(struct gw_converter *c, const char *folder, bool with_links)
{
    struct gw_part *part = &c->part;
    c->rows = create(folder, GW_PART_ROWS);
    c->links = with_links ? create(folder, GW_PART_LINKS) : NULL;
    c->counters.series = create(folder, GW_PART_SERIES);
    c->counters.kernel_values = create(folder, GW_PART_KERNEL_VALUES);
    part->head.has_links = with_links;
    c->events_folder = GW_PATH("%s/" GW_PART_EVENTS, folder);
    if (mkdir(c->events_folder, 0777))
        gw_die("can't create %s: %m", c->events_folder);
    c->spool =
        (struct gw_spool){.path = GW_PATH("%s/" GW_PART_SPOOL, folder), .run_rows = SPOOL_ROWS};
    c->join =
        (struct gw_spool){.path = GW_PATH("%s/" GW_PART_JOIN, folder), .run_rows = SPOOL_ROWS};
    c->correlation_base = (uint64_t)c->journal.identity.rank << CORRELATION_BITS;

    gw_intern_text(&part->strings, "");
    part->head.identity = c->journal.identity;
    part->head.journal_bytes = c->journal.file.size;
    part->head.environment =
        gw_intern(&part->strings, c->journal.environment.data, c->journal.environment.size);
    set_up_clock(c);
    part->head.stalled_ns = gw_local_time(c, part->head.scale.ticks + c->journal.spent) -
                            gw_local_time(c, part->head.scale.ticks);
    gw_convert_builtin_counters(c);
    note_journal(c);
    convert_processes(c);

    finish(folder, c->rows);
    finish(folder, c->links);
    finish(folder, c->counters.series);
    finish(folder, c->counters.kernel_values);
    for (int kind = 0; kind < GW_PART_ID_KIND_COUNT; kind++) {
        size_t counts[] = {part->words.count,    part->regions.count, part->groups.count,
                           part->counters.count, part->comms.count,   part->windows.count,
                           part->contexts.count, part->paths.count,   part->files.count};
        GW_EACH (location, part->locations) {
            location->ids[kind].first = part->ids.count;
            location->ids[kind].count = counts[kind];
            location->api = gw_part_gpu_api(part);
        }
        for (uint32_t i = 0; i < counts[kind]; i++)
            GW_PUSH(part->ids, kind == GW_ID_STRING    ? part->words.at[i]
                               : kind == GW_ID_IO_FILE ? part->paths.at[i]
                                                       : i);
    }
    GW_EACH (comm, part->comms)
        comm->api = gw_part_gpu_api(part);
}

bool gw_convert(const char *journal_path, const char *folder, bool with_links,
                struct gw_error *error)
{
    struct gw_converter c = {0};
    bool readable = gw_journal_open(&c.journal, journal_path, &(struct gw_error){0});
    if (readable)
        gw_part_remove(folder);
    if (readable && !gw_exists(folder) && gw_part_create(folder, error)) {
        c.rocprofv3 = gw_rocprofv3_folder(journal_path, c.journal.identity.rank);
        convert(&c, folder, with_links);
        if (!gw_part_save(&c.part, folder, error))
            gw_part_remove(folder);
    }
    free(c.rocprofv3);
    gw_journal_close(&c.journal);
    gw_part_free(&c.part);
    gw_intern_free(&c.regions);
    gw_intern_free(&c.contexts);
    gw_map_free(&c.words);
    gw_intern_free(&c.notes);
    gw_accounts_free(&c.counters);
    free(c.from_boot.at);
    return !gw_failed(error);
}
