/* in_flight.h - reading a process's boards, for the GPU operations that it has not yet recorded */
#ifndef GW_IN_FLIGHT_H
#define GW_IN_FLIGHT_H

#include "journal/blocks.h"
#include "record/board.h"

/* Starts out zeroed. */
struct gw_in_flight {
    GW_VEC(const struct gw_board *) boards; /* mapped, and owned */
    GW_VEC(struct gw_rec_gpu) operations;   /* as last read */
    uint64_t written;                       /* a hash of those in the journal */
};

/* Reads `all` operations, as for a process that has ended. Else it reads only the one that is first
 * in each queue: if the recorder is killed too, that tells what each GPU was doing. */
void gw_in_flight_read(struct gw_in_flight *in_flight, bool all);

/* Adds what was read to the journal, unless that has it already. The process's rings must have
 * been drained since the reading, for the definitions that the operations name. */
void gw_in_flight_write(struct gw_in_flight *in_flight, struct gw_block_writer *journal,
                        uint32_t process);

void gw_in_flight_free(struct gw_in_flight *in_flight);

#endif
