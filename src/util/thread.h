/* thread.h - helper threads */
#ifndef GW_THREAD_H
#define GW_THREAD_H

#include <pthread.h>
#include <stdbool.h>

#include "util/log.h"

/* The thread runs until the process ends. Its stack is small, to stay within `ulimit -v`. */
static inline bool gw_try_thread(void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 512 << 10);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    bool started = !pthread_create(&thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return started;
}

static inline void gw_spawn_thread(void *(*run)(void *), void *argument)
{
    if (!gw_try_thread(run, argument))
        gw_die("the recorder can't start a thread; see ulimit -u and -v");
}

#endif
