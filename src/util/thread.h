/* thread.h - helper threads */
#ifndef GW_THREAD_H
#define GW_THREAD_H

#include <pthread.h>
#include <stdbool.h>

#include "util/log.h"

/* Its stack is small, to stay within `ulimit -v`. */
static inline bool gw_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 512 << 10);
    bool started = !pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return started;
}

/* For a thread that nobody joins. */
static inline bool gw_try_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    return gw_start_thread(&thread, run, argument) && !pthread_detach(thread);
}

static inline void gw_spawn_thread(void *(*run)(void *), void *argument)
{
    if (!gw_try_thread(run, argument))
        gw_die("the recorder can't start a thread; see ulimit -u and -v");
}

#endif
