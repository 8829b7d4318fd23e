/* stacks.h - where a thread is: its native frames, by whichever way its state allows, and Python's
 */
#ifndef GW_HOST_STACKS_H
#define GW_HOST_STACKS_H

#include "host/family.h"

/* Takes perf's records of the thread. Its samples become `sightings`. */
void gw_stacks_running(struct gw_family *family, struct gw_kin_thread *thread);

/* Where perf has none: at most Python's frames. */
struct gw_doing gw_stacks_without_perf(struct gw_family *family, struct gw_kin_thread *thread);

/* For a thread whose `times` have just been read. Returns false if it is awake after all. */
bool gw_stacks_blocked(struct gw_family *family, struct gw_kin_thread *thread,
                       struct gw_doing *doing);

/* The system call that a running thread is in, or has just made. Returns false if none is found. */
bool gw_stacks_in_kernel(struct gw_family *family, struct gw_kin_thread *thread,
                         struct gw_suspect *found);

#endif
