/* stacks.c - sampled call stacks: a location for each thread, and counts for the flat profile */
#include "archive/convert/samples.h"
#include "archive/convert/writer.h"
#include "archive/otf2.h"
#include "util/file.h"

struct stacks {
    const struct gw_sampled *in;
    struct gw_journal *journal;
    const struct gw_grid *grid;
    struct gw_part *part;
    uint32_t first_context; /* that of frame 1 */
    uint32_t *depths;       /* by frame id */
    struct gw_map counts;   /* (process, context) to its row */
};

static void define_frames(struct stacks *s)
{
    s->first_context = s->part->contexts.count;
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

/* A pid that has run exec is several processes, and one that recorded nothing is none. */
static uint32_t process_of(const struct stacks *s, pid_t pid)
{
    uint32_t found = s->in->processes->at->index;
    GW_EACH (process, s->part->processes)
        if (process->pid == pid)
            found = process - s->part->processes.at;
    return found;
}

static void convert_thread(struct stacks *s, const struct gw_journal_stacks *thread)
{
    struct gw_block_reader *file = &s->journal->file;
    uint32_t process = process_of(s, thread->thread.pid), before = 0;
    struct gw_writer *writer =
        gw_writer_open(s->in->builder, process, GW_LOCATION_STACKS,
                       GW_PATH("Samples of thread %d", thread->thread.tid), GW_NONE);
    GW_EACH (offset, thread->blocks) {
        size_t samples =
            gw_blocks_again(file, *offset) ? file->head.size / sizeof(struct gw_stack_sample) : 0;
        for (const struct gw_stack_sample *sample = (const void *)file->data; samples--; sample++) {
            if (sample->frame - 1 >= s->journal->frames.count)
                continue;
            uint32_t context = s->first_context + sample->frame - 1;
            int64_t time = gw_local_time(s->in->clock, sample->ticks);
            GW_WRITE(writer, SAMPLE, time, .subject = context,
                     .flags = distance(s, sample->frame, before), .id = GW_INTERRUPT_TIMER);
            before = sample->frame;
            if (gw_grid_is_paused(s->grid, process, time))
                continue;
            uint32_t row = GW_FIND_OR_PUSH(&s->counts, gw_pair(process, context), s->part->stacks,
                                           {process, context, 0});
            s->part->stacks.at[row].samples++;
        }
    }
    gw_writer_close(writer);
}

void gw_sampled_stacks(const struct gw_sampled *in, const struct gw_grid *grid)
{
    struct stacks s = {in, in->journal, grid, .part = gw_builder_part(in->builder)};
    define_frames(&s);
    GW_EACH (thread, s.journal->stacks)
        if (thread->blocks.count)
            convert_thread(&s, thread);
    gw_map_free(&s.counts);
    free(s.depths);
}
