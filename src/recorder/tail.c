/* tail.c - a rank's last seconds, in summary mode */
#include "recorder/tail.h"

enum { MOST_STANDING_BYTES = 8 << 20, SEGMENTS = 8, STATES_PER_SEGMENT = 8 };
#define KEPT_NS (15 * GW_NS_PER_S)

static struct gw_tail_segment *latest(struct gw_tail *t)
{
    if (!t->segments.count)
        GW_PUSH(t->segments, {.blocks.fd = GW_UNCHECKED});
    return &GW_LAST(t->segments);
}

void gw_tail_add(struct gw_tail *t, const struct gw_block *block)
{
    t->is_given_up |= t->standing.held.count > MOST_STANDING_BYTES;
    t->standing.fd = GW_UNCHECKED;
    if (!t->is_given_up)
        gw_blocks_add(gw_block_is_standing(&t->seen, block) ? &t->standing : &latest(t)->blocks,
                      block->kind, block->id, block->data, block->size);
}

void gw_tail_end_round(struct gw_tail *t, const struct gw_follower *follower)
{
    const struct gw_moment *now = gw_follower_moment(follower);
    struct gw_tail_segment *last = latest(t);
    size_t bytes = last->blocks.held.count;
    if (t->is_given_up ||
        (bytes < t->most_bytes / SEGMENTS && (now->raw - last->moment.raw < GW_NS_PER_S ||
                                              bytes < STATES_PER_SEGMENT * last->state.held.count)))
        return;
    /* Its memory may have held a larger segment, and only what is in use is counted. */
    if (bytes) {
        last->blocks.held.at = gw_realloc(last->blocks.held.at, bytes, 1);
        last->blocks.held.capacity = bytes;
    }
    size_t all = 0;
    GW_EACH (segment, t->segments)
        all += segment->blocks.held.count + segment->state.held.count;
    struct gw_tail_segment next = {*now, {.fd = GW_UNCHECKED}, {.fd = GW_UNCHECKED}};
    int64_t progressed = gw_follower_progressed(follower);
    int64_t wanted_from = (progressed ? progressed : now->raw) - KEPT_NS;
    /* New memory would cost a page fault for every few hundred records. */
    while (t->segments.count > 1 && (all + t->most_bytes / SEGMENTS > t->most_bytes ||
                                     t->segments.at[1].moment.raw < wanted_from)) {
        struct gw_tail_segment *oldest = t->segments.at;
        all -= oldest->blocks.held.count + oldest->state.held.count;
        GW_FREE_ALL(oldest->state.held.at, next.blocks.held.at);
        next.blocks.held = oldest->blocks.held;
        next.blocks.held.count = 0;
        memmove(oldest, oldest + 1, --t->segments.count * sizeof *oldest);
    }
    /* But the memory of a busy second must not be held for each quiet one. */
    if (next.blocks.held.capacity > 4 * bytes) {
        free(next.blocks.held.at);
        next.blocks = (struct gw_block_writer){.fd = GW_UNCHECKED};
    }
    gw_follower_key_frame(follower, &next.state);
    GW_PUSH(t->segments, next);
}

static void pack_all(struct gw_packer *packer, const struct gw_block_writer *blocks)
{
    struct gw_block_walk walk = {.blocks = blocks};
    for (struct gw_block block; gw_blocks_walk(&walk, &block);)
        gw_packer_add(packer, &block);
    free(walk.copy.at);
}

gw_byte_list gw_tail_pack(const struct gw_tail *t)
{
    if (t->is_given_up)
        return (gw_byte_list){0};
    struct gw_block_writer file = {-1, .bytes = sizeof(struct gw_file_head)};
    struct gw_packer packer = {.file = &file};
    gw_blocks_add_all(&file, &t->start);
    pack_all(&packer, &t->standing);
    GW_EACH (segment, t->segments) {
        if (segment->state.held.count && segment == t->segments.at)
            gw_packer_key_frame(&packer, &segment->moment, &segment->state, true);
        pack_all(&packer, &segment->blocks);
    }
    gw_packer_flush(&packer);
    gw_packer_free(&packer);
    return (gw_byte_list){file.held.at, file.held.count, file.held.capacity};
}
