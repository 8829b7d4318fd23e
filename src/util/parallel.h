/* parallel.h - many calls to a file system at once, since each mostly waits for its answer */
#ifndef GW_PARALLEL_H
#define GW_PARALLEL_H

#include <stddef.h>

/* Calls `work` for each run of at most `grain` of the numbers below `count`, on several threads if
 * there are several runs. Returns when all are done. */
void gw_in_parallel(size_t count, size_t grain,
                    void (*work)(const void *context, size_t first, size_t end),
                    const void *context);

#endif
