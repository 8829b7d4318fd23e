/* functions.c - the tables of sampled functions: by wall time with callers, and by CPU time */
#include "analysis/report/draft.h"

enum { LISTED_CALLERS = 5 };

struct function {
    double self, total;
    double idle; /* of `self`: what a thread that does not lead spent waiting for work */
    double states[GW_THREAD_STATE_COUNT]; /* of `self` */
    uint64_t samples;
    const struct gw_stack_time *counted; /* so that a recursive function counts once in a stack */
    uint32_t line;                       /* the context with most of its time */
    double on_line;
    GW_VEC(struct gw_ranked) callers; /* by region */
};

struct functions {
    struct gw_map index; /* by region */
    GW_VEC(uint32_t) regions;
    GW_VEC(struct function) all;
};

static struct function *function_of(struct functions *f, uint32_t region)
{
    uint32_t index = GW_FIND_OR_PUSH(&f->index, region, f->regions, region);
    GW_REACH(f->all, index);
    return &f->all.at[index];
}

static double weight_of(const struct gw_stack_time *stack)
{
    return stack->ns ? (double)stack->ns : (double)stack->count;
}

static uint32_t frame_above(const struct gw_trace *trace, uint32_t context, bool skips)
{
    while (context != GW_NONE && (trace->contexts.at[context].region == GW_NONE ||
                                  (skips && !gw_frame_has_meaning(trace, context))))
        context = trace->contexts.at[context].parent;
    return context;
}

static void add_caller(struct function *function, uint32_t region, double weight)
{
    GW_EACH (caller, function->callers)
        if (caller->item == region) {
            caller->weight += weight;
            return;
        }
    GW_PUSH(function->callers, {weight, region});
}

/* With `skips`, time in a runtime's frames or in unnamed code is their caller's. `lines` has the
 * time so far of each function's lines. */
static void add_stack(const struct gw_trace *trace, struct functions *f,
                      const struct gw_stack_time *stack, bool skips, gw_ranking *lines,
                      struct gw_intern *line_ids)
{
    double weight = weight_of(stack);
    uint32_t own = GW_NONE, region = stack->call;
    uint32_t above = frame_above(trace, stack->context, skips);
    for (bool innermost = true; region != GW_NONE || above != GW_NONE; region = GW_NONE) {
        if (region == GW_NONE) {
            region = trace->contexts.at[own = above].region;
            above = frame_above(trace, trace->contexts.at[own].parent, skips);
        }
        struct function *function = function_of(f, region);
        if (innermost) {
            function->self += weight;
            function->idle += stack->is_idle ? weight : 0;
            function->states[stack->state] += weight;
            function->samples += stack->count;
        }
        innermost = false;
        if (function->counted == stack)
            continue;
        function->counted = stack;
        function->total += weight;
        if (above != GW_NONE && skips)
            add_caller(function, trace->contexts.at[above].region, weight);
        if (own == GW_NONE || !skips)
            continue;
        const struct gw_trace_context *at = &trace->contexts.at[own];
        uint64_t key[] = {region, (uintptr_t)at->file, at->line};
        uint32_t line = gw_intern(line_ids, key, sizeof key);
        GW_REACH(*lines, line);
        if ((lines->at[line].weight += weight) > function->on_line) {
            function->on_line = lines->at[line].weight;
            function->line = own;
        }
    }
}

/* What a table's rows need, in one allocation. */
struct row {
    uint32_t region;
    struct function is;
    struct gw_ranked callers[LISTED_CALLERS];
    size_t caller_count;
    double all; /* the weight of all stacks */
};

static json_t *begin_row(const struct gw_trace *trace, uint32_t region)
{
    return json_pack("{ss ss}", "name", trace->regions.at[region].name, "label",
                     trace->regions.at[region].label);
}

static json_t *make_sample_row(const struct gw_long_table *table, size_t item)
{
    const struct row *row = (const struct row *)table->items + item;
    json_t *made = begin_row(((const struct gw_draft *)table->context)->trace, row->region);
    json_object_update_new(made, json_pack("{sI sf sf}", "samples", (json_int_t)row->is.samples,
                                           "share", row->is.self / row->all, "share_with_callees",
                                           row->is.total / row->all));
    return made;
}

static json_t *make_function_row(const struct gw_long_table *table, size_t item)
{
    const struct gw_draft *d = table->context;
    const struct row *row = (const struct row *)table->items + item;
    const struct function *is = &row->is;
    double ranks = d->study->chosen_count;
    json_t *states = json_object(), *callers = json_array();
    int mostly = 0;
    for (int state = 0; state < GW_THREAD_STATE_COUNT; state++) {
        mostly = is->states[state] > is->states[mostly] ? state : mostly;
        if (is->states[state])
            json_object_set_new(states, gw_thread_state_label(state),
                                json_real(gw_seconds(is->states[state])));
    }
    for (size_t i = 0; i < row->caller_count; i++) {
        json_t *caller = begin_row(d->trace, row->callers[i].item);
        json_object_set_new(caller, "seconds", json_real(gw_seconds(row->callers[i].weight)));
        json_array_append_new(callers, caller);
    }
    const struct gw_trace_context *at = is->on_line ? &d->trace->contexts.at[is->line] : NULL;
    json_t *made = begin_row(d->trace, row->region);
    json_object_update_new(
        made,
        json_pack("{ss? so sf sf sf sf sf sf sI ss? so ss? so}", "file", at ? at->file : NULL,
                  "line", at && at->line ? json_integer(at->line) : json_null(), "seconds",
                  gw_seconds(is->total), "self_seconds", gw_seconds(is->self), "mean",
                  gw_seconds(is->total / ranks), "self_mean", gw_seconds(is->self / ranks), "share",
                  gw_share(is->total / ranks, d->wall), "self_share",
                  gw_share(is->self / ranks, d->wall), "samples", (json_int_t)is->samples, "state",
                  is->self ? gw_thread_state_label(mostly) : NULL, "states", states, "caller",
                  row->caller_count ? d->trace->regions.at[row->callers->item].label : NULL,
                  "callers", callers));
    return made;
}

static void write_table(struct gw_draft *d, const char *key, bool by_wall_time)
{
    struct functions f = {0};
    struct gw_intern line_ids = {0};
    gw_ranking lines = {0}, ranking = {0};
    double all = 0;
    GW_EACH (stack, d->study->stacks)
        if (by_wall_time ? stack->ns > 0 : gw_thread_state_has_core(stack->state)) {
            /* A main thread with no frame of its own still has to show where it was. */
            bool skips = by_wall_time && (stack->call != GW_NONE || stack->is_idle ||
                                          gw_meaningful_frame(d->trace, stack->context) != GW_NONE);
            add_stack(d->trace, &f, stack, skips, &lines, &line_ids);
            all += weight_of(stack);
        }
    struct row *rows = gw_zalloc(f.all.count, sizeof *rows);
    for (size_t i = 0; i < f.all.count; i++) {
        const struct function *is = &f.all.at[i];
        gw_ranking callers = {is->callers.at, is->callers.count, is->callers.capacity};
        gw_ranking_cut(&callers, LISTED_CALLERS);
        rows[i] = (struct row){f.regions.at[i], *is, .caller_count = callers.count, all};
        GW_EACH (caller, callers)
            rows[i].callers[caller - callers.at] = *caller;
        GW_PUSH(ranking, {is->self - is->idle, i});
        free(callers.at);
    }
    gw_document_add(&d->document,
                    (struct gw_long_table){
                        key, ranking, by_wall_time ? make_function_row : make_sample_row, rows, d});
    gw_map_free(&f.index);
    gw_intern_free(&line_ids);
    GW_FREE_ALL(f.regions.at, f.all.at, lines.at);
}

void gw_write_functions(struct gw_draft *d)
{
    write_table(d, "functions", true);
    write_table(d, "samples", false);
}
