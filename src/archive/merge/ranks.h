/* ranks.h - a job's processes, the ranks that they belong to, and their locations
 *
 * A process that initialised MPI has MPI's rank. Any other has the rank that a launcher inside
 * gpuwrap gave it, or that of the MPI process beside it, or else the outer launcher's.
 *
 * A launch may hold several worlds: programs run in turn, spawned ones, or an MPI that did not
 * understand its launcher. Their ranks are numbered through.
 *
 * Communicators list their processes by member number, which in MPI is the rank. A member that was
 * not recorded gets a stand-in: a process with one empty location. */
#ifndef GW_MERGE_RANKS_H
#define GW_MERGE_RANKS_H

#include "archive/merge/inputs.h"

struct gw_world {
    uint32_t first, size;
};

struct gw_process {
    const struct gw_input *input; /* these two are NULL for a stand-in */
    const struct gw_part_process *is;
    int32_t rank;
    uint32_t row, next;     /* in `recorded`, and that rank's next process; or GW_NONE */
    uint32_t world, member; /* or GW_NONE */
    uint32_t name;
    uint32_t first_location, location_count;
    bool replaced; /* it had ended when its launcher started its rank again */
};

struct gw_location {
    uint64_t id;
    uint32_t process, name;
    const struct gw_part_location *is; /* NULL for a stand-in's */
};

struct gw_rank {
    int32_t rank;
    uint32_t leader, first; /* processes: the one that stands for it, and its first */
};

struct gw_ranks {
    GW_VEC(struct gw_world) worlds;
    GW_VEC(struct gw_process) processes;  /* by their numbers; then the stand-ins */
    GW_VEC(struct gw_location) locations; /* by process */
    uint64_t *location_ids;               /* by a location's number */
    GW_VEC(struct gw_rank) recorded;      /* rising */
    GW_VEC(int32_t) missing;
    GW_VEC(uint32_t) members; /* processes */
    bool chosen;              /* the missing ranks are those that --ranks left out */
    bool size_unknown;        /* so any number of further ranks may be missing */
};

struct gw_ranks gw_ranks_place(const struct gw_inputs *inputs, struct gw_intern *names,
                               struct gw_notes *notes);
void gw_ranks_free(struct gw_ranks *ranks);

/* For communicators beyond MPI. Each returns a member number: the process's, which is given one if
 * it has none, or that of a new stand-in. */
uint32_t gw_ranks_enrol(struct gw_ranks *ranks, uint32_t process);
uint32_t gw_ranks_add_stand_in(struct gw_ranks *ranks, struct gw_intern *names, const char *name);

static inline const struct gw_process *gw_process_of(const struct gw_ranks *ranks,
                                                     const struct gw_input *input, uint32_t index)
{
    return &ranks->processes.at[input->first.processes + index];
}

/* The world that has a rank, or GW_NONE. */
uint32_t gw_world_of(const struct gw_ranks *ranks, int32_t rank);

/* The number of a location that is no stand-in's. */
static inline uint32_t gw_location_number(const struct gw_input *input,
                                          const struct gw_location *location)
{
    return input->first.locations + (location->is - input->part.locations.at);
}

/* The caller owns the result. */
char *gw_process_command(const struct gw_process *process);

#endif
