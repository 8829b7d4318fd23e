/* store.h - what becomes of a rank's blocks, in each mode
 *
 *     trace     the journal has them as they are
 *     journal   it has them packed, with key frames
 *     summary   only the tail has them, and there is no journal
 *
 * In every mode a follower reads them, and the herald gets its digests. */
#ifndef GW_STORE_H
#define GW_STORE_H

#include "recorder/herald.h"
#include "recorder/tail.h"

struct gw_store {
    enum gw_output_mode mode;
    struct gw_block_writer *journal;
    struct gw_follower *follower;
    struct gw_packer packer;
    struct gw_tail tail;
    struct gw_herald herald;
    struct gw_digest digest;
    struct gw_block_walk walk;
    int64_t began, status_due, totals_due, key_frame_due, pack_due; /* moments' `raw` */
    uint64_t key_frame_after;                                       /* a size of the journal */
    int64_t saved_progress; /* when the last seconds were written: the progress before that */
    bool has_told;          /* any status */
    bool is_rewound;
};

/* Takes `start`, the blocks with which a journal begins. The tail may hold `tail_bytes`. */
void gw_store_open(struct gw_store *store, const struct gw_home *home,
                   struct gw_block_writer *journal, struct gw_block_writer start,
                   uint64_t tail_bytes);

/* Whether rounds may be half a second apart: no journal awaits them, and statuses are rarer. */
bool gw_store_may_idle(const struct gw_store *store);

/* In trace mode the blocks need their checksums. */
void gw_store_add(struct gw_store *store, const struct gw_block_writer *blocks);
void gw_store_block(struct gw_store *store, enum gw_block_kind kind, uint32_t id, const void *data,
                    size_t size);

void gw_store_end_round(struct gw_store *store, bool flushes);

/* Ends the journal at an earlier size. */
bool gw_store_rewind(struct gw_store *store, uint64_t bytes);

/* Adds the journal's last block. */
void gw_store_end(struct gw_store *store);

/* Once the directory is secured: writes the last digests. Fails as gw_herald_finish() does. */
bool gw_store_close(struct gw_store *store, const struct gw_home *home, bool has_failed);

#endif
