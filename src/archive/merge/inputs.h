/* inputs.h - what the merge keeps of each part
 *
 * Parts are added one at a time. What grows with a part's names goes into the job's tables, which
 * hold each name once, and onto a shelf. The rest is small, and stays in memory. */
#ifndef GW_MERGE_INPUTS_H
#define GW_MERGE_INPUTS_H

#include "archive/merge/regions.h"
#include "archive/merge/shelf.h"

/* X(table): those whose rows are numbered through, over all parts. */
#define GW_NUMBERED_TABLES(X)                                                                      \
    X(processes) X(locations) X(comms) X(windows) X(files) X(groups) X(devices)

struct gw_row_numbers {
#define X(name) uint32_t name;
    GW_NUMBERED_TABLES(X)
#undef X
};

/* Wherever an input has a region, a context, a counter or a file's path, that is the job's region,
 * site, counter or path; and a `kernel` of a sample or thread trace is that kernel's region. */
struct gw_input {
    struct gw_part part; /* without the tables of those, and those that are on the shelf */
    char *folder;
    uint32_t index;
    struct gw_row_numbers first;
    uint32_t *counters;           /* the job's, by the indices that the part's files have */
    struct gw_shelved kernels;    /* struct gw_part_kernel */
    struct gw_shelved file_io;    /* struct gw_part_file_io, whose paths are names */
    struct gw_shelved pc_samples; /* struct gw_part_pc_samples, whose texts are names */
};

typedef GW_VEC(struct gw_shelved) gw_shelved_list;

/* Starts zeroed, but for `shelf`. */
struct gw_inputs {
    struct gw_shelf *shelf;
    GW_VEC(struct gw_input) all; /* by rising launcher rank */
    struct gw_row_numbers total;
    gw_shelved_list profiles, stacks; /* by a process's number: its rows */
    gw_shelved_list states, threads;  /* likewise; their texts are names */
    gw_shelved_list ids;           /* by a location's number: its gw_part_ids(), kind after kind */
    struct gw_intern counters;     /* struct gw_rec_counter, whose texts are names */
    struct gw_intern paths;        /* uint32_t names */
    bool has_vendor[GW_API_COUNT]; /* by its runtime */
    bool has_teams;
};

/* Takes the part. A failure goes to the shelf's error. */
void gw_inputs_add(struct gw_inputs *inputs, struct gw_part *part, const char *folder,
                   struct gw_intern *names, struct gw_regions *regions);
/* Otherwise a script or launcher has run several MPI processes under one gpuwrap. */
static inline bool gw_input_has_one_rank(const struct gw_input *input)
{
    size_t in_mpi = 0;
    GW_EACH (process, input->part.processes)
        in_mpi += process->has_world;
    return in_mpi <= 1;
}

void gw_inputs_free(struct gw_inputs *inputs);

#endif
