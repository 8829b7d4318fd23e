/* nodes.h - the files in which a node's recorders keep their latest digests
 *
 * A file is a row of extents. Each recorder appends two of its own and rewrites them in turn, so
 * one is whole at any moment, and it appends larger ones when it outgrows them. Only one node
 * writes to a file, so that takes no lock, and holds on NFS and Lustre too. */
#ifndef GW_NODES_H
#define GW_NODES_H

#include "totals/digest.h"
#include "util/file.h"

enum gw_node_file { GW_STATUS_FILE, GW_TOTALS_FILE };

/* One recorder's part of one file. */
struct gw_node_slot {
    int fd; /* or -1 */
    int32_t rank;
    uint64_t sequence;
    struct {
        uint64_t offset, capacity;
    } extents[2];
};

/* Both return false, with errno set, on failure. `is_last` says that the recorder is done. */
bool gw_node_slot_open(struct gw_node_slot *slot, const char *directory,
                       const struct gw_identity *identity, enum gw_node_file file);
bool gw_node_slot_write(struct gw_node_slot *slot, const gw_byte_list *digest, bool is_last);
void gw_node_slot_close(struct gw_node_slot *slot);

/* In summary mode, these stand for gw_folder_register() and gw_folder_leave(). The list of who is
 * active then has nodes. A recorder leaves after its last status. */
enum gw_claim gw_nodes_register(const char *directory, const struct gw_identity *identity,
                                struct gw_node_slot *status);
bool gw_nodes_leave(const char *directory, const struct gw_identity *identity);

/* Of recorders. */
struct gw_node_census {
    size_t all, ended;
    size_t unreadable; /* whose digest is damaged, or of a later release */
};

/* `sink`, which may be NULL, gets the latest digest of each recorder that has one. */
typedef void gw_digest_sink(void *context, const struct gw_digest *digest, const char *path);
void gw_node_read(const char *path, struct gw_node_census *census, gw_digest_sink *sink,
                  void *context);
struct gw_node_census gw_nodes_read(const char *directory, enum gw_node_file file,
                                    gw_digest_sink *sink, void *context);

#endif
