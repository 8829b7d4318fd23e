/* witness.h - telling the wrapper which signals the program got by itself
 *
 * Launchers signal one pid, a process group, or every process of the job. The wrapper can't tell
 * which from its own copy. A witness is a sibling of the program that stays in its process group,
 * or in none of the wrapper's, so whatever reaches the witness has reached the program too. */
#ifndef GW_WITNESS_H
#define GW_WITNESS_H

#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

/* Some equal signals. With a `signal` of 0, the answer to a ping: all before it has been told. */
struct gw_sighting {
    uint32_t signal, sender;
    int32_t code;
    uint32_t count; /* in an answer, the ping's number */
};

static inline bool gw_sighting_is_of(const struct gw_sighting *sighting,
                                     const struct signalfd_siginfo *info)
{
    return sighting->signal == info->ssi_signo && sighting->sender == info->ssi_pid &&
           sighting->code == info->ssi_code;
}

/* `channel` is -1 if there is no witness. It takes pings, each a uint32_t, and gives sightings. */
struct gw_witness {
    pid_t pid;
    int channel;
};

/* All signals must be blocked already. */
struct gw_witness gw_witness_start(pid_t program);

void gw_witness_stop(struct gw_witness *witness);

#endif
