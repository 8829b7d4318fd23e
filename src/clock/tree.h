/* tree.h - how clock domains find each other in the output directory
 *
 * One recorder leads each domain. A leader takes the first free slot on a path from the root that
 * its domain's hash spells out, and the slot above is its parent. That makes a tree of logarithmic
 * depth without anyone knowing how many domains there are, or listing them. */
#ifndef GW_TREE_H
#define GW_TREE_H

#include "util/own.h"
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

enum { GW_TREE_BRANCH_BITS = 4, GW_MAX_ADDRESSES = 8 };

struct gw_tree_slot {
    uint64_t domain;
    uint64_t key[2]; /* a packet without it gets no answer */
    uint32_t port;   /* 0 until the owner listens */
    uint32_t address_count;
    struct in_addr addresses[GW_MAX_ADDRESSES];
};

struct gw_tree {
    char *folder;
    uint64_t own, parent; /* slot numbers; the root is 1, and its parent 0 */
    struct gw_tree_slot slot;
};

/* Returns true if this recorder leads its domain, and so has a slot. */
bool gw_tree_join(struct gw_tree *tree, const char *folder, uint64_t domain);

/* Writes `slot` again, now with its port and addresses. */
void gw_tree_publish(const struct gw_tree *tree);

/* Whether any domain has joined the root. */
bool gw_tree_has_child(const char *folder);

/* Returns false until the parent listens. */
bool gw_tree_read_parent(const struct gw_tree *tree, struct gw_tree_slot *parent);

/* The slot below `slot` on a domain's path. */
uint64_t gw_tree_descend(uint64_t slot, uint64_t domain);

/* What the folder holds. */
extern const struct gw_layout gw_tree_layout[];

#endif
