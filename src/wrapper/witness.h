/* witness.h - telling the wrapper which signals the program got by itself
 *
 * Launchers signal one pid, a process group, or every process of the job. The wrapper can't tell
 * which from its own copy. A witness is a sibling of the program that stays in its process group,
 * or in none of the wrapper's, so whatever reaches the witness has reached the program too. */
#ifndef GW_WITNESS_H
#define GW_WITNESS_H

#include "wrapper/channel.h"

struct gw_witness {
    int channel;
    int signals; /* readable when there is something to report */
    pid_t program;
};

/* All signals must be blocked already. */
struct gw_witness gw_witness_start(int channel, pid_t program);

/* Reports pending signals, and follows the program if it has left the group. */
void gw_witness_report(const struct gw_witness *witness);

void gw_witness_answer(const struct gw_witness *witness, const struct gw_message *ping);

/* The whole life of a process that does nothing else, for when the recorder has died. */
_Noreturn void gw_witness_stand_in(int channel, pid_t program);

#endif
