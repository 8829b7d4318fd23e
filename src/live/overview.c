/* overview.c - from the statuses of a job's recorders to groups of ranks that are in one place */
#include "live/overview.h"

#include "analysis/report/draft.h"

enum { SHOWN_FRAMES = 32 };

void gw_overview_add(void *overview, const struct gw_digest *d, const char *path)
{
    struct gw_overview *o = overview;
    (void)path;
    gw_namer_take(o->namer, d);
    bool is_silent = o->now && gw_is_silent(&d->head, o->now);
    o->head = o->recorders++ ? o->head : d->head;
    o->head.begin = GW_MIN(o->head.begin, d->head.begin);
    o->head.now = GW_MAX(o->head.now, d->head.now);
    o->running += !d->head.has_ended && !is_silent;
    uint32_t node = gw_intern_text(&o->nodes, d->head.identity.host);
    GW_EACH (is, d->ranks)
        GW_PUSH(o->ranks,
                {is->number, is->peer, node,
                 is->call ? gw_namer_region(o->namer, d, is->call, GW_API_MPI, is->cls) : GW_NONE,
                 gw_namer_site(o->namer, is->site), gw_namer_site(o->namer, is->stack), is->is,
                 is->state, is->was_cut, is_silent && is->is != GW_HAS_ENDED, is->in_call,
                 is->still, is->waiting, is->recent});
    GW_EACH (turn, d->turns)
        GW_PUSH(o->turns, {d->ranks.at[turn->rank].number, turn->is_open, turn->comm, turn->count});
}

void gw_overview_free(struct gw_overview *o)
{
    gw_intern_free(&o->nodes);
    GW_FREE_ALL(o->ranks.at, o->turns.at);
}

bool gw_overview_hangs(const struct gw_overview *o, int64_t ns)
{
    /* A status may be an interval old. */
    int64_t least = GW_MAX(ns - 2 * o->head.interval, ns / 2);
    bool awaits = false;
    GW_EACH (rank, o->ranks) {
        bool is_gone = rank->is >= GW_HAS_ENDED || rank->is_silent || (o->now && rank->was_cut);
        if (!is_gone && rank->still < least)
            return false;
        awaits |= !is_gone && rank->waiting >= least;
    }
    return awaits;
}

/* ---- The description ---- */

/* A sample shows a call's callers too, which a script needs. */
static uint32_t frame_of(const struct gw_overview *o, const struct gw_seen_rank *rank)
{
    const struct gw_trace *trace = o->namer->trace;
    uint32_t site = gw_namer_context(o->namer, rank->site);
    uint32_t stack = gw_namer_context(o->namer, rank->stack);
    if (rank->is >= GW_HAS_ENDED)
        return GW_NONE;
    for (uint32_t at = stack; site != GW_NONE && at != GW_NONE; at = trace->contexts.at[at].parent)
        if (trace->contexts.at[at].region == trace->contexts.at[site].region &&
            trace->contexts.at[at].line == trace->contexts.at[site].line)
            return gw_trace_telling_frame(trace, at);
    /* Between polls a sample is not within the call, whose site may only be a script's binding. */
    bool is_telling = site != GW_NONE && (stack == GW_NONE || gw_frame_has_meaning(trace, site) ||
                                          rank->still < GW_NS_PER_S);
    uint32_t known = is_telling ? site : stack;
    return known == GW_NONE ? known : gw_trace_telling_frame(trace, known);
}

struct group {
    const struct gw_seen_rank *first;
    uint32_t frame;
    int32_t peer; /* -1 unless all wait for the same one */
    int64_t longest;
    json_t *ranks;
};

static const char *state_of(const struct gw_overview *o, const struct gw_seen_rank *rank)
{
    return rank->is_silent                ? "silent"
           : o->now && rank->was_cut      ? "killed or failed"
           : rank->is == GW_HAS_ENDED     ? "ended"
           : rank->is == GW_IS_UNRECORDED ? "not recorded"
           : rank->call != GW_NONE && rank->state != GW_THREAD_STOPPED
               ? "in a call"
               : gw_thread_state_label(rank->state);
}

static void add_frame(json_t *object, const struct gw_trace *trace, uint32_t frame)
{
    const struct gw_trace_context *at = frame == GW_NONE ? NULL : &trace->contexts.at[frame];
    json_object_update_new(object,
                           json_pack("{ss? ss? so}", "function",
                                     at ? trace->regions.at[at->region].name : NULL, "file",
                                     at && *at->file ? at->file : NULL, "line",
                                     at && at->line ? json_integer(at->line) : json_null()));
}

static json_t *describe_group(const struct gw_overview *o, struct gw_draft *d,
                              const struct group *group)
{
    const struct gw_seen_rank *first = group->first;
    bool in_call = first->call != GW_NONE && first->is < GW_HAS_ENDED;
    json_t *row = json_pack("{so ss? so ss ss sf}", "ranks", group->ranks, "call",
                            in_call ? d->trace->regions.at[first->call].name : NULL, "peer",
                            in_call && group->peer >= 0 ? json_integer(group->peer) : json_null(),
                            "state", state_of(o, first), "place",
                            group->frame == GW_NONE ? "" : gw_say_frame(d, group->frame), "seconds",
                            gw_seconds(first->is < GW_HAS_ENDED ? group->longest : 0));
    add_frame(row, d->trace, group->frame);
    return row;
}

static json_t *describe_stack(const struct gw_overview *o, const struct gw_seen_rank *rank)
{
    const struct gw_trace *trace = o->namer->trace;
    json_t *frames = json_array();
    uint32_t stack = gw_namer_context(o->namer, rank->stack != GW_NONE ? rank->stack : rank->site);
    bool is_inside = rank->call == GW_NONE;
    if (!is_inside && rank->is < GW_HAS_ENDED)
        json_array_append_new(
            frames, json_pack("{ss ss sn sn}", "label", trace->regions.at[rank->call].label,
                              "function", trace->regions.at[rank->call].name, "file", "line"));
    for (uint32_t at = rank->is >= GW_HAS_ENDED ? GW_NONE : stack;
         at != GW_NONE && json_array_size(frames) < SHOWN_FRAMES;
         at = trace->contexts.at[at].parent) {
        /* Of a runtime's frames, only the one that the program has called says much. An open call
         * stands for those. */
        bool has_meaning = gw_frame_has_meaning(trace, at);
        uint32_t caller = trace->contexts.at[at].parent;
        if (has_meaning || (is_inside && at == stack) ||
            (is_inside && caller != GW_NONE && gw_frame_has_meaning(trace, caller))) {
            json_t *frame =
                json_pack("{ss}", "label", trace->regions.at[trace->contexts.at[at].region].label);
            add_frame(frame, trace, at);
            json_array_append_new(frames, frame);
        }
        is_inside &= !has_meaning;
    }
    return frames;
}

static void describe_suspect(const struct gw_overview *o, json_t *description, bool hangs,
                             const uint32_t *company)
{
    static const char *const reasons[] = {
        [GW_NO_SUSPECT] = "",
        [GW_WAITS_LEAST] = "works while the others wait",
        [GW_WAITS_FOR_NOBODY] = "waits for no other rank",
        [GW_IS_SILENT] = "has stopped answering, as has its recorder",
        [GW_HAS_LEFT] = "has left its work while others still need it",
        [GW_IN_CYCLE] = "is one of several that wait for each other",
        [GW_LACKS_COLLECTIVE] = "has not made the collective that others wait in",
        [GW_IN_UNLIKE_CALL] = "is in a call that does not match the others'",
    };
    struct gw_suspected found = gw_find_suspect(o, hangs, company);
    const struct gw_seen_rank *rank = found.rank;
    char *reason =
        found.why == GW_IN_CYCLE && rank->peer >= 0
            ? gw_format("%s, and itself waits for rank %d", reasons[found.why], rank->peer)
            : gw_format("%s", reasons[found.why]);
    char *node = rank ? gw_text_valid(gw_interned(&o->nodes, rank->node), true) : NULL;
    json_object_update_new(description,
                           json_pack("{so ss? ss? so}", "suspect",
                                     rank ? json_integer(rank->number) : json_null(),
                                     "suspect_node", node, "reason", rank ? reason : NULL, "stack",
                                     rank ? describe_stack(o, rank) : json_array()));
    GW_FREE_ALL(node, reason);
}

static int by_number(const void *a, const void *b)
{
    return GW_COMPARE(((const struct gw_seen_rank *)a)->number,
                      ((const struct gw_seen_rank *)b)->number);
}

static json_t *describe_time(const struct gw_overview *o)
{
    double all = 0, in_mpi = 0, on_gpu = 0;
    GW_EACH (rank, o->ranks)
        if (rank->is < GW_HAS_ENDED) {
            all += rank->recent.length;
            in_mpi += GW_MIN(rank->recent.in_mpi, rank->recent.length);
            on_gpu += GW_MIN(rank->recent.on_gpu, rank->recent.length);
        }
    return json_pack("{sf sf}", "communicating", gw_share(in_mpi, all), "gpu",
                     gw_share(on_gpu, all));
}

json_t *gw_overview_describe(struct gw_overview *o, bool hangs)
{
    const struct gw_trace *trace = o->namer->trace;
    struct gw_draft d = {.trace = trace};
    struct gw_map index = {0};
    GW_VEC(struct group) groups = {0};
    uint32_t *company = gw_zalloc(o->ranks.count + 1, sizeof *company);
    GW_SORT(o->ranks, by_number);
    GW_EACH (rank, o->ranks) {
        uint32_t frame = frame_of(o, rank), call = rank->is < GW_HAS_ENDED ? rank->call : GW_NONE;
        struct gw_trace_context at = frame == GW_NONE ? (struct gw_trace_context){.region = GW_NONE}
                                                      : trace->contexts.at[frame];
        /* Ranks that work are at a different line at each look. */
        uint64_t key = gw_hash_word(gw_hash_text(call, state_of(o, rank)),
                                    gw_pair(at.region, call == GW_NONE ? 0 : at.line));
        uint32_t *own = &company[rank - o->ranks.at];
        *own =
            GW_FIND_OR_PUSH(&index, key, groups, {rank, frame, rank->peer, .ranks = json_array()});
        struct group *group = &groups.at[*own];
        group->peer = group->peer == rank->peer ? rank->peer : -1;
        group->longest = GW_MAX(group->longest, call != GW_NONE ? rank->in_call : rank->still);
        json_array_append_new(group->ranks, json_integer(rank->number));
    }
    gw_ranking order = {0};
    GW_EACH (group, groups)
        GW_PUSH(order, {json_array_size(group->ranks), group - groups.at});
    for (size_t i = 0; groups.at && i < o->ranks.count; i++)
        company[i] = json_array_size(groups.at[company[i]].ranks);
    gw_ranking_cut(&order, SIZE_MAX);
    json_t *rows = json_array();
    for (size_t i = 0; groups.at && i < order.count; i++)
        json_array_append_new(rows, describe_group(o, &d, &groups.at[order.at[i].item]));
    json_t *description =
        json_pack("{si sI sI sf sb sb so so}", "schema_version", 1, "ranks",
                  (json_int_t)o->ranks.count, "nodes", (json_int_t)o->nodes.items.count, "seconds",
                  gw_seconds(o->head.now - o->head.begin), "running", o->running > 0, "hung", hangs,
                  "recent", describe_time(o), "groups", rows);
    describe_suspect(o, description, hangs, company);
    gw_forget_words(&d);
    gw_map_free(&index);
    GW_FREE_ALL(d.texts.at, groups.at, company, order.at);
    return description;
}
