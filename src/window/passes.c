/* passes.c - the two readings of one journal's window
 *
 * A ring enters the window with its first record from the window's start on, and leaves it with
 * the first after its end. What it had open at the start comes first, from the follower. */
#include "window/passes.h"

#include "totals/records.h"

/* GPU operations and samples reach the journal late. */
#define GRACE_NS (2 * GW_NS_PER_S)

enum phase { BEFORE, INSIDE, AFTER };

struct ring {
    struct gw_end_place at;
    bool defines;
    enum phase phase;
    uint64_t epoch;
    uint64_t polls_from;
    struct {
        uint32_t site;
        struct gw_rec_fold fold;
    } early_polls[GW_FOLD_SITES + 1]; /* those of its run that came before the window */
};

struct pass {
    const struct gw_cut_journal *journal;
    const struct gw_edges *edges;
    struct gw_stream stream;
    GW_VEC(struct ring) rings;
    struct gw_record_writer records;
    struct gw_map busy;   /* processes with a GPU operation in flight from before the end */
    int64_t last_awaited; /* the last moment that had one */

    const struct gw_ends *ends; /* these are for the second pass */
    struct gw_block_writer *to;
    struct gw_map teams, begun; /* the second has locks, and operations on files and windows */
    struct gw_map state_of;     /* by ring: an offset into the state, in words */
};

static void take_in_flight(struct pass *p, const struct gw_block *block)
{
    const struct gw_rec_gpu *operations = block->data;
    gw_map_remove(&p->busy, block->id);
    for (size_t i = 0; i < block->size / sizeof *operations; i++)
        if (operations[i].launch <= p->edges->to.ticks)
            gw_map_set(&p->busy, block->id, true);
}

static bool next_block(struct pass *p, struct gw_block *block)
{
    if (!gw_stream_next(&p->stream, block))
        return false;
    const struct gw_ring_start *start = block->data;
    const struct gw_moment *moment = block->data;
    if (block->kind == GW_BLOCK_RING && block->size == sizeof *start &&
        block->id == p->rings.count + 1)
        GW_PUSH(p->rings, {{p->journal->rank, start->process, .ring = block->id},
                           start->use == GW_RING_DEFINITIONS,
                           .phase = p->edges->cuts_start ? BEFORE : INSIDE});
    if (block->kind == GW_BLOCK_IN_FLIGHT)
        take_in_flight(p, block);
    if (block->kind == GW_BLOCK_PROCESS_END)
        gw_map_remove(&p->busy, block->id);
    if (block->kind != GW_BLOCK_MOMENT || block->size != sizeof *moment || !p->edges->cuts_end)
        return true;
    p->last_awaited = p->busy.count ? GW_MIN(moment->raw, GW_TIME_LIMIT) : p->last_awaited;
    return moment->raw < GW_MAX(p->edges->to.raw, p->last_awaited) + GRACE_NS;
}

static void open_pass(struct pass *p, const struct gw_cut_journal *journal)
{
    p->journal = journal;
    p->edges = &journal->edges;
    if (gw_stream_open(&p->stream, journal->path, &(struct gw_error){0}) && p->edges->cuts_start)
        gw_stream_seek(&p->stream, p->edges->from.raw - GW_ROUND_SLACK_NS);
}

static void close_pass(struct pass *p)
{
    gw_stream_close(&p->stream);
    gw_map_free(&p->busy);
    gw_map_free(&p->teams);
    gw_map_free(&p->begun);
    gw_map_free(&p->state_of);
    GW_FREE_ALL(p->rings.at, p->records.words.at);
}

/* NULL unless the block has records of a thread. */
static struct ring *ring_of(const struct pass *p, const struct gw_block *block)
{
    struct ring *ring = block->kind == GW_BLOCK_RECORDS && block->id - 1 < p->rings.count
                            ? &p->rings.at[block->id - 1]
                            : NULL;
    return ring && !ring->defines ? ring : NULL;
}

/* Takes the block's next record. */
static bool next_record(struct ring *ring, struct gw_block *block, struct gw_record *record)
{
    const uint64_t *at = block->data, *end = at + block->size / 8;
    for (size_t length; at < end && (length = gw_record_length(at, end)); at += length) {
        *record =
            (struct gw_record){(uint8_t)*at, *at >> 8 & GW_ID_MAX, ring->epoch | *at >> 32, at + 1};
        if (record->type == GW_REC_EPOCH)
            ring->epoch = at[1] << 32;
        if (record->type == GW_REC_EPOCH || record->type == GW_REC_PAD ||
            record->type == GW_REC_BLOB)
            continue;
        block->data = at + length;
        block->size = 8 * (end - at - length);
        return true;
    }
    return false;
}

/* A fold has the time at which its run began. */
static enum phase phase_at(const struct pass *p, struct ring *ring, const struct gw_record *record)
{
    const struct gw_edges *e = p->edges;
    uint64_t end =
        record->type == GW_REC_FOLD ? ((const gw_payload_FOLD *)record->payload)->end : 0;
    if (ring->phase == BEFORE && GW_MAX(record->ticks, end) >= e->from.ticks)
        ring->phase = INSIDE;
    if (ring->phase == INSIDE && e->cuts_end && record->ticks > e->to.ticks)
        ring->phase = AFTER;
    return ring->phase;
}

/* ---- The first pass ---- */

void gw_survey_window(struct gw_cut_journal *journal, struct gw_ends *ends)
{
    struct pass p = {0};
    struct gw_follower *follower = gw_follower_create(GW_COUNTS_ENDS | GW_KEEPS_COMMS);
    open_pass(&p, journal);
    for (struct gw_block block; next_block(&p, &block);) {
        struct ring *ring = ring_of(&p, &block);
        const struct gw_process_start *start = block.data;
        const struct gw_moment *moment = block.data;
        journal->has_inner_ranks |=
            block.kind == GW_BLOCK_PROCESS && block.size == sizeof *start && start->rank >= 0;
        gw_record_writer_restart(&p.records);
        for (struct gw_record record; ring && next_record(ring, &block, &record);)
            if (phase_at(&p, ring, &record) == BEFORE)
                gw_record_put(&p.records, record.type, record.argument, record.ticks,
                              record.payload);
            else if (ring->phase == INSIDE)
                gw_ends_note(ends, &ring->at, &record);
        if (ring)
            block = (struct gw_block){block.kind, block.id, 8 * p.records.words.count,
                                      p.records.words.at};
        bool is_early = block.kind == GW_BLOCK_MOMENT && block.size == sizeof *moment &&
                        moment->raw < p.edges->from.raw;
        if ((block.kind == GW_BLOCK_RECORDS && block.size) || block.kind == GW_BLOCK_PROCESS ||
            block.kind == GW_BLOCK_RING || block.kind == GW_BLOCK_END_COUNTS || is_early)
            gw_follow(follower, &block);
    }
    journal->state.fd = GW_UNCHECKED;
    if (p.edges->cuts_start && !p.edges->is_over) {
        gw_follow(follower,
                  &(struct gw_block){GW_BLOCK_MOMENT, 0, sizeof p.edges->from, &p.edges->from});
        gw_follower_key_frame(follower, &journal->state);
    }
    gw_ends_finish_journal(ends, journal->rank, follower);
    gw_follower_destroy(follower);
    close_pass(&p);
}

/* ---- The second pass ---- */

/* Returns false if it lies outside the window. */
static bool clip_operation(const struct gw_edges *e, struct gw_rec_gpu *gpu)
{
    bool in_ticks = gpu->flags & (GW_GPU_BY_CPU | GW_GPU_IN_TICKS);
    uint64_t from = !e->cuts_start ? 0 : in_ticks ? e->from.ticks : (uint64_t)e->from.boot;
    uint64_t to = !e->cuts_end ? UINT64_MAX : in_ticks ? e->to.ticks : (uint64_t)e->to.boot;
    if (!gpu->start || !gpu->end)
        return !e->cuts_end || gpu->launch <= e->to.ticks;
    bool overlaps = gpu->end >= from && gpu->start <= to;
    gpu->start = GW_MAX(gpu->start, from);
    gpu->end = GW_MIN(gpu->end, to);
    return overlaps;
}

/* Polls are taken to be spread evenly. */
static void clip_fold(const struct gw_edges *e, const struct ring *ring, uint32_t site,
                      struct gw_rec_fold *fold)
{
    for (size_t i = 0; i < GW_LENGTH(ring->early_polls); i++)
        if (ring->early_polls[i].site == site) {
            fold->calls -= GW_MIN(fold->calls, ring->early_polls[i].fold.calls);
            fold->inside -= GW_MIN(fold->inside, ring->early_polls[i].fold.inside);
        }
    if (!e->cuts_end || fold->end <= e->to.ticks || ring->polls_from > e->to.ticks)
        return;
    double share = (double)(e->to.ticks - ring->polls_from) / (fold->end - ring->polls_from);
    *fold = (struct gw_rec_fold){(fold->calls & INT64_MAX) * share,
                                 (fold->inside & INT64_MAX) * share, e->to.ticks};
}

/* For a lock or an operation on a file: whether its beginning is in the window. */
static bool has_begun(struct pass *p, const struct ring *ring, const struct gw_record *record)
{
    enum gw_record_type type = record->type;
    bool is_lock = type == GW_REC_LOCK_ACQUIRE || type == GW_REC_LOCK_RELEASE;
    uint64_t key = gw_hash_word(gw_hash_word(is_lock, is_lock ? ring->at.ring : ring->at.process),
                                ((const uint64_t *)record->payload)[gw_record_words[type] - 1]);
    if (type == GW_REC_LOCK_ACQUIRE || type == GW_REC_IO_BEGIN)
        gw_map_set(&p->begun, key, true);
    bool has = gw_map_get(&p->begun, key) != GW_NONE;
    if (type == GW_REC_LOCK_RELEASE || type == GW_REC_IO_COMPLETE || type == GW_REC_IO_CANCELLED)
        gw_map_remove(&p->begun, key);
    return has;
}

/* The same for a window's. An operation may end twice: at its origin, and at its target. */
static bool has_begun_remotely(struct pass *p, const struct ring *ring,
                               const struct gw_record *record)
{
    enum gw_record_type type = record->type;
    bool is_lock = type == GW_REC_RMA_LOCK || type == GW_REC_RMA_UNLOCK;
    uint64_t id = is_lock ? ((const struct gw_rec_rma_lock *)record->payload)->target
                          : ((const uint64_t *)record->payload)[gw_record_words[type] - 1];
    uint64_t key =
        gw_hash_word(gw_hash_word(2 + is_lock, gw_pair(ring->at.process, record->argument)), id);
    if (gw_record_marks_start(type))
        gw_map_set(&p->begun, key, true);
    return gw_map_get(&p->begun, key) != GW_NONE;
}

static void put_record(struct pass *p, struct ring *ring, struct gw_record record)
{
    union {
        struct gw_rec_gpu gpu;
        struct gw_rec_fold fold;
        struct gw_rec_team team;
    } own;
    const struct gw_edges *e = p->edges;
    record.payload = memcpy(&own, record.payload, gw_record_size(record.type));
    record.ticks = e->cuts_start ? GW_MAX(record.ticks, e->from.ticks) : record.ticks;
    record.ticks = e->cuts_end ? GW_MIN(record.ticks, e->to.ticks) : record.ticks;
    switch (record.type) {
    case GW_REC_GPU:
        if (!clip_operation(e, &own.gpu))
            return;
        break;
    case GW_REC_MISS:
        ring->polls_from = record.ticks;
        memset(ring->early_polls, 0, sizeof ring->early_polls);
        break;
    case GW_REC_FOLD:
        clip_fold(e, ring, record.argument, &own.fold);
        break;
    case GW_REC_TEAM_FORK:
    case GW_REC_TEAM_BEGIN:
    case GW_REC_TEAM_JOIN: { /* the conversion expects low numbers */
        uint64_t key = gw_pair(ring->at.process, own.team.team);
        if ((own.team.team = gw_map_get(&p->teams, key)) == GW_NONE)
            gw_map_set(&p->teams, key, own.team.team = p->teams.count + 1);
        break;
    }
    case GW_REC_LOCK_ACQUIRE:
    case GW_REC_LOCK_RELEASE:
    case GW_REC_IO_BEGIN:
    case GW_REC_IO_ISSUED:
    case GW_REC_IO_TEST:
    case GW_REC_IO_CANCELLED:
    case GW_REC_IO_COMPLETE:
        if (!has_begun(p, ring, &record))
            return;
        break;
    case GW_REC_RMA_PUT:
    case GW_REC_RMA_GET:
    case GW_REC_RMA_ATOMIC:
    case GW_REC_RMA_TEST:
    case GW_REC_RMA_COMPLETE:
    case GW_REC_RMA_COMPLETE_REMOTE:
    case GW_REC_RMA_LOCK:
    case GW_REC_RMA_UNLOCK:
        if (!has_begun_remotely(p, ring, &record))
            return;
        break;
    default:
        break;
    }
    gw_record_put(&p->records, record.type, record.argument, record.ticks, record.payload);
}

static void flush_records(struct pass *p, const struct ring *ring)
{
    if (p->records.words.count)
        gw_blocks_add(p->to, GW_BLOCK_RECORDS, ring->at.ring, p->records.words.at,
                      8 * p->records.words.count);
    gw_record_writer_restart(&p->records);
}

static void index_state(struct pass *p)
{
    struct gw_block_walk walk = {.blocks = &p->journal->state};
    struct gw_block block;
    for (size_t offset = 0; gw_blocks_walk(&walk, &block); offset = walk.offset)
        if (block.kind == GW_BLOCK_RECORDS)
            gw_map_set(&p->state_of, block.id, offset / 8);
    free(walk.copy.at);
}

static void put_state(struct pass *p, struct ring *ring)
{
    uint32_t offset = gw_map_get(&p->state_of, ring->at.ring);
    struct gw_block_walk walk = {&p->journal->state, .offset = 8 * (size_t)offset};
    struct gw_block block;
    struct gw_record record;
    struct ring reading = {0};
    if (offset == GW_NONE || !gw_blocks_walk(&walk, &block))
        return;
    for (size_t folds = 0; next_record(&reading, &block, &record);)
        if (record.type != GW_REC_FOLD && !gw_record_is_end(record.type))
            put_record(p, ring, record);
        else if (record.type == GW_REC_FOLD && folds < GW_LENGTH(ring->early_polls))
            ring->early_polls[folds++] = (__typeof__(*ring->early_polls)){
                record.argument, *(const gw_payload_FOLD *)record.payload};
    flush_records(p, ring);
    free(walk.copy.at);
}

static void put_records(struct pass *p, struct ring *ring, struct gw_block block)
{
    for (struct gw_record record; next_record(ring, &block, &record);)
        if (phase_at(p, ring, &record) == INSIDE
                ? gw_ends_keep(p->ends, &ring->at, &record)
                : ring->phase == AFTER && record.type == GW_REC_GPU)
            put_record(p, ring, record);
    flush_records(p, ring);
}

static void put_stretches(const struct pass *p, const struct gw_block *block)
{
    const struct gw_edges *e = p->edges;
    GW_VEC(struct gw_stretch) kept = {0};
    for (size_t i = 0; i < block->size / sizeof *kept.at; i++) {
        struct gw_stretch is = ((const struct gw_stretch *)block->data)[i];
        is.begin = e->cuts_start ? GW_MAX(is.begin, e->from.boot) : is.begin;
        is.end = e->cuts_end ? GW_MIN(is.end, e->to.boot) : is.end;
        if (is.begin < is.end)
            GW_PUSH(kept, is);
    }
    if (kept.count)
        gw_blocks_add(p->to, block->kind, block->id, kept.at, kept.count * sizeof *kept.at);
    free(kept.at);
}

/* For blocks that start with ticks. */
static bool is_after(const struct gw_edges *e, const struct gw_block *block)
{
    return block->size < 8 || (e->cuts_end && *(const uint64_t *)block->data >= e->to.ticks);
}

static bool belongs(const struct gw_edges *e, const struct gw_block *block)
{
    switch (block->kind) {
    case GW_BLOCK_MOMENT:
    case GW_BLOCK_SAMPLE:
        return !is_after(e, block) &&
               (!e->cuts_start || *(const uint64_t *)block->data > e->from.ticks);
    case GW_BLOCK_PROCESS_END:
        return !is_after(e, block);
    case GW_BLOCK_RING_LOSS:
    case GW_BLOCK_IN_FLIGHT:
    case GW_BLOCK_STOP:
    case GW_BLOCK_END:
        return !e->cuts_end;
    case GW_BLOCK_RING_COUNT: /* these count from the job's start */
    case GW_BLOCK_END_COUNTS:
    case GW_BLOCK_SPENT:
    case GW_BLOCK_FILE:
        return false;
    default:
        return true;
    }
}

static void put_start(struct pass *p, struct gw_identity identity, bool keeps_origin,
                      const struct gw_note *note)
{
    const struct gw_edges *e = p->edges;
    gw_blocks_add(p->to, GW_BLOCK_IDENTITY, 0, &identity, sizeof identity);
    if (keeps_origin || !e->cuts_start)
        gw_blocks_add(p->to, GW_BLOCK_MOMENT, 0, &e->first, sizeof e->first);
    if (e->cuts_start)
        gw_blocks_add(p->to, GW_BLOCK_MOMENT, 0, &e->from, sizeof e->from);
    gw_note_write(p->to, note);
}

void gw_write_window(const struct gw_cut_journal *journal, const struct gw_ends *ends,
                     bool keeps_origin, int32_t expected, const struct gw_note *note,
                     struct gw_block_writer *to)
{
    struct pass p = {.ends = ends, to};
    open_pass(&p, journal);
    index_state(&p);
    for (struct gw_block block; next_block(&p, &block);) {
        struct ring *ring = ring_of(&p, &block);
        if (ring) {
            put_records(&p, ring, block);
        } else if (block.kind == GW_BLOCK_IDENTITY && block.size == sizeof(struct gw_identity)) {
            struct gw_identity identity = *(const struct gw_identity *)block.data;
            identity.expected = expected;
            put_start(&p, identity, keeps_origin, note);
        } else if (block.kind == GW_BLOCK_STRETCHES) {
            put_stretches(&p, &block);
        } else if (belongs(p.edges, &block)) {
            gw_blocks_add(to, block.kind, block.id, block.data, block.size);
        }
        if (block.kind == GW_BLOCK_RING && block.id == p.rings.count && block.id)
            put_state(&p, &GW_LAST(p.rings));
    }
    if (p.edges->cuts_end) {
        gw_blocks_add(to, GW_BLOCK_MOMENT, 0, &p.edges->to, sizeof p.edges->to);
        gw_blocks_add(to, GW_BLOCK_WINDOW_END, 0, NULL, 0);
        gw_blocks_add(to, GW_BLOCK_END, 0, NULL, 0);
    } else if (p.stream.damaged) {
        gw_note_write(to,
                      &(struct gw_note){GW_NOTE_JOURNAL_DAMAGED, .number = p.stream.file.offset});
    }
    close_pass(&p);
}
