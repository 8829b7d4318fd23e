/* scribe.c - handing the backlog to the store, as far as there is room */
#include "recorder/scribe.h"

#include "util/command.h"
#include "util/hash.h"

enum { FIRST_MARK_BYTES = 64 << 10 };

struct scribe {
    struct gw_scribe_setup is;
    struct gw_map command_ids; /* by the hash of the whole command */
    GW_VEC(uint64_t) marks;    /* some of the journal's sizes at the end of a round, rising */
    bool rewound;              /* the journal has lost things that later blocks might name */
};

/* Screening a command asks which of its words are files. */
static void add_command(struct scribe *s, const struct gw_news *news)
{
    struct gw_bytes whole = news->process == 1 ? s->is.command : news->command;
    /* A hash on disk would let a short password be guessed. */
    uint64_t hash = gw_hash(0, whole.data, whole.size);
    if (gw_map_get(&s->command_ids, hash) == GW_NONE)
        gw_map_set(&s->command_ids, hash, news->process);
    uint32_t id = gw_map_get(&s->command_ids, hash);
    struct gw_bytes words = gw_command_screen(whole, news->folder, news->program);
    GW_VEC(char) block = {0};
    GW_APPEND(block, &id, sizeof id);
    GW_APPEND(block, words.data, words.size);
    gw_store_block(s->is.store, GW_BLOCK_ARGUMENTS, news->process, block.at, block.count);
    GW_FREE_ALL(block.at, words.data);
}

/* Which processes ran, and how they ended, is worth its few bytes even after a stop. */
static void add_processes_only(struct scribe *s, const struct gw_block_writer *blocks)
{
    struct gw_block_head head;
    for (size_t at = 0; at < blocks->held.count; at += sizeof head + head.size) {
        memcpy(&head, blocks->held.at + at, sizeof head);
        if (head.kind == GW_BLOCK_PROCESS || head.kind == GW_BLOCK_ATTEMPT ||
            head.kind == GW_BLOCK_AFFINITY || head.kind == GW_BLOCK_RING ||
            head.kind == GW_BLOCK_PROCESS_END || head.kind == GW_BLOCK_EXCHANGE)
            gw_store_block(s->is.store, head.kind, head.id, blocks->held.at + at + sizeof head,
                           head.size);
    }
}

static void add_stop(struct scribe *s, const char *reason)
{
    gw_info("recording stops: %s", reason);
    gw_store_block(s->is.store, GW_BLOCK_STOP, 0, reason, strlen(reason));
    gw_store_end_round(s->is.store, true);
}

static void mark_round(struct scribe *s)
{
    uint64_t last = s->marks.count ? GW_LAST(s->marks) : 0, bytes = s->is.store->journal->bytes;
    if (s->command_ids.count && bytes >= GW_MAX(last + last / 4, FIRST_MARK_BYTES))
        GW_PUSH(s->marks, bytes);
}

/* Where the disk is running out, the journal gives its later rounds back. */
static void give_way(struct scribe *s)
{
    uint64_t size = gw_room_bearable_size(s->is.room);
    if (size >= s->is.store->journal->bytes || !s->marks.count)
        return;
    while (s->marks.count > 1 && GW_LAST(s->marks) > size)
        s->marks.count--;
    if (GW_LAST(s->marks) + FIRST_MARK_BYTES > s->is.store->journal->bytes ||
        !gw_store_rewind(s->is.store, GW_LAST(s->marks)))
        return;
    s->rewound = true;
    add_stop(s, "the disk was nearly full, so the rest of the trace gave way to the program; "
                "choose a larger one with -d");
}

static struct gw_block_writer take_samples(const struct scribe *s, bool are_last)
{
    if (s->is.sampler && are_last)
        gw_sampler_finish(s->is.sampler);
    return s->is.sampler ? gw_sampler_take(s->is.sampler) : (struct gw_block_writer){0};
}

/* A packed journal is its own result, and takes under half as much as its records. */
static const char *take_room(const struct scribe *s, struct gw_load events, uint64_t other)
{
    const struct gw_store *store = s->is.store;
    if (!s->is.room || store->journal->error)
        return s->is.room ? strerror(store->journal->error) : NULL;
    return store->mode == GW_TRACE_MODE
               ? gw_room_take(s->is.room, events, other)
               : gw_room_take(s->is.room, (struct gw_load){events.bytes / 2, 0}, other / 2);
}

static void write_round(struct scribe *s, const struct gw_round *round)
{
    bool stopped = s->is.backlog->refuses;
    struct gw_block_writer samples = take_samples(s, !stopped && round->is_last);
    uint64_t other = round->definition_bytes + samples.held.count;
    const char *reason = stopped ? NULL : take_room(s, round->events, other);
    bool whole = !stopped && !reason;
    s->is.backlog->refuses = !whole;
    if (whole)
        gw_store_add(s->is.store, &samples);
    free(samples.held.at);
    if (reason)
        free(take_samples(s, true).held.at);
    if (whole)
        gw_store_add(s->is.store, &round->blocks);
    else
        add_processes_only(s, &round->blocks);
    GW_EACH (news, round->started)
        add_command(s, news);
    if (whole)
        mark_round(s);
    if (reason)
        add_stop(s, reason);
    gw_store_end_round(s->is.store, round->flushes);
}

int gw_scribe_run(const struct gw_scribe_setup *setup)
{
    struct scribe s = {.is = *setup};
    struct gw_process_end end;
    for (bool more = true; more;) {
        struct gw_round *round = gw_rounds_take(setup->backlog);
        more = !round->is_last;
        end = round->end;
        if (setup->backlog->refuses && more)
            give_way(&s);
        if (!s.rewound)
            write_round(&s, round);
        else
            gw_store_end_round(setup->store, round->flushes);
        gw_rounds_release(setup->backlog, round);
    }
    if (s.rewound)
        gw_store_block(setup->store, GW_BLOCK_PROCESS_END, 1, &end, sizeof end);
    free(s.marks.at);
    gw_map_free(&s.command_ids);
    return end.status;
}
