/* stack_tree.c - sampled stacks as paths in a tree of frames, on their way to the journal */
#include "symbols/stack_tree.h"

#include "util/hash.h"

/* A new stack keeps only its innermost frames once the tree has the first number, and only what
 * the tree has already at the second. */
enum { MOST_WHOLE_FRAMES = 96 << 10, MOST_FRAMES = 127 << 10, FRAMES_OF_CUT_STACK = 2 };
enum { MOST_OBJECTS = 30000, MOST_OBJECT_BYTES = 2 << 20 };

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
static uint32_t frame_id(struct gw_stack_tree *tree, struct gw_stack_frame frame, size_t limit)
{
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
    return frame_id(
        tree, (struct gw_stack_frame){0, gw_module_id(&tree->modules, "(unknown callers)"), 0},
        SIZE_MAX);
}

static uint32_t add_path(struct gw_stack_tree *tree, uint32_t id, const struct gw_frame *frames,
                         size_t count, size_t limit)
{
    while (count-- &&
           (id = frame_id(tree,
                          (struct gw_stack_frame){id, frames[count].module, frames[count].address},
                          limit)))
        continue;
    return id;
}

uint32_t gw_stack_tree_add(struct gw_stack_tree *tree, const struct gw_frames *frames)
{
    if (!frames->count)
        return 0;
    uint32_t id = add_path(tree, frames->whole ? 0 : unknown_callers(tree), frames->at,
                           frames->count, MOST_WHOLE_FRAMES);
    return id ? id
              : add_path(tree, unknown_callers(tree), frames->at,
                         GW_MIN(frames->count, FRAMES_OF_CUT_STACK), MOST_FRAMES);
}

static uint32_t text_id(struct gw_stack_tree *tree, const char *text, bool may_add)
{
    size_t length = text ? strlen(text) : 0, before = tree->texts.items.count;
    uint32_t index = !length   ? GW_NONE
                     : may_add ? gw_intern(&tree->texts, text, length)
                               : gw_intern_find(&tree->texts, text, length);
    tree->text_bytes += index == before ? length : 0;
    return index + 1;
}

uint32_t gw_stack_tree_name(struct gw_stack_tree *tree, const char *text)
{
    return text_id(tree, text, tree->texts.items.count < UINT16_MAX);
}

uint32_t gw_stack_tree_object(struct gw_stack_tree *tree, const char *text)
{
    return text_id(tree, text,
                   tree->texts.items.count < MOST_OBJECTS && tree->text_bytes < MOST_OBJECT_BYTES);
}

static void write_module(struct gw_stack_tree *tree, struct gw_block_writer *journal,
                         uint32_t module)
{
    const struct gw_stack_module *identity = &tree->modules.list.at[module - 1]->identity;
    struct gw_bytes key = tree->modules.paths.items.at[module - 1];
    GW_VEC(char) block = {0};
    GW_APPEND(block, identity, sizeof *identity);
    GW_APPEND(block, key.data, identity->size == GW_SCRIPT_FUNCTION ? key.size : strlen(key.data));
    gw_blocks_add(journal, GW_BLOCK_STACK_MODULE, gw_map_get(&tree->module_ids, module), block.at,
                  block.count);
    free(block.at);
}

void gw_stack_tree_write(struct gw_stack_tree *tree, struct gw_block_writer *journal)
{
    GW_EACH (module, tree->new_modules)
        write_module(tree, journal, *module);
    if (tree->new_frames.count)
        gw_blocks_add(journal, GW_BLOCK_STACK_FRAMES,
                      tree->frames.count - tree->new_frames.count + 1, tree->new_frames.at,
                      tree->new_frames.count * sizeof *tree->new_frames.at);
    tree->new_modules.count = tree->new_frames.count = 0;
    while (tree->texts_written < tree->texts.items.count) {
        struct gw_bytes text = tree->texts.items.at[tree->texts_written++];
        gw_blocks_add(journal, GW_BLOCK_TEXT, tree->texts_written, text.data, text.size);
    }
}

void gw_stack_tree_free(struct gw_stack_tree *tree)
{
    gw_modules_free(&tree->modules);
    gw_map_free(&tree->frames);
    gw_map_free(&tree->module_ids);
    gw_intern_free(&tree->texts);
    GW_FREE_ALL(tree->new_modules.at, tree->new_frames.at);
}
