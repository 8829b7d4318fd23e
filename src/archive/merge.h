/* merge.h - making the results from the journals of one launch */
#ifndef GW_MERGE_H
#define GW_MERGE_H

#include <stdbool.h>

struct gw_merge {
    char **sources;        /* output directories; ends with NULL */
    const char *directory; /* for the results; NULL for the first source */
    const char *name;      /* NULL for the one that the job chose */
    bool keep_journals;
    bool in_job;        /* another rank's having merged already is no news */
    const char *remedy; /* what to tell the user after a failure */
};

/* Prints the summary. Ends the process on failure, with the journals untouched. It can be
 * repeated, interrupted, and run beside another merge or the job itself. */
void gw_merge(const struct gw_merge *request);

#endif
