/* comms.h - communicators, and the groups, windows and files on them, under the job's ids */
#ifndef GW_MERGE_COMMS_H
#define GW_MERGE_COMMS_H

#include "archive/merge/ranks.h"

struct gw_comm_def {
    uint32_t kind, name, parent;
    uint32_t groups[2]; /* the second only for an intercommunicator */
    bool made_up;
};

struct gw_handle_def {
    uint32_t comm;
    uint32_t name; /* for a file, its path */
};

/* As in OTF2, each paradigm has one group of the type COMM_LOCATIONS, whose members are the ids of
 * locations. The members of its other groups are indices into that one. */
struct gw_group_def {
    uint32_t type, paradigm;
    GW_VEC(uint64_t) members;
};

typedef GW_VEC(uint32_t) gw_id_list;
struct gw_handles {
    GW_VEC(struct gw_handle_def) all;
    gw_id_list ids; /* by number */
};

struct gw_comms {
    GW_VEC(struct gw_comm_def) all;
    GW_VEC(struct gw_group_def) groups;
    gw_id_list ids, group_ids; /* by number; GW_NONE for a communicator that is left out */
    struct gw_handles windows, files;
};

/* Adds to `ranks` the members that only communicators between GPUs have. */
struct gw_comms gw_comms_unify(const struct gw_inputs *inputs, struct gw_ranks *ranks,
                               struct gw_intern *names);
void gw_comms_free(struct gw_comms *comms);

static inline bool gw_comm_is_mpi(uint32_t kind)
{
    return kind == GW_COMM_INTRA || kind == GW_COMM_INTER || kind == GW_COMM_SELF;
}

static inline uint32_t gw_comm_id(const struct gw_comms *comms, const struct gw_input *input,
                                  uint32_t index)
{
    return comms->ids.at[input->first.comms + index];
}

/* The member number of `rank` in a communicator that `process` uses, or GW_NONE. */
uint32_t gw_comms_peer(const struct gw_comms *comms, const struct gw_process *process,
                       uint32_t comm, uint32_t rank);

/* Whether it is an intercommunicator, and the process is in its second group. */
bool gw_comms_in_second_group(const struct gw_comms *comms, const struct gw_process *process,
                              uint32_t comm);

#endif
