/* tree.c - how clock domains find each other in the output directory */
#include "clock/tree.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"
#include "util/hash.h"

#define SLOT_PATH(tree, number) GW_PATH("%s/%" PRIx64, (tree)->folder, number)

uint64_t gw_tree_descend(uint64_t slot, uint64_t domain)
{
    uint64_t branch = gw_hash_word(gw_hash_word(0, domain), slot) >> (64 - GW_TREE_BRANCH_BITS);
    return slot << GW_TREE_BRANCH_BITS | branch;
}

static void write_at(const char *path, const void *data, size_t size, off_t offset)
{
    int fd = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return;
    if (lseek(fd, offset, SEEK_SET) == offset)
        gw_write_all(fd, data, size);
    close(fd);
}

/* A child of the root marks a file that exists already. NFS may cache that a name is missing
 * for a minute, but it checks a file's content at each open. */
#define MARK_PATH(folder) GW_PATH("%s/children", folder)

static bool is_mark(const char *path)
{
    return gw_own_is_empty(path) || (gw_own_size(path) == 1 && gw_own_starts_with(path, "+"));
}

static bool is_slot(const char *path)
{
    return gw_own_size(path) == sizeof(struct gw_tree_slot);
}

const struct gw_layout gw_tree_layout[] = {
    {"domain-" GW_HEX_PATTERN, .proof = gw_own_is_empty},
    {"children", .proof = is_mark},
    {GW_HEX_PATTERN, .proof = is_slot},
    {0},
};

bool gw_tree_join(struct gw_tree *tree, const char *folder, uint64_t domain)
{
    char nothing;
    *tree = (struct gw_tree){.folder = gw_format("%s", folder), .slot.domain = domain};
    mkdir(folder, 0700);
    if (gw_claim_file(GW_PATH("%s/domain-%" PRIx64, folder, domain), 0600, &nothing, 0) !=
            GW_CLAIM_WON ||
        getrandom(tree->slot.key, sizeof tree->slot.key, 0) < 0)
        return false;
    gw_claim_file(MARK_PATH(folder), 0600, &nothing, 0);

    for (tree->own = 1; tree->own >> (64 - GW_TREE_BRANCH_BITS) == 0;) {
        struct gw_tree_slot slot = tree->slot;
        enum gw_claim claim = gw_claim_file(SLOT_PATH(tree, tree->own), 0600, &slot, sizeof slot);
        if (claim == GW_CLAIM_WON && tree->parent == 1 && gw_own_is_empty(MARK_PATH(folder)))
            write_at(MARK_PATH(folder), "+", 1, 0);
        if (claim != GW_CLAIM_LOST)
            return claim == GW_CLAIM_WON;
        tree->parent = tree->own;
        tree->own = gw_tree_descend(tree->own, domain);
    }
    return false;
}

void gw_tree_publish(const struct gw_tree *tree)
{
    write_at(SLOT_PATH(tree, tree->own), &tree->slot, sizeof tree->slot, 0);
}

bool gw_tree_has_child(const char *folder)
{
    char mark;
    return gw_read_file(MARK_PATH(folder), &mark, 1) == 1;
}

bool gw_tree_read_parent(const struct gw_tree *tree, struct gw_tree_slot *parent)
{
    return gw_read_file(SLOT_PATH(tree, tree->parent), parent, sizeof *parent) == sizeof *parent &&
           parent->port && parent->address_count && parent->address_count <= GW_MAX_ADDRESSES;
}
