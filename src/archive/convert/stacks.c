/* stacks.c - sampled call stacks: a location for each thread, and counts for the flat profile */
#include "archive/convert/converter.h"
#include "util/file.h"

struct stacks {
    struct gw_converter *converter;
    uint32_t first_context; /* that of frame 1 */
    uint32_t *depths;       /* by frame id */
    struct gw_map counts;   /* (process, context) to its row */
};

static void define_frames(struct stacks *s)
{
    struct gw_converter *c = s->converter;
    s->first_context = c->part.contexts.count;
    s->depths = gw_zalloc(c->journal.frames.count + 1, sizeof *s->depths);
    GW_EACH (frame, c->journal.frames) {
        struct gw_part_context context = {
            .address = frame->address,
            .caller = frame->caller ? s->first_context + frame->caller - 1 : GW_OUTERMOST};
        if (frame->module) {
            const struct gw_journal_module *module = &c->journal.modules.at[frame->module - 1];
            context.path = gw_intern_text(&c->part.strings, module->path);
            context.size = module->is.size;
            context.modified = module->is.modified;
        }
        GW_PUSH(c->part.contexts, context);
        s->depths[frame - c->journal.frames.at + 1] = s->depths[frame->caller] + 1;
    }
}

/* OTF2's unwind distance: one more than the frames that were entered since the sample before. */
static uint32_t distance(const struct stacks *s, uint32_t frame, uint32_t before)
{
    const struct gw_stack_frame *frames = s->converter->journal.frames.at;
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

/* A pid that has run exec is several processes, and one that recorded nothing is none. */
static uint32_t process_of(const struct gw_converter *c, pid_t pid)
{
    uint32_t found = c->counters.part_process_of[0];
    GW_EACH (process, c->part.processes)
        if (process->pid == pid)
            found = process - c->part.processes.at;
    return found;
}

static void count(struct stacks *s, uint32_t context)
{
    struct gw_converter *c = s->converter;
    uint32_t row = GW_FIND_OR_PUSH(&s->counts, gw_pair(c->process.index, context), c->part.stacks,
                                   {c->process.index, context, 0});
    c->part.stacks.at[row].samples++;
}

static void convert_thread(struct stacks *s, const struct gw_journal_stacks *thread)
{
    struct gw_converter *c = s->converter;
    struct gw_block_reader *file = &c->journal.file;
    c->process.index = process_of(c, thread->thread.pid);
    struct gw_timeline line = gw_timeline_open(
        c, GW_LOCATION_STACKS, GW_PATH("Samples of thread %d", thread->thread.tid), GW_NONE);
    uint32_t before = 0;
    GW_EACH (offset, thread->blocks) {
        file->offset = *offset;
        size_t samples =
            gw_blocks_next(file) ? file->head.size / sizeof(struct gw_stack_sample) : 0;
        for (const struct gw_stack_sample *sample = (const void *)file->data; samples--; sample++) {
            if (sample->frame - 1 >= c->journal.frames.count)
                continue;
            uint32_t context = s->first_context + sample->frame - 1;
            GW_WRITE(&line, CallingContextSample, gw_local_time(c, sample->ticks), context,
                     distance(s, sample->frame, before), GW_INTERRUPT_TIMER);
            count(s, context);
            before = sample->frame;
        }
    }
    gw_timeline_close(&line);
}

void gw_convert_stacks(struct gw_converter *c)
{
    struct stacks s = {.converter = c};
    c->part.head.stack_interval = c->journal.intervals.stacks;
    define_frames(&s);
    GW_EACH (thread, c->journal.stacks)
        if (thread->blocks.count)
            convert_thread(&s, thread);
    gw_map_free(&s.counts);
    free(s.depths);
}
