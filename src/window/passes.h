/* passes.h - the two readings of one journal's window */
#ifndef GW_WINDOW_PASSES_H
#define GW_WINDOW_PASSES_H

#include "window/edges.h"
#include "window/ends.h"

struct gw_cut_journal {
    char *path;
    int32_t rank;
    struct gw_edges edges;
    struct gw_block_writer state; /* at the window's start, as a key frame has it */
    bool has_inner_ranks;
};

/* Fills in the last two, and tells `ends` of the window's records. */
void gw_survey_window(struct gw_cut_journal *journal, struct gw_ends *ends);

/* Writes all blocks. `expected` replaces the identity's, and `note` is the first note. */
void gw_write_window(const struct gw_cut_journal *journal, const struct gw_ends *ends,
                     bool keeps_origin, int32_t expected, const struct gw_note *note,
                     struct gw_block_writer *to);

#endif
