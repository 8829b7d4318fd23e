/* culprit.c - the function, kernel or file in which one rank's time goes
 *
 * The rank's digest is read again, and held against the sums of the whole job. */
#include "summary/fold.h"

enum { FEWEST_SAMPLES = 5 };

struct search {
    struct gw_fold *fold;
    const struct gw_rank_figures *rank;
    enum gw_culprit_kind kind;
    bool on_gpu;
    struct gw_fold_culprit found;
};

/* Of a function with its callees. */
struct weight {
    double own, all;
    uint32_t context, depth; /* its heaviest */
    double on_context;
    const void *counted; /* so that a recursive function counts once in a stack */
};
typedef GW_VEC(struct weight) weights;

static bool is_wanted(const struct search *s, const struct gw_stack_time *stack)
{
    return s->kind == GW_MOST_ON_FILES
               ? stack->state == GW_THREAD_FILE || stack->state == GW_THREAD_SYSTEM
           : s->kind == GW_MOST_GARBAGE ? stack->state == GW_THREAD_COLLECTING
                                        : true;
}

/* Returns their time. `on_line` has the time so far of each context. */
static double weigh(const struct search *s, const gw_stack_times *stacks, weights *functions,
                    double *on_line)
{
    const struct gw_trace *trace = s->fold->draft.trace;
    double all = 0;
    GW_EACH (stack, *stacks) {
        uint32_t first = gw_meaningful_frame(trace, stack->context), depth = 0;
        if (!is_wanted(s, stack) || first == GW_NONE)
            continue;
        all += stack->ns;
        for (uint32_t at = first; at != GW_NONE; at = trace->contexts.at[at].parent)
            depth++;
        for (uint32_t at = first; at != GW_NONE; at = trace->contexts.at[at].parent, depth--) {
            struct weight *w = &functions->at[trace->contexts.at[at].region];
            if (w->counted == stack || !gw_frame_has_meaning(trace, at))
                continue;
            w->counted = stack;
            *(on_line ? &w->own : &w->all) += stack->ns;
            if (on_line && (on_line[at] += stack->ns) > w->on_context)
                *w = (struct weight){w->own, w->all, at, depth, on_line[at], stack};
        }
    }
    return all;
}

static void find_function(struct search *s, const gw_stack_times *stacks)
{
    struct gw_fold *f = s->fold;
    const struct gw_trace *trace = f->draft.trace;
    weights functions = {0};
    GW_REACH(functions, trace->regions.count);
    double *on_line = gw_zalloc(trace->contexts.count + 1, sizeof *on_line);
    double blamed = 0, samples = 0, sleeping = 0;
    GW_EACH (rank, f->ranks)
        blamed += rank->is_blamed;
    double others = s->kind == GW_MORE_THAN_OTHERS ? f->ranks.count - blamed : 0;
    double own = weigh(s, stacks, &functions, on_line);
    double all = others ? weigh(s, &f->work, &functions, NULL) : 0;
    double excess = own - gw_share(GW_MAX(all - blamed * own, 0), others);
    GW_EACH (stack, *stacks) {
        samples +=
            is_wanted(s, stack) ? GW_MAX(stack->count, stack->ns / (20.0 * GW_NS_PER_MS)) : 0;
        sleeping += stack->state == GW_THREAD_SLEEP ? stack->ns : 0;
    }
    const struct weight *best = NULL;
    for (int part = 2; !best && part <= 4 && samples >= FEWEST_SAMPLES && excess > 0; part += 2)
        GW_EACH (w, functions)
            if (w->own - gw_share(GW_MAX(w->all - blamed * w->own, 0), others) >= excess / part &&
                (!best || w->depth > best->depth))
                best = w;
    if (best) {
        /* The program's own line is the one to mend, even where a library does the work. */
        uint32_t frame = gw_trace_telling_frame(trace, best->context);
        bool is_own = trace->regions.at[trace->contexts.at[frame].region].cls == GW_CLASS_FUNCTION;
        s->found.frame = is_own ? frame : best->context;
        s->found.place = gw_say_frame(&f->draft, s->found.frame);
        s->found.own = best->own;
        s->found.usual = gw_share(GW_MAX(best->all - blamed * best->own, 0), others);
        s->found.sleeps = sleeping > own / 2 && 10 * s->found.usual < best->own;
    }
    GW_FREE_ALL(functions.at, on_line);
}

/* With too few samples, the call after the longest stretches of code is all that is known. */
static void find_call(struct search *s, const struct gw_digest *d, uint32_t rank)
{
    struct gw_fold *f = s->fold;
    const struct gw_digest_call *best = NULL;
    GW_EACH (row, d->calls)
        if (row->rank == rank && row->calls && (row->cls == GW_CLASS_KERNEL) == s->on_gpu &&
            (!best || (s->on_gpu ? row->total > best->total : row->before > best->before)))
            best = row;
    uint32_t region =
        best ? gw_namer_region(&f->namer, d, best->name, best->api, best->cls) : GW_NONE;
    if (region == GW_NONE)
        return;
    const struct gw_trace_region *is = &f->draft.trace->regions.at[region];
    uint32_t site = gw_namer_context(&f->namer, gw_namer_site(&f->namer, best->site));
    s->found.kernel = s->on_gpu ? is->name : NULL;
    s->found.place =
        s->on_gpu ? gw_say(&f->draft, "kernel %s", is->label)
                  : gw_say(&f->draft, "the code before %s", gw_say_call(&f->draft, region, site));
}

static void find_file(struct search *s)
{
    double most = 0;
    GW_EACH (file, s->fold->draft.trace->files) {
        double time = 0;
        for (int kind = 0; file->rank == s->rank->number && kind < GW_FILE_USE_COUNT; kind++)
            time += file->uses[kind].time;
        if (time > most && *file->path != '(') {
            most = time;
            s->found.path = file->path;
            memcpy(s->found.uses, file->uses, sizeof file->uses);
            if (file->site != GW_NONE && (file->by_mpi || s->found.frame == GW_NONE))
                s->found.place = gw_say_frame(&s->fold->draft, s->found.frame = file->site);
        }
    }
}

static void look_at(void *search, const struct gw_digest *d, const char *path)
{
    struct search *s = search;
    (void)path;
    GW_EACH (rank, d->ranks) {
        if (rank->number != s->rank->number || rank->times.calls < s->rank->times.calls)
            continue;
        gw_stack_times stacks = {0};
        gw_namer_take(&s->fold->namer, d);
        gw_fold_list_work(s->fold, d, rank - d->ranks.at, &stacks);
        if (!s->on_gpu)
            find_function(s, &stacks);
        if (s->found.frame == GW_NONE && s->kind == GW_MORE_THAN_OTHERS)
            find_call(s, d, rank - d->ranks.at);
        free(stacks.at);
    }
}

struct gw_fold_culprit gw_fold_find_culprit(struct gw_fold *f, const struct gw_rank_figures *rank,
                                            enum gw_culprit_kind kind, bool on_gpu)
{
    struct search s = {f, rank, kind, on_gpu, {GW_NONE, .place = "the program's code"}};
    gw_node_read(gw_interned(&f->texts, rank->file), &(struct gw_node_census){0}, look_at, &s);
    if (kind == GW_MOST_ON_FILES)
        find_file(&s);
    return s.found;
}
