/* cut.h - from the packed journals of a job to plain ones that hold only a window of it */
#ifndef GW_WINDOW_CUT_H
#define GW_WINDOW_CUT_H

#include "util/error.h"

struct gw_cut {
    const char *directory; /* the job's */
    double from, to;       /* seconds since its start; the second is negative for its end */
    const char *ranks;     /* NULL for all */
    bool keeps_origin;     /* times still count from the job's start, and not from the window's */
};

/* Makes the empty folder `into` an output directory that can be merged. Of each journal, it reads
 * the definitions, a few blocks to find a key frame, and twice what lies between that and a little
 * after the window. It takes 24 bytes for each end of a message in the window. */
bool gw_cut_window(const struct gw_cut *cut, const char *into, struct gw_error *error);

#endif
