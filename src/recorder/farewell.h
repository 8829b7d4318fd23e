/* farewell.h - the line that tells a job that fails, or is stopped, where its records are
 *
 * It comes before any finishing, since a launcher may end all processes at any moment after. */
#ifndef GW_FAREWELL_H
#define GW_FAREWELL_H

#include "record/ring.h"
#include "recorder/home.h"

struct gw_farewell {
    struct gw_hub *hub;
    int32_t rank;
    bool is_alone, has_own_directory;
    uint64_t launch_key;
    char *directory, *held; /* as struct gw_home had them at the start */
    char *place;            /* where `held` led then */
};

/* Also leaves the line in the hub, for a program that is about to abort the job. */
struct gw_farewell gw_farewell_prepare(const struct gw_home *home, struct gw_hub *hub);

/* These print it, unless this rank has, or a recorder on this node that is still there. They do not
 * touch the disk. `status` is the program's, or -1 if the wrapper was killed. */
void gw_farewell_to_stop(const struct gw_farewell *farewell);
void gw_farewell_if_failed(const struct gw_farewell *farewell, int status, pid_t program);

#endif
