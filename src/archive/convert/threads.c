/* threads.c - a thread's ring: its life, its calls, and the gaps in them */
#include <sys/wait.h>

#include "archive/convert/converter.h"
#include "journal/order.h"
#include "util/file.h"

enum { MAX_ARGUMENTS = 4096 };

static void write_entry(struct gw_thread_state *t)
{
    struct gw_converter *c = t->line.converter;
    t->entering = false;
    if (t->context != GW_NONE)
        GW_ATTRIBUTE(c, CALL_SITE, CallingContextRef, t->context);
    if (t->correlation)
        GW_ATTRIBUTE(c, CORRELATION, Uint64, t->correlation);
    gw_timeline_enter(&t->line, &t->entry, true);
    if (t->correlation && c->part.regions.at[t->entry.region].cls == GW_CLASS_GPU_LAUNCH)
        GW_WRITE(&t->line, ParameterUnsignedInt, t->entry.start, GW_PARAMETER_CALLSITE,
                 t->correlation);
}

static void leave(struct gw_thread_state *t, int64_t time)
{
    struct gw_converter *c = t->line.converter;
    const struct gw_frame *frame = &GW_LAST(t->line.frames);
    if (frame->is_marker)
        t->open_markers[c->part.regions.at[frame->region].api]--;
    if (t->memory_depth == t->line.frames.count) {
        if (t->memory.bytes > 0)
            GW_ATTRIBUTE(c, ALLOCATION_SIZE, Uint64, t->memory.bytes);
        else
            GW_ATTRIBUTE(c, DEALLOCATION_SIZE, Uint64, -(uint64_t)t->memory.bytes);
        gw_device_attribute(c, GW_ATTRIBUTE_DEVICE, gw_defined(c, GW_REC_DEVICE, t->memory.device));
        GW_ATTRIBUTE(c, MEMORY_KIND, StringRef,
                     gw_convert_word(c, (const char *[]){GW_MEMORY_LABELS}[t->memory.kind]));
        if (t->memory.address != UINT64_MAX)
            GW_ATTRIBUTE(c, ADDRESS, Uint64, t->memory.address);
        t->memory_depth = 0;
    }
    gw_timeline_leave(&t->line, time);
}

void gw_thread_close_region(struct gw_thread_state *t, size_t depth, int64_t time)
{
    struct gw_timeline *line = &t->line;
    size_t count = line->frames.count;
    bool is_marker = line->frames.at[depth].is_marker;
    while (line->frames.count > depth) {
        /* A call that a call outside it outlives was left by a longjmp or an exception. */
        struct gw_frame *frame = &GW_LAST(line->frames);
        frame->unfinished = line->frames.count > depth + 1 && !is_marker && !frame->is_marker;
        leave(t, time);
    }
    for (size_t i = depth + 1; i < count; i++) {
        struct gw_frame frame = line->frames.at[i];
        if (frame.unfinished)
            continue;
        frame.start = time;
        t->open_markers[line->converter->part.regions.at[frame.region].api] += frame.is_marker;
        GW_ATTRIBUTE(line->converter, CONTINUED, Uint8, 1);
        gw_timeline_enter(line, &frame, false);
    }
}

void gw_thread_leave_call(struct gw_thread_state *t, uint32_t site, int64_t time)
{
    for (size_t depth = t->line.frames.count; depth--;)
        if (!t->line.frames.at[depth].is_marker && t->line.frames.at[depth].site == site) {
            gw_thread_close_region(t, depth, time);
            return;
        }
}

static void close_all(struct gw_thread_state *t, int64_t time)
{
    while (t->line.frames.count) {
        GW_LAST(t->line.frames).unfinished = true;
        leave(t, time);
    }
}

static void note_open_regions(struct gw_thread_state *t, bool process_ends)
{
    struct gw_converter *c = t->line.converter;
    GW_EACH (frame, t->line.frames) {
        if (frame->is_marker) {
            GW_CONVERT_NOTE(c, RANGES_UNCLOSED, .count = 1);
        } else if (process_ends) {
            /* The outermost call is the one that the program made. */
            GW_PUSH(c->part.open_calls,
                    {c->process.index, frame->region, gw_convert_site(c, frame->site).context,
                     frame->comm, frame->peer, t->is_master, frame->start});
            process_ends = false;
        }
    }
}

static OTF2_CommRef thread_comm(struct gw_converter *c)
{
    if (c->process.thread_comm == GW_NONE)
        c->process.thread_comm =
            GW_PUSH(c->part.comms,
                    {.process = c->process.index, .kind = GW_PART_COMM_THREADS, .parent = GW_NONE});
    return c->process.thread_comm;
}

static void end_thread(struct gw_thread_state *t, int64_t time, bool process_ends)
{
    note_open_regions(t, process_ends);
    close_all(t, time);
    if (t->tid && !t->is_master)
        GW_WRITE(&t->line, ThreadEnd, time, thread_comm(t->line.converter), OTF2_UNDEFINED_UINT64);
    t->tid = 0;
}

static void begin_thread(struct gw_thread_state *t, uint32_t tid, int64_t time)
{
    struct gw_converter *c = t->line.converter;
    end_thread(t, time, false);
    t->tid = tid;
    gw_map_set(&c->process.seats, tid, c->process.seat_count - 1);
    uint32_t name = gw_map_get(&c->process.names, gw_pair(GW_NAMED_THREAD, tid));
    if (name != GW_NONE)
        c->part.locations.at[t->line.location].name = name;
    if (t->is_master || !tid)
        return;
    GW_ATTRIBUTE(c, THREAD_ID, Uint64, tid);
    GW_WRITE(&t->line, ThreadBegin, time, thread_comm(c), OTF2_UNDEFINED_UINT64);
}

static void begin_gap(struct gw_thread_state *t, uint64_t since_ticks, uint64_t records,
                      int64_t until)
{
    int64_t since = gw_local_time(t->line.converter, since_ticks);
    gw_derive_blindness(t->line.converter, since, until);
    gw_convert_loss(t->line.converter, since,
                    (struct gw_note){GW_NOTE_RECORDS_DROPPED, .count = records});
    close_all(t, since);
    GW_WRITE(&t->line, MeasurementOnOff, since, OTF2_MEASUREMENT_OFF);
}

/* Returns true for the records that may come between an ENTER and its annotations, or are those. */
static bool annotate(struct gw_thread_state *t, const struct gw_record *record, int64_t time)
{
    struct gw_converter *c = t->line.converter;
    const struct gw_rec_value *value = record->payload;
    if (record->type == GW_REC_CORRELATION) {
        t->correlation = gw_convert_correlation(c, value->value);
    } else if (record->type == GW_REC_AWAIT) {
        t->entry.comm = gw_defined(c, GW_REC_COMM, record->argument);
        t->entry.peer = ((const struct gw_rec_peer *)record->payload)->peer;
        t->entry.awaits = t->entry.comm != GW_NONE &&
                          c->part.comms.at[t->entry.comm].kind != GW_PART_COMM_LEFT_OUT;
    } else if (record->type == GW_REC_STALL && (!t->entering || time <= t->entry.start)) {
        c->part.head.stalled_ns += GW_MAX(gw_local_time(c, value->value) - time, 0);
        GW_WRITE(&t->line, BufferFlush, time,
                 GW_MAX(gw_local_time(c, value->value), GW_MAX(time, t->line.now)));
    } else {
        return false;
    }
    return true;
}

/* Whether a record tells of a GPU, and not of the thread that wrote it. */
static bool is_report(const struct gw_record *record)
{
    return record->type == GW_REC_GPU || record->type == GW_REC_KERNEL_VALUE ||
           (record->type == GW_REC_READING &&
            ((const gw_payload_READING *)record->payload)->device);
}

static void convert_report(struct gw_converter *c, const struct gw_record *record, int64_t time)
{
    const struct gw_rec_kernel_value *value = record->payload;
    if (record->type == GW_REC_GPU)
        gw_convert_gpu(c, record->payload, time);
    else if (record->type == GW_REC_READING)
        gw_convert_reading(c, NULL, 0, record, time);
    else
        gw_join_value(c, value->dispatch, (struct gw_dispatch_proof){0},
                      gw_convert_counter_of(c, record->argument, GW_SCOPE_KERNEL), value->value);
}

static void convert_record(struct gw_thread_state *t, const struct gw_record *record)
{
    struct gw_converter *c = t->line.converter;
    int64_t time = gw_local_time(c, record->ticks);
    if (record->type == GW_REC_FOLD) {
        gw_convert_poll(&t->run, record);
        return;
    }
    if (t->run.count && (record->type != GW_REC_STALL || record->ticks > t->run.end))
        gw_leave_polls(t);
    if (annotate(t, record, time))
        return;
    if (t->entering)
        write_entry(t);

    const struct gw_rec_gap *gap = record->payload;
    switch (record->type) {
    case GW_REC_ENTER: {
        struct gw_site site = gw_convert_site(c, record->argument);
        t->entering = true;
        t->entry = (struct gw_frame){site.region, record->argument, time, .comm = GW_NONE};
        t->context = site.context;
        t->correlation = 0;
        break;
    }
    case GW_REC_LEAVE:
        gw_thread_leave_call(t, record->argument, time);
        break;
    case GW_REC_MISS:
        gw_convert_poll(&t->run, record);
        break;
    case GW_REC_STALL:
        annotate(t, record, time);
        break;
    case GW_REC_THREAD_BEGIN:
        begin_thread(t, ((const struct gw_rec_value *)record->payload)->value, time);
        break;
    case GW_REC_THREAD_END:
        end_thread(t, time, false);
        break;
    case GW_REC_GAP:
        begin_gap(t, gap->since, gap->records, time);
        GW_WRITE(&t->line, MeasurementOnOff, time, OTF2_MEASUREMENT_ON);
        break;
    case GW_REC_RECORDING:
        if (!(record->argument & GW_BY_PERIOD)) {
            c->part.head.paused = true;
            gw_convert_break(c, time);
        }
        GW_PUSH(c->process.switches, {time, !(record->argument & 1)});
        GW_WRITE(&t->line, MeasurementOnOff, time,
                 record->argument & 1 ? OTF2_MEASUREMENT_ON : OTF2_MEASUREMENT_OFF);
        break;
    case GW_REC_READING:
        gw_convert_reading(c, &t->line, t->tid, record, time);
        break;
    case GW_REC_GPU:
    case GW_REC_KERNEL_VALUE:
        convert_report(c, record, time);
        break;
    case GW_REC_MEMORY:
        gw_convert_memory(t, record->payload, time);
        break;
    case GW_REC_PUSH:
    case GW_REC_POP:
    case GW_REC_RANGE_START:
    case GW_REC_RANGE_STOP:
    case GW_REC_MARK:
        gw_convert_marker(t, record, time);
        break;
    default:
        gw_convert_communication(t, record, time);
    }
}

static void begin_program(struct gw_thread_state *t)
{
    struct gw_converter *c = t->line.converter;
    const struct gw_part_process *process = &c->part.processes.at[c->process.index];
    struct gw_bytes command = c->part.strings.items.at[process->command];
    GW_VEC(OTF2_StringRef) words = {0};
    const char *word = command.data;
    do
        GW_PUSH(words, gw_convert_word(c, word));
    while ((word += strlen(word) + 1) < command.data + command.size && words.count < MAX_ARGUMENTS);
    GW_ATTRIBUTE(c, PROCESS_ID, Uint64, process->pid);
    gw_event_program_begin(&t->line.file, &c->attributes, gw_timeline_at(&t->line, process->begin),
                           words.at, words.count);
    free(words.at);
}

static void end_program(struct gw_thread_state *t)
{
    const struct gw_converter *c = t->line.converter;
    int status = c->part.processes.at[c->process.index].status;
    GW_WRITE(&t->line, ProgramEnd, c->process.end,
             status >= 0 && WIFEXITED(status) ? WEXITSTATUS(status) : OTF2_UNDEFINED_INT64);
}

/* A thread that only reports GPU operations is the runtime's or ours, and gets no location.
 * Returns false, having done nothing, for any other. */
static bool convert_collector(struct gw_converter *c, const struct gw_journal_ring *ring)
{
    struct gw_cursor cursor = {&c->journal, .ring = ring};
    struct gw_record record;
    while (gw_cursor_next(&cursor, &record))
        if (!is_report(&record) && record.type != GW_REC_STALL &&
            record.type != GW_REC_THREAD_BEGIN && record.type != GW_REC_THREAD_END)
            return false;
    if (cursor.garbled || ring->loss.records)
        return false;
    for (cursor = (struct gw_cursor){&c->journal, .ring = ring}; gw_cursor_next(&cursor, &record);)
        if (is_report(&record))
            convert_report(c, &record, gw_local_time(c, record.ticks));
    return true;
}

void gw_convert_thread(struct gw_converter *c, const struct gw_journal_ring *ring, bool is_master)
{
    if (!is_master && convert_collector(c, ring))
        return;
    const char *name = is_master ? "Master thread" : GW_PATH("Thread %u", c->process.seat_count);
    struct gw_thread_state t = {gw_timeline_open(c, GW_LOCATION_THREAD, name, GW_NONE),
                                .is_master = is_master};
    c->process.seat_count++;
    if (is_master)
        begin_program(&t);
    int64_t end = c->process.end;
    if (ring) {
        struct gw_ordered records = {.cursor = {&c->journal, .ring = ring}};
        for (struct gw_record record; gw_ordered_next(&records, &record); t.records++)
            convert_record(&t, &record);
        gw_ordered_free(&records);
        if (t.entering)
            write_entry(&t);
        if (t.run.count)
            gw_leave_polls(&t);
        if (records.cursor.garbled) {
            gw_convert_loss(c, t.line.now, (struct gw_note){.code = GW_NOTE_RING_OVERWRITTEN});
            close_all(&t, t.line.now);
        } else if (ring->loss.records) {
            begin_gap(&t, ring->loss.since, ring->loss.records, end);
        }
    }
    c->process.records += t.records;
    c->process.busiest = GW_MAX(c->process.busiest, t.records);
    /* Where recording stopped early, the open calls say nothing of how the program ended. */
    end_thread(&t, end, !c->journal.stopped);
    if (is_master)
        end_program(&t);
    gw_timeline_close(&t.line);
}
