/* stack_tree.h - sampled stacks as paths in a tree of frames, on their way to the journal */
#ifndef GW_STACK_TREE_H
#define GW_STACK_TREE_H

#include "symbols/unwind.h"

struct gw_unwritten_stacks {
    struct gw_stack_thread thread;
    GW_VEC(struct gw_stack_sample) samples;
};

/* Zeroed, it is empty. */
struct gw_stack_tree {
    struct gw_modules modules;
    struct gw_map frames, module_ids; /* to their ids in the journal */
    GW_VEC(struct gw_unwritten_stacks) threads;
    GW_VEC(uint32_t) new_modules;
    GW_VEC(struct gw_stack_frame) new_frames;
    size_t threads_written, unwritten;
};

/* Returns the thread's id, or 0 if there are too many. */
uint32_t gw_stack_tree_thread(struct gw_stack_tree *tree, struct gw_stack_thread thread);

/* Returns false if too many wait to be written. */
bool gw_stack_tree_add(struct gw_stack_tree *tree, uint32_t thread, uint64_t ticks,
                       const gw_space *space, const struct gw_snapshot *snapshot);

void gw_stack_tree_write(struct gw_stack_tree *tree, struct gw_block_writer *journal);

#endif
