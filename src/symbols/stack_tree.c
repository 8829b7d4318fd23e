/* stack_tree.c - sampled stacks as paths in a tree of frames, on their way to the journal */
#include "symbols/stack_tree.h"

#include "util/hash.h"

/* Past half of the frames, new stacks keep only their innermost function. */
enum { MOST_FRAMES = 1 << 18, MOST_THREADS = 1024, MOST_UNWRITTEN = 1 << 18 };

uint32_t gw_stack_tree_thread(struct gw_stack_tree *tree, struct gw_stack_thread thread)
{
    return tree->threads.count < MOST_THREADS ? GW_PUSH(tree->threads, {.thread = thread}) + 1 : 0;
}

/* Only the modules that frames name go to the journal. */
static uint32_t journal_module(struct gw_stack_tree *tree, uint32_t module)
{
    if (module && gw_map_get(&tree->module_ids, module) == GW_NONE) {
        gw_map_set(&tree->module_ids, module, tree->module_ids.count + 1);
        GW_PUSH(tree->new_modules, module);
    }
    return module ? gw_map_get(&tree->module_ids, module) : 0;
}

/* Returns 0 if the frame is new and the tree has `limit` already. */
static uint32_t frame_id(struct gw_stack_tree *tree, uint32_t caller, struct gw_stack_frame frame,
                         size_t limit)
{
    frame.caller = caller;
    uint64_t key = gw_hash(0, &frame, sizeof frame);
    uint32_t id = gw_map_get(&tree->frames, key);
    if (id != GW_NONE || tree->frames.count >= limit)
        return id == GW_NONE ? 0 : id;
    frame.module = journal_module(tree, frame.module);
    GW_PUSH(tree->new_frames, frame);
    gw_map_set(&tree->frames, key, tree->frames.count + 1);
    return tree->frames.count;
}

static uint32_t unknown_callers(struct gw_stack_tree *tree)
{
    struct gw_stack_frame frame = {0, gw_module_id(&tree->modules, "(unknown callers)"), 0};
    return frame_id(tree, 0, frame, SIZE_MAX);
}

bool gw_stack_tree_add(struct gw_stack_tree *tree, uint32_t thread, uint64_t ticks,
                       const gw_space *space, const struct gw_snapshot *snapshot)
{
    if (tree->unwritten >= MOST_UNWRITTEN)
        return false;
    struct gw_stack_frame frames[GW_MOST_FRAMES];
    bool whole;
    size_t count = gw_unwind(&tree->modules, space, snapshot, frames, &whole);
    uint32_t id = whole ? 0 : unknown_callers(tree);
    while (count-- && (id = frame_id(tree, id, frames[count], MOST_FRAMES / 2)))
        continue;
    if (!id)
        id = frame_id(tree, unknown_callers(tree), frames[0], MOST_FRAMES);
    GW_PUSH(tree->threads.at[thread - 1].samples, {ticks, id ? id : unknown_callers(tree), 0});
    tree->unwritten++;
    return true;
}

static void write_module(struct gw_stack_tree *tree, struct gw_block_writer *journal,
                         uint32_t module)
{
    struct gw_stack_module identity = gw_module_identity(&tree->modules, module);
    struct gw_bytes path = tree->modules.paths.items.at[module - 1];
    char *block = gw_zalloc(sizeof identity + path.size, 1);
    memcpy(block, &identity, sizeof identity);
    memcpy(block + sizeof identity, path.data, path.size);
    gw_blocks_add(journal, GW_BLOCK_STACK_MODULE, gw_map_get(&tree->module_ids, module), block,
                  sizeof identity + path.size);
    free(block);
}

void gw_stack_tree_write(struct gw_stack_tree *tree, struct gw_block_writer *journal)
{
    GW_EACH (module, tree->new_modules)
        write_module(tree, journal, *module);
    if (tree->new_frames.count)
        gw_blocks_add(journal, GW_BLOCK_STACK_FRAMES,
                      tree->frames.count - tree->new_frames.count + 1, tree->new_frames.at,
                      tree->new_frames.count * sizeof *tree->new_frames.at);
    GW_EACH (each, tree->threads) {
        uint32_t id = each - tree->threads.at + 1;
        if (id > tree->threads_written)
            gw_blocks_add(journal, GW_BLOCK_STACK_THREAD, id, &each->thread, sizeof each->thread);
        if (each->samples.count)
            gw_blocks_add(journal, GW_BLOCK_STACKS, id, each->samples.at,
                          each->samples.count * sizeof *each->samples.at);
        each->samples.count = 0;
    }
    tree->threads_written = tree->threads.count;
    tree->new_modules.count = tree->new_frames.count = tree->unwritten = 0;
}
