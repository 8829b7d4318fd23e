/* stacks.c - the samples of threads: a location for each rank, and totals for the tables */
#include "archive/convert/samples.h"
#include "archive/convert/writer.h"
#include "archive/otf2.h"
#include "util/file.h"
#include "util/sorter.h"

enum { HELD_SAMPLES = 32768, MOST_ANCESTORS = 64 };

struct stacks {
    const struct gw_sampled *in;
    struct gw_journal *journal;
    const struct gw_grid *grid;
    struct gw_part *part;
    uint32_t first_context; /* that of frame 1 */
    uint32_t *depths;       /* by frame id */
    struct thread {
        uint32_t process, leader;
        int64_t end; /* of its process, which the last round comes a little after */
    } * threads;     /* by the journal's index, which is also the part's */
    struct gw_sorter *sorter;
    struct gw_map stack_rows;    /* by process and context */
    struct gw_intern state_rows; /* numbered as the table is */
};

/* A stretch in local time, on its way to the location of a rank's leader. */
struct sample {
    uint32_t leader;
    struct gw_stretch is;
};

/* A frame of no module is the last, for samples that have no stack. */
static void define_frames(struct stacks *s)
{
    s->first_context = s->part->contexts.count;
    GW_PUSH(s->journal->modules, {.path = gw_format("(no stack)")});
    GW_PUSH(s->journal->frames, {.module = s->journal->modules.count});
    s->depths = gw_zalloc(s->journal->frames.count + 1, sizeof *s->depths);
    GW_EACH (frame, s->journal->frames) {
        struct gw_part_context context = {
            .address = frame->address,
            .caller = frame->caller ? s->first_context + frame->caller - 1 : GW_OUTERMOST};
        if (frame->module) {
            const struct gw_journal_module *module = &s->journal->modules.at[frame->module - 1];
            context.path = gw_intern_text(&s->part->strings, module->path);
            context.size = module->is.size;
            context.modified = context.size == GW_SCRIPT_FUNCTION
                                   ? gw_intern_text(&s->part->strings, module->function)
                                   : module->is.modified;
        }
        GW_PUSH(s->part->contexts, context);
        s->depths[frame - s->journal->frames.at + 1] = s->depths[frame->caller] + 1;
    }
}

/* OTF2's unwind distance: one more than the frames that were entered since the sample before. */
static uint32_t distance(const struct stacks *s, uint32_t frame, uint32_t before)
{
    const struct gw_stack_frame *frames = s->journal->frames.at;
    uint32_t entered = 0;
    while (frame != before) {
        bool is_deeper = s->depths[frame] >= s->depths[before];
        entered += is_deeper;
        if (is_deeper)
            frame = frames[frame - 1].caller;
        else
            before = frames[before - 1].caller;
    }
    return entered + 1;
}

static uint32_t text_of(const struct stacks *s, uint32_t id)
{
    return id - 1 < s->journal->texts.count
               ? gw_intern_text(&s->part->strings, s->journal->texts.at[id - 1])
               : 0;
}

static int64_t local_time(const struct stacks *s, int64_t boot)
{
    const struct gw_local_clock *clock = s->in->clock;
    int64_t time = gw_fit_at(&clock->from_boot, GW_MIN(GW_MAX(boot, 0), GW_TIME_LIMIT));
    return GW_MIN(GW_MAX(time, clock->begin), clock->end);
}

/* A pid that has run exec is several processes, and the last one counts. One that has recorded
 * nothing is none, and goes with its nearest ancestor that is. */
static void place_threads(struct stacks *s)
{
    struct gw_map listed = {0}, parents = {0}, masters = {0};
    GW_EACH (process, s->journal->processes)
        gw_map_set(&listed, process->start.pid, process - s->journal->processes.at);
    GW_EACH (thread, s->journal->threads)
        gw_map_set(&parents, thread->is.pid, thread->is.parent);
    for (size_t i = s->part->locations.count; i--;)
        gw_map_set(&masters, s->part->locations.at[i].process, i);
    s->threads = gw_zalloc(s->journal->threads.count, sizeof *s->threads);
    GW_EACH (thread, s->journal->threads) {
        struct gw_thread_totals is = thread->is;
        uint32_t index = GW_NONE, pid = is.pid;
        for (int i = 0; i < MOST_ANCESTORS && (index = gw_map_get(&listed, pid)) == GW_NONE; i++)
            pid = gw_map_get(&parents, pid);
        const struct gw_listed_process *owner = &s->in->processes->at[index == GW_NONE ? 0 : index];
        int64_t end = pid == is.pid && owner->has_end && owner->end > local_time(s, is.begin_ns)
                          ? owner->end
                          : INT64_MAX;
        s->threads[thread - s->journal->threads.at] =
            (struct thread){owner->index, owner->leader, end};
        bool is_master = is.tid == s->part->processes.at[owner->index].pid;
        is.name = text_of(s, is.name);
        is.affinity = text_of(s, is.affinity);
        is.begin_ns = local_time(s, is.begin_ns);
        is.end_ns = GW_MIN(local_time(s, is.end_ns), end);
        GW_PUSH(s->part->threads, {owner->index,
                                   is_master ? gw_map_get(&masters, owner->index)
                                             : gw_builder_location_of(s->in->builder, is.tid),
                                   is});
    }
    gw_map_free(&listed);
    gw_map_free(&parents);
    gw_map_free(&masters);
}

static void sort_stretch(struct stacks *s, struct gw_stretch is)
{
    if (is.thread - 1 >= s->part->threads.count || is.doing.frame >= s->journal->frames.count ||
        is.doing.state >= GW_THREAD_STATE_COUNT)
        return;
    is.end = GW_MIN(is.end, s->threads[is.thread - 1].end);
    if (is.end <= is.begin)
        return;
    /* Its totals may have been written long before it was killed. */
    struct gw_thread_totals *thread = &s->part->threads.at[is.thread - 1].is;
    thread->end_ns = GW_MAX(thread->end_ns, is.end);
    is.doing.frame = is.doing.frame ? is.doing.frame : s->journal->frames.count;
    if (!thread->is_ours)
        gw_sorter_add(s->sorter, &(struct sample){s->threads[is.thread - 1].leader, is});
}

static void sort_block(void *context, uint32_t id, const void *data, size_t size)
{
    struct stacks *s = context;
    (void)id;
    for (const struct gw_stretch *at = data; size >= sizeof *at; size -= sizeof *at, at++)
        sort_stretch(s, (struct gw_stretch){local_time(s, at->begin), local_time(s, at->end),
                                            at->thread, at->doing});
}

/* Release 0.1.0 had samples of running threads only, by their CPU time. */
static void sort_old_block(void *context, uint32_t id, const void *data, size_t size)
{
    struct stacks *s = context;
    struct gw_thread_totals *thread = &s->part->threads.at[id - 1].is;
    for (const struct gw_stack_sample *at = data; size >= sizeof *at; size -= sizeof *at, at++) {
        int64_t end = gw_local_time(s->in->clock, at->ticks);
        int64_t begin = GW_MAX(end - GW_MAX(s->journal->intervals.stacks, 1), thread->end_ns);
        sort_stretch(s, (struct gw_stretch){begin, end, id, {at->frame, .is_seen = true}});
    }
}

static int compare_samples(const void *first, const void *second)
{
    const struct sample *a = first, *b = second;
    return a->leader != b->leader   ? GW_COMPARE(a->leader, b->leader)
           : a->is.end != b->is.end ? GW_COMPARE(a->is.end, b->is.end)
                                    : GW_COMPARE(a->is.thread, b->is.thread);
}

static void add_up(struct stacks *s, struct gw_part_state key, const struct gw_stretch *is)
{
    uint32_t context = s->first_context + is->doing.frame - 1;
    uint64_t ns = is->end - is->begin;
    bool has_core = gw_thread_state_has_core(key.state);
    uint32_t row = GW_FIND_OR_PUSH(&s->stack_rows, gw_pair(key.process, context), s->part->stacks,
                                   {key.process, .context = context});
    s->part->stacks.at[row].samples += has_core && is->doing.is_seen;
    s->part->stacks.at[row].cpu_ns += has_core ? ns : 0;
    s->part->stacks.at[row].wall_ns += ns;
    if ((row = gw_intern(&s->state_rows, &key, sizeof key)) == s->part->states.count)
        GW_PUSH(s->part->states, key);
    s->part->states.at[row].ns += ns;
}

static void write_sample(struct stacks *s, struct gw_writer *writer, const struct gw_stretch *is,
                         uint32_t frame_before)
{
    const struct gw_part_thread *thread = &s->part->threads.at[is->thread - 1];
    struct gw_part_state key = {thread->process, thread->is.tid, is->doing.state,
                                text_of(s, is->doing.call), .object = text_of(s, is->doing.object)};
    gw_writer_attribute(writer, GW_ATTRIBUTE_PROCESS_ID, thread->is.pid);
    gw_writer_attribute(writer, GW_ATTRIBUTE_THREAD_ID, thread->is.tid);
    gw_writer_attribute(writer, GW_ATTRIBUTE_DURATION, is->end - is->begin);
    if (key.state != GW_THREAD_RUNNING)
        gw_writer_text(writer, GW_ATTRIBUTE_STATE, gw_thread_state_label(key.state));
    if (!is->doing.is_seen)
        gw_writer_attribute(writer, GW_ATTRIBUTE_PRESUMED, 1);
    if (key.call)
        gw_writer_attribute(writer, GW_ATTRIBUTE_SYSTEM_CALL, key.call);
    if (key.object)
        gw_writer_attribute(writer, GW_ATTRIBUTE_OBJECT, key.object);
    GW_WRITE(writer, SAMPLE, is->end, .subject = s->first_context + is->doing.frame - 1,
             .flags = distance(s, is->doing.frame, frame_before), .id = GW_INTERRUPT_TIMER);
    if (!gw_grid_is_paused(s->grid, thread->process, is->end))
        add_up(s, key, is);
}

/* Each rank that has threads gets its location, which also bears their totals. */
static void write_locations(struct stacks *s)
{
    uint64_t count = gw_sorter_finish(s->sorter), next = 0;
    bool *leads = gw_zalloc(s->part->processes.count, sizeof *leads);
    for (size_t i = 0; i < s->part->threads.count; i++)
        leads[s->threads[i].leader] = true;
    for (uint32_t leader = 0; leader < s->part->processes.count; leader++) {
        if (!leads[leader])
            continue;
        struct gw_writer *writer =
            gw_writer_open(s->in->builder, leader, GW_LOCATION_STACKS, "Samples", GW_NONE);
        const struct sample *sample;
        for (uint32_t frame = 0;
             next < count && (sample = gw_sorter_at(s->sorter, next))->leader == leader &&
             sample->is.thread;
             frame = sample->is.doing.frame, next++)
            write_sample(s, writer, &sample->is, frame);
        gw_writer_close(writer);
    }
    free(leads);
}

void gw_sampled_stacks(const struct gw_sampled *in, const struct gw_grid *grid)
{
    if (!in->journal->threads.count)
        return;
    struct stacks s = {in, in->journal, grid, .part = gw_builder_part(in->builder)};
    struct gw_path scratch;
    s.sorter = gw_sorter_create(sizeof(struct sample), compare_samples,
                                (struct gw_sorter_room){HELD_SAMPLES,
                                                        gw_builder_scratch(in->builder, &scratch),
                                                        gw_builder_error(in->builder)});
    define_frames(&s);
    place_threads(&s);
    bool is_old = s.journal->threads.at->is_old;
    gw_journal_each(s.journal, is_old ? GW_BLOCK_STACKS : GW_BLOCK_STRETCHES,
                    is_old ? sort_old_block : sort_block, &s);
    write_locations(&s);
    s.part->threads.count = is_old ? 0 : s.part->threads.count;
    gw_sorter_destroy(s.sorter);
    gw_map_free(&s.stack_rows);
    gw_intern_free(&s.state_rows);
    GW_FREE_ALL(s.depths, s.threads);
}
