/* collector.c - a thread that writes finished operations while the program hangs or idles
 *
 * It also does the collecting at exit. exit() may be called by a signal handler that interrupted
 * the holder of one of our locks, so the exiting thread takes none, and waits only so long. */
#include "gpu/collector.h"

#include <signal.h>
#include <stdlib.h>

#include "probe/gpu.h"
#include "record/threads.h"

#define AWAIT_NS GW_NS_PER_S /* how long work in flight is awaited at exit */
enum { FINISH_S = 5 };

enum order { TICK, AWAIT, FINISH };

static _Atomic bool started, running;
static _Atomic uint32_t order; /* a futex */
static pthread_t thread;
static pid_t process; /* that has the thread */

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), GW_OUR_THREAD);
    for (uint32_t now; (now = order) != FINISH;) {
        if (!gw_plugin_collect(GW_COLLECT_ENDED) && now == AWAIT)
            atomic_compare_exchange_strong(&order, &now, TICK);
        int64_t to_tick = GW_COLLECT_PERIOD_NS - gw_clock_ns(CLOCK_REALTIME) % GW_COLLECT_PERIOD_NS;
        gw_futex_wait(&order, now, now == AWAIT ? GW_NS_PER_MS / 4 : to_tick);
    }
    gw_plugin_collect(GW_COLLECT_ALL);
    return unused;
}

/* A child has its parent's variables, but not the thread. */
static void before_sudden_exit(void)
{
    if (process == getpid())
        gw_collector_await();
}

void gw_collector_start(void)
{
    if (started || atomic_exchange(&started, true))
        return;
    process = getpid();
    if (atomic_exchange(&gw_gpu.before_exit, before_sudden_exit) != before_sudden_exit)
        at_quick_exit(before_sudden_exit);
    sigset_t all, before;
    sigfillset(&all);
    order = TICK;
    pthread_sigmask(SIG_SETMASK, &all, &before);
    running = !pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!running)
        GW_NOTE(NO_COLLECTING_THREAD);
}

static void give(enum order what)
{
    order = what;
    gw_futex_wake(&order);
}

void gw_collector_await(void)
{
    if (!running)
        return;
    int64_t deadline = gw_clock_ns(CLOCK_MONOTONIC) + AWAIT_NS;
    give(AWAIT);
    while (order == AWAIT && gw_clock_ns(CLOCK_MONOTONIC) < deadline)
        gw_futex_wait(&order, AWAIT, GW_NS_PER_MS / 4);
}

void gw_collector_finish(void)
{
    if (atomic_exchange(&running, false)) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += FINISH_S;
        give(FINISH);
        if (pthread_timedjoin_np(thread, NULL, &deadline))
            return;
    } else {
        gw_plugin_collect(GW_COLLECT_ALL);
    }
    started = false;
}
