/* definitions.h - one process's definitions: from the probe's ids to the part's indices
 *
 * Texts, call sites and kernels enter the part only when they are first asked for, since libraries
 * load thousands of kernels that never run. */
#ifndef GW_DEFINITIONS_H
#define GW_DEFINITIONS_H

#include "archive/convert/builder.h"
#include "journal/reader.h"

struct gw_definitions;

/* `last_correlation` is the rank's highest correlation id so far, and is kept so. */
struct gw_definitions *gw_definitions_create(struct gw_builder *builder, uint32_t process,
                                             uint64_t *last_correlation);
void gw_definitions_destroy(struct gw_definitions *d);

void gw_definitions_read(struct gw_definitions *d, struct gw_journal *journal,
                         const struct gw_journal_ring *ring);

/* The index of a communicator, window, file, device or counter, or a frame's context; GW_NONE if it
 * is unknown. */
uint32_t gw_definitions_find(const struct gw_definitions *d, enum gw_argument kind, uint32_t id);

/* The index of a blob in the part's strings; the empty one if it is unknown. */
uint32_t gw_definitions_text(struct gw_definitions *d, uint32_t blob);

/* The same, for what the program has called a thread or a stream, or a file's whole path. */
uint32_t gw_definitions_name(const struct gw_definitions *d, enum gw_named what, uint32_t id);

/* An unknown site is a region named "(unknown)", and is noted as a loss. */
struct gw_site {
    uint32_t region, context; /* no context is GW_NONE */
};
struct gw_site gw_definitions_site(struct gw_definitions *d, uint32_t id);

/* A kernel's index. One that runs under the name of the marker site `label` is another kernel. An
 * unknown one has no name, and is noted as a loss unless `id` is GW_NONE. */
uint32_t gw_definitions_kernel(struct gw_definitions *d, uint32_t id, uint32_t label);

/* Whether the call that this record enters has been written again, on a lane. */
bool gw_definitions_has_moved(const struct gw_definitions *d, const struct gw_record *enter);

bool gw_definitions_end_in_mpi(const struct gw_definitions *d); /* it was started, and not ended */
bool gw_definitions_count_kernels(const struct gw_definitions *d); /* any counter is a kernel's */
bool gw_definitions_have_teams(const struct gw_definitions *d);    /* of OpenMP */

/* The job-wide form of a probe's correlation id; 0 stays 0. */
uint64_t gw_definitions_correlation(struct gw_definitions *d, uint64_t id);

#endif
