/* in_flight.c - reading a process's boards, for the GPU operations that it has not yet recorded */
#include "recorder/in_flight.h"

#include <sys/mman.h>

#include "journal/journal.h"
#include "util/hash.h"
#include "util/map.h"

enum { MOST_OPERATIONS = GW_BLOCK_MAX_BYTES / sizeof(struct gw_rec_gpu) };

/* 0, which stands for a missing time, if the stamp is missing or absurd. */
static uint64_t boot_ns(const struct gw_board_clock *clock, uint64_t tick)
{
    double since = (int64_t)(tick - clock->tick) * clock->ns_per_tick;
    return tick && since > -0x1p62 && since < 0x1p62 ? clock->ns + (int64_t)since : 0;
}

/* Returns false if the slot is empty, or changed while it was read. */
static bool read_slot(const struct gw_board *board, const struct gw_board_slot *slot,
                      struct gw_rec_gpu *operation)
{
    uint32_t ticket = slot->posted, updates = board->updates;
    if (!ticket)
        return false;
    *operation = slot->operation;
    if (updates && slot->stamps.pending == 0) {
        operation->start = boot_ns(&board->clocks[updates % 2], slot->stamps.start);
        operation->end = boot_ns(&board->clocks[updates % 2], slot->stamps.end);
    } else if (!operation->end) {
        operation->flags |= GW_GPU_UNFINISHED;
    }
    atomic_thread_fence(memory_order_acquire);
    return slot->posted == ticket;
}

static void keep_if_first(struct gw_in_flight *in_flight, struct gw_map *queues,
                          const struct gw_rec_gpu *operation)
{
    uint32_t index =
        GW_FIND_OR_PUSH(queues, gw_gpu_queue_key(operation), in_flight->operations, *operation);
    if (gw_gpu_precedes(operation, &in_flight->operations.at[index]))
        in_flight->operations.at[index] = *operation;
}

void gw_in_flight_read(struct gw_in_flight *in_flight, bool all)
{
    struct gw_map queues = {0};
    in_flight->operations.count = 0;
    GW_EACH (board, in_flight->boards)
        for (size_t i = 0; i < GW_BOARD_SLOTS; i++) {
            struct gw_rec_gpu operation;
            if (!read_slot(*board, &(*board)->slots[i], &operation))
                continue;
            if (all && in_flight->operations.count < MOST_OPERATIONS)
                GW_PUSH(in_flight->operations, operation);
            else if (!all && operation.flags & GW_GPU_UNFINISHED)
                keep_if_first(in_flight, &queues, &operation);
        }
    gw_map_free(&queues);
}

void gw_in_flight_write(struct gw_in_flight *in_flight, struct gw_block_writer *journal,
                        uint32_t process)
{
    size_t bytes = in_flight->operations.count * sizeof *in_flight->operations.at;
    uint64_t hash = bytes ? gw_hash(0, in_flight->operations.at, bytes) : 0;
    if (hash != in_flight->written)
        gw_blocks_add(journal, GW_BLOCK_IN_FLIGHT, process, in_flight->operations.at, bytes);
    in_flight->written = hash;
}

void gw_in_flight_free(struct gw_in_flight *in_flight)
{
    GW_EACH (board, in_flight->boards)
        munmap((void *)*board, GW_BOARD_BYTES);
    free(in_flight->boards.at);
    free(in_flight->operations.at);
}
