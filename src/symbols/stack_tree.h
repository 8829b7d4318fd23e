/* stack_tree.h - sampled stacks as paths in a tree of frames, on their way to the journal */
#ifndef GW_STACK_TREE_H
#define GW_STACK_TREE_H

#include "symbols/unwind.h"

/* Zeroed, it is empty. Its ids are the journal's. */
struct gw_stack_tree {
    struct gw_modules modules;
    struct gw_map frames, module_ids;
    struct gw_intern texts;
    size_t text_bytes, texts_written;
    GW_VEC(uint32_t) new_modules;
    GW_VEC(struct gw_stack_frame) new_frames;
};

/* Returns the innermost frame, or 0 if there is none. */
uint32_t gw_stack_tree_add(struct gw_stack_tree *tree, const struct gw_frames *frames);

/* Both fit 16 bits, and are 0 for no text or too many. Objects run out long before names do. */
uint32_t gw_stack_tree_name(struct gw_stack_tree *tree, const char *text);
uint32_t gw_stack_tree_object(struct gw_stack_tree *tree, const char *text);

/* Adds what is new. */
void gw_stack_tree_write(struct gw_stack_tree *tree, struct gw_block_writer *journal);
void gw_stack_tree_free(struct gw_stack_tree *tree);

#endif
