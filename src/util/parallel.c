/* parallel.c - many calls to a file system at once */
#include "util/parallel.h"

#include <stdatomic.h>

#include "util/thread.h"
#include "util/vec.h"

enum { THREADS = 16 };

struct runs {
    size_t count, grain;
    void (*work)(const void *, size_t, size_t);
    const void *context;
    _Atomic size_t next;
};

static void *take_runs(void *argument)
{
    struct runs *runs = argument;
    for (size_t first; (first = atomic_fetch_add(&runs->next, runs->grain)) < runs->count;)
        runs->work(runs->context, first, GW_MIN(first + runs->grain, runs->count));
    return NULL;
}

void gw_in_parallel(size_t count, size_t grain, void (*work)(const void *, size_t, size_t),
                    const void *context)
{
    struct runs runs = {count, grain, work, context, 0};
    pthread_t helpers[THREADS - 1];
    size_t started = 0;
    while (started < GW_LENGTH(helpers) && (started + 1) * grain < count &&
           gw_start_thread(&helpers[started], take_runs, &runs))
        started++;
    take_runs(&runs);
    while (started)
        pthread_join(helpers[--started], NULL);
}
