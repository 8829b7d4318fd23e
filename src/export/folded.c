/* folded.c - a line for each distinct stack, as flame graph tools read them */
#include <inttypes.h>

#include "export/formats.h"
#include "util/text.h"

struct stack {
    uint32_t context, call, state;
};

struct folder {
    struct gw_source *source;
    struct gw_intern stacks;
    GW_VEC(uint64_t) weights; /* by stack: nanoseconds, or 1,000 for a sample of unknown length */
};

static void on_sample(void *self, const struct gw_walk_stack *stack)
{
    struct folder *f = self;
    const struct gw_thread_sample *sample = &stack->sample;
    uint32_t index =
        GW_INTERN(&f->stacks, struct stack, sample->context, stack->call, sample->state);
    GW_REACH(f->weights, index);
    f->weights.at[index] += sample->duration ? sample->duration : 1000;
}

/* Returns the line without its weight. The format has no way to quote a semicolon. */
static char *line_of(const struct gw_source *source, const struct stack *stack)
{
    gw_frame_names names = {0};
    gw_name_frames(source, stack->context, stack->call, stack->state, &names);
    GW_VEC(char) line = {0};
    GW_EACH (name, names) {
        char *text = gw_text_valid(*name, true);
        for (char *c = text; (c = strchr(c, ';'));)
            *c = ':';
        GW_APPEND(line, ";", name > names.at);
        GW_APPEND(line, text, strlen(text));
        free(text);
    }
    GW_PUSH(line, 0);
    free(names.at);
    return line.at;
}

void gw_write_folded(struct gw_source *source, struct gw_outputs *outputs)
{
    static const char suffix[] = "_stacks.folded";
    struct folder f = {.source = source}, lines = {0};
    gw_walk_ranks(source, &(struct gw_sink){&f, .sample = on_sample}, "folding stacks");
    if (!f.weights.count)
        gw_fail(source->error, "there are no samples to fold in %s", source->trace->anchor);
    /* Stacks that differ only in their lines read alike. */
    GW_EACH (weight, f.weights) {
        char *line = line_of(source, gw_interned(&f.stacks, weight - f.weights.at));
        uint32_t index = gw_intern_text(&lines.stacks, line);
        GW_REACH(lines.weights, index);
        lines.weights.at[index] += *weight;
        free(line);
    }
    FILE *file = gw_outputs_create(outputs, suffix);
    GW_EACH (weight, lines.weights)
        if (*weight >= 500)
            fprintf(file, "%s %" PRIu64 "\n",
                    (const char *)gw_interned(&lines.stacks, weight - lines.weights.at),
                    (*weight + 500) / 1000);
    gw_outputs_finish(outputs, file, suffix);
    gw_intern_free(&f.stacks);
    gw_intern_free(&lines.stacks);
    GW_FREE_ALL(f.weights.at, lines.weights.at);
}
