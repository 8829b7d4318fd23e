/* board.h - shared memory in which a process keeps the GPU operations that it has in flight
 *
 * An operation's record is written to a ring only when it has ended. Until then it is posted on a
 * board, where the recorder can still find it if the process dies. A process gets as many boards as
 * it needs, in the way that it gets rings. */
#ifndef GW_RECORD_BOARD_H
#define GW_RECORD_BOARD_H

#include <stdatomic.h>
#include <stdbool.h>

#include "record/record.h"

enum { GW_BOARD_BYTES = 128 << 10 };

/* What an AMD GPU writes when a kernel ends. This is the layout of its signals. */
struct gw_stamps {
    _Alignas(64) int64_t kind;
    _Atomic int64_t pending; /* falls to 0, after the times are in */
    uint64_t unused[2];
    uint64_t start, end; /* on the GPU's clock */
};

struct gw_board_slot {
    struct gw_stamps stamps; /* used only on a board that has a clock */
    struct gw_rec_gpu operation;
    _Atomic uint32_t posted;    /* the operation's ticket; 0 while the slot holds none */
    struct gw_board_slot *next; /* for the lists of whoever has the slot */
};

/* One reading of a GPU's clock in CLOCK_BOOTTIME, and its rate. */
struct gw_board_clock {
    uint64_t tick, ns;
    double ns_per_tick;
};

struct gw_board {
    /* The newer is clocks[updates % 2], so a process that dies amid an update leaves one whole. */
    struct gw_board_clock clocks[2];
    _Atomic uint32_t updates; /* 0 if the board has no clock */
    struct gw_board_slot slots[GW_BOARD_BYTES / sizeof(struct gw_board_slot) - 1];
};
_Static_assert(sizeof(struct gw_board) <= GW_BOARD_BYTES, "a board fits its memory");

enum { GW_BOARD_SLOTS = sizeof((struct gw_board *)0)->slots / sizeof(struct gw_board_slot) };

#endif
