/* packer.c - writing a journal of version 2 */
#include "journal/packer.h"

enum { PACK_BYTES = 256 << 10 }; /* unpacked, so that packing stays within the CPU's cache */

bool gw_block_is_standing(struct gw_standing *seen, const struct gw_block *block)
{
    switch (block->kind) {
    case GW_BLOCK_RING:
        if (block->size == sizeof(struct gw_ring_start) &&
            ((const struct gw_ring_start *)block->data)->use == GW_RING_DEFINITIONS)
            gw_map_set(&seen->definition_rings, block->id, true);
        return true;
    case GW_BLOCK_RING_COUNT:
        gw_map_remove(&seen->definition_rings, block->id);
        return false;
    case GW_BLOCK_RECORDS:
        return gw_map_get(&seen->definition_rings, block->id) != GW_NONE;
    case GW_BLOCK_THREAD: /* later ones only bring its totals up to date */
        return block->id > seen->threads && (seen->threads = block->id);
    case GW_BLOCK_PROCESS:
    case GW_BLOCK_PROCESS_END:
    case GW_BLOCK_ARGUMENTS:
    case GW_BLOCK_ATTEMPT:
    case GW_BLOCK_AFFINITY:
    case GW_BLOCK_STACK_MODULE:
    case GW_BLOCK_STACK_FRAMES:
    case GW_BLOCK_TEXT:
    case GW_BLOCK_NOTE:
    case GW_BLOCK_STOP:
        return true;
    default:
        return false;
    }
}

void gw_packer_add(struct gw_packer *p, const struct gw_block *block)
{
    struct gw_block_writer *to = gw_block_is_standing(&p->seen, block) ? &p->standing : &p->others;
    to->fd = GW_UNCHECKED;
    gw_blocks_add(to, block->kind, block->id, block->data, block->size);
    if (to->held.count >= PACK_BYTES)
        gw_packer_flush(p);
}

static void write_pack(struct gw_packer *p, enum gw_block_kind kind, uint32_t id, const void *head,
                       size_t size, const struct gw_block_writer *blocks)
{
    gw_byte_list pack = {0};
    GW_APPEND(pack, head, size);
    gw_blocks_pack(blocks, &pack);
    gw_blocks_add(p->file, kind, id, pack.at, pack.count);
    free(pack.at);
}

void gw_packer_flush(struct gw_packer *p)
{
    uint64_t offset = p->file->bytes;
    if (p->standing.held.count) {
        write_pack(p, GW_BLOCK_STANDING_PACK, 0, &p->last_standing, sizeof p->last_standing,
                   &p->standing);
        p->last_standing = offset;
    }
    if (p->others.held.count)
        write_pack(p, GW_BLOCK_PACK, 0, "", 0, &p->others);
    p->standing.held.count = p->others.held.count = 0;
}

void gw_packer_key_frame(struct gw_packer *p, const struct gw_moment *moment,
                         const struct gw_block_writer *state, bool opens)
{
    gw_packer_flush(p);
    struct gw_key_frame head = {p->file->bytes, p->last_standing, moment->raw, opens};
    write_pack(p, GW_BLOCK_KEY_FRAME, GW_KEY_FRAME_ID, &head, sizeof head, state);
}

void gw_packer_free(struct gw_packer *p)
{
    gw_map_free(&p->seen.definition_rings);
    GW_FREE_ALL(p->standing.held.at, p->others.held.at);
}
