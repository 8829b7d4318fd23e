/* snapshot.c - a follower's state as a digest: in nanoseconds, and with only the names in use */
#include "totals/state.h"

/* As in an archive, larger jobs keep fewer files of each rank. */
enum { FILES_PER_JOB = 1 << 18, FEWEST_FILES = 8, DEEPEST_STACK = 1024 };
#define MOST_NS 0x1p52

struct snapshot {
    struct gw_follower *f;
    struct gw_digest *d;
    double ns_per_tick;
    struct gw_map texts, contexts; /* from the follower's to the digest's */
    uint32_t *ranks;               /* likewise; GW_NONE for one that is left out */
};

static int64_t bounded(double ns)
{
    return GW_MIN(GW_MAX(ns, 0), MOST_NS);
}

static int64_t ns_of(const struct snapshot *s, int64_t ticks)
{
    return bounded(ticks * s->ns_per_tick + 0.5);
}

static uint32_t text_of(struct snapshot *s, uint32_t text)
{
    return GW_FIND_OR_PUSH(&s->texts, text, s->d->texts, s->f->texts.items.at[text]);
}

static uint32_t context_of(struct snapshot *s, uint32_t context)
{
    uint32_t path[DEEPEST_STACK], depth = 0, known = GW_NONE;
    while (context < GW_OUTERMOST && (known = gw_map_get(&s->contexts, context)) == GW_NONE &&
           depth < DEEPEST_STACK) {
        path[depth++] = context;
        context = ((struct gw_part_context *)gw_interned(&s->f->contexts, context))->caller;
    }
    known = known != GW_NONE ? known : context == GW_CALL_SITE ? context : GW_OUTERMOST;
    while (depth--) {
        struct gw_part_context is =
            *(struct gw_part_context *)gw_interned(&s->f->contexts, path[depth]);
        is.caller = known;
        is.path = text_of(s, is.path);
        is.modified = is.size == GW_SCRIPT_FUNCTION ? text_of(s, is.modified) : is.modified;
        gw_map_set(&s->contexts, path[depth], known = GW_PUSH(s->d->contexts, is));
    }
    return known;
}

/* ---- Ranks ---- */

static struct gw_digest_times times_of(const struct snapshot *s, uint32_t index)
{
    const struct gw_follower *f = s->f;
    struct gw_digest_times t = f->ranks.at[index].is.times;
    bool has_world = f->ranks.at[index].past_has_world;
    GW_EACH (p, f->processes)
        if ((*p)->rank == index)
            gw_add_process_times(f, *p, f->latest.ticks, &t, &has_world);
    return (struct gw_digest_times){t.calls,
                                    ns_of(s, t.in_mpi),
                                    ns_of(s, t.in_setup),
                                    ns_of(s, t.in_files),
                                    ns_of(s, t.awaiting_gpu),
                                    ns_of(s, t.between_polls),
                                    ns_of(s, t.before_mpi),
                                    ns_of(s, t.within_mpi)};
}

static void add_rank(struct snapshot *s, uint32_t index)
{
    struct gw_follower *f = s->f;
    struct gw_followed_rank *rank = &f->ranks.at[index];
    /* A script may go on to another program, so only an inner launcher's rank ends by itself. */
    bool is_over = f->head.has_ended || (rank->key >= 0 && rank->has_had_life && !rank->living);
    if (!is_over && !rank->is.was_cut)
        gw_locate_rank(f, index, f->latest.ticks, true);
    struct gw_digest_rank is = rank->is;
    if (is_over && !rank->has_had_life) {
        is.was_cut = f->head.status < 0;
        is.is = is.was_cut ? is.is : GW_HAS_ENDED;
    }
    is.times = times_of(s, index);
    is.life = ns_of(s, gw_ticks_between(rank->begin, is_over && rank->key >= 0 && rank->end
                                                         ? rank->end
                                                         : f->latest.ticks));
    is.gpu_span = ns_of(s, gw_ticks_between(rank->first_launch, rank->last_launch));
    for (int i = 0; i < GW_DIRECTION_COUNT; i++)
        is.copies[i].total = bounded((double)is.copies[i].total + ns_of(s, rank->copy_ticks[i]));
    for (int bits = 0; bits < GW_SIZE_BITS; bits++) {
        is.messages += rank->sizes[bits].count;
        is.message_bytes += rank->sizes[bits].bytes;
    }
    is.call = text_of(s, is.call);
    is.site = context_of(s, is.site);
    is.stack = context_of(s, is.stack);
    is.in_call = ns_of(s, is.in_call);
    s->ranks[index] = GW_PUSH(s->d->ranks, is);
    GW_EACH (turn, rank->last_turns)
        GW_PUSH(s->d->turns, {s->ranks[index], turn->is_open, turn->comm, turn->count});
}

/* How many untimed kernels each one that was timed in a turn stands for. */
static double weight_of(const struct snapshot *s, const struct gw_call_row *row)
{
    const struct gw_rec_launches *launches = &s->f->ranks.at[row->is.rank].launches;
    return launches->timed ? (double)launches->untimed / launches->timed : 0;
}

/* What a kernel has beyond its ticks. */
static double more_ns(const struct snapshot *s, const struct gw_call_row *row)
{
    return row->device_ns + weight_of(s, row) * ns_of(s, row->turn_ticks);
}

static int64_t total_of(const struct snapshot *s, const struct gw_call_row *row)
{
    return bounded(ns_of(s, row->is.total) + more_ns(s, row));
}

static struct snapshot begin(struct gw_follower *f, struct gw_digest *d)
{
    if (!f->ranks.count)
        gw_followed_rank(f, -1);
    struct snapshot s = {f, d, gw_ns_per_tick(f),
                         .ranks = gw_zalloc(f->ranks.count, sizeof *s.ranks)};
#define X(type, name) d->name.count = 0;
    GW_DIGEST_TABLES(X)
#undef X
    d->texts.count = 0;
    text_of(&s, 0);
    d->head.version = GW_DIGEST_VERSION;
    d->head.identity = f->head.identity;
    d->head.begin = f->first.real;
    d->head.now = f->first.real + (f->latest.raw - f->first.raw);
    d->head.written = gw_clock_ns(CLOCK_REALTIME);
    d->head.command = text_of(&s, f->head.command);
    d->head.has_ended = f->head.has_ended;
    d->head.status = f->head.status;
    /* A launcher that runs inside gpuwrap is no rank. */
    for (size_t i = 0; i < f->ranks.count; i++) {
        const struct gw_followed_rank *rank = &f->ranks.at[i];
        s.ranks[i] = GW_NONE;
        if (rank->key >= 0 || rank->is.world_size || f->ranks.count == 1)
            add_rank(&s, i);
    }
    GW_EACH (row, f->calls)
        if (gw_class_kind(row->is.cls) == GW_REGION_KERNEL && s.ranks[row->is.rank] != GW_NONE) {
            struct gw_digest_rank *rank = &d->ranks.at[s.ranks[row->is.rank]];
            int64_t *sum = row->is.cls == GW_CLASS_KERNEL ? &rank->computing : &rank->communicating;
            *sum = bounded((double)*sum + total_of(&s, row));
        }
    return s;
}

static void finish(struct snapshot *s)
{
    gw_map_free(&s->texts);
    gw_map_free(&s->contexts);
    free(s->ranks);
}

void gw_follower_status(struct gw_follower *f, struct gw_digest *d)
{
    struct snapshot s = begin(f, d);
    for (size_t i = 0; i < f->ranks.count; i++) {
        if (s.ranks[i] == GW_NONE)
            continue;
        struct gw_digest_rank *is = &d->ranks.at[s.ranks[i]];
        struct gw_digest_recent *was = &f->ranks.at[i].reported;
        struct gw_digest_recent now = {is->life,
                                       is->times.in_mpi + is->times.in_setup +
                                           GW_MIN(is->communicating, is->times.awaiting_gpu),
                                       is->computing};
        is->recent = (struct gw_digest_recent){bounded(now.length - was->length),
                                               bounded(now.in_mpi - was->in_mpi),
                                               bounded(now.on_gpu - was->on_gpu)};
        *was = now;
    }
    finish(&s);
}

/* ---- Totals. What a launcher's own processes do counts for the first rank. ---- */

static uint32_t rank_of(const struct snapshot *s, uint32_t rank)
{
    return s->ranks[rank] == GW_NONE ? 0 : s->ranks[rank];
}

/* A region that is open counts up to now. */
static void add_open_regions(struct snapshot *s, const struct gw_followed_ring *ring)
{
    int64_t within = 0;
    for (size_t depth = ring->open.count; depth--;) {
        const struct gw_open_region *region = &ring->open.at[depth];
        struct gw_digest_call *row = &s->d->calls.at[region->row];
        int64_t length = ns_of(s, gw_ticks_between(region->start, s->f->latest.ticks));
        row->calls += !region->continues;
        row->total = bounded((double)row->total + length);
        row->self = bounded((double)row->self + bounded(length - within - ns_of(s, region->inner)));
        row->longest = GW_MAX(row->longest, length);
        within = length;
    }
}

static void add_calls(struct snapshot *s)
{
    GW_EACH (row, s->f->calls) {
        const struct gw_digest_call *is = &row->is;
        GW_PUSH(s->d->calls, {rank_of(s, is->rank), text_of(s, is->name), is->api, is->cls,
                              context_of(s, is->site), 0,
                              is->calls + bounded(weight_of(s, row) * row->turn_calls + 0.5),
                              total_of(s, row), bounded(ns_of(s, is->self) + more_ns(s, row)),
                              GW_MAX(ns_of(s, is->longest), bounded(row->longest_device_ns)),
                              ns_of(s, is->before)});
    }
    GW_EACH (p, s->f->processes)
        GW_EACH (ring, (*p)->rings)
            add_open_regions(s, *ring);
    GW_EACH (path, s->f->paths)
        GW_PUSH(s->d->paths,
                {path->call, context_of(s, path->context), path->calls, ns_of(s, path->total)});
}

static uint64_t time_in(const struct gw_digest_file *file)
{
    uint64_t time = 0;
    for (int kind = 0; kind < GW_FILE_USE_COUNT; kind++)
        time += file->uses[kind].time;
    return time;
}

static int slowest_first(const void *a, const void *b)
{
    return GW_COMPARE(time_in(b), time_in(a));
}

static void add_files(struct snapshot *s)
{
    GW_VEC(struct gw_digest_file) files = {0};
    GW_APPEND(files, s->f->files.at, s->f->files.count);
    GW_SORT(files, slowest_first);
    size_t limit = GW_MAX(FILES_PER_JOB / GW_MAX(s->f->head.identity.size, 1), FEWEST_FILES);
    uint32_t others = gw_intern_text(&s->f->texts, GW_OTHER_FILES);
    struct gw_map counts = {0}, rows = {0};
    GW_EACH (file, files) {
        uint32_t rank = s->ranks[file->rank];
        if (rank == GW_NONE)
            continue;
        bool fits = gw_map_visit(&counts, rank) < limit;
        uint32_t path = text_of(s, fits ? file->path : others);
        uint32_t row = GW_FIND_OR_PUSH(
            &rows, gw_pair(rank << 1 | file->by_mpi, path), s->d->files,
            {rank, path, fits ? context_of(s, file->site) : GW_NONE, .by_mpi = file->by_mpi});
        for (int kind = 0; kind < GW_FILE_USE_COUNT; kind++) {
            struct gw_file_use use = file->uses[kind];
            use.time = ns_of(s, (int64_t)use.time);
            gw_file_use_add(&s->d->files.at[row].uses[kind], use);
        }
    }
    gw_map_free(&counts);
    gw_map_free(&rows);
    free(files.at);
}

static void add_threads(struct snapshot *s)
{
    struct gw_map rows = {0};
    GW_EACH (thread, s->f->threads) {
        uint32_t rank = gw_map_get(&s->f->rank_of, thread->pid);
        if (thread->is_ours || rank == GW_NONE || (rank = s->ranks[rank]) == GW_NONE)
            continue;
        uint32_t row = GW_FIND_OR_PUSH(
            &rows, gw_pair(rank, thread->name), s->d->threads,
            {rank, text_of(s, thread->name), .affinity = text_of(s, thread->affinity)});
        struct gw_digest_threads *sum = &s->d->threads.at[row];
        sum->count++;
        gw_add_time(&sum->user, thread->user_ns);
        gw_add_time(&sum->system, thread->system_ns);
        gw_add_time(&sum->ready, thread->ready_ns);
        gw_add_time(&sum->faults, (uint64_t)thread->minor_faults + thread->major_faults);
    }
    gw_map_free(&rows);
}

void gw_follower_totals(struct gw_follower *f, struct gw_digest *d)
{
    struct snapshot s = begin(f, d);
    add_calls(&s);
    add_files(&s);
    add_threads(&s);
    GW_EACH (stack, f->stacks)
        if (s.ranks[stack->rank] != GW_NONE)
            GW_PUSH(d->stacks, {s.ranks[stack->rank], context_of(&s, stack->context), stack->state,
                                stack->leads, stack->count, bounded(stack->total)});
    GW_EACH (rank, f->ranks)
        for (uint32_t bits = 0; bits < GW_SIZE_BITS; bits++)
            if (rank->sizes[bits].count)
                GW_PUSH(d->sizes, {rank_of(&s, rank - f->ranks.at), bits, rank->sizes[bits].count,
                                   rank->sizes[bits].bytes});
    GW_EACH (note, f->notes)
        GW_PUSH(d->notes, {text_of(&s, note->code), text_of(&s, note->subject),
                           text_of(&s, note->cause), 0, note->number, note->count});
    finish(&s);
}
