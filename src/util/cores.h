/* cores.h - how many cores this process may use */
#ifndef GW_CORES_H
#define GW_CORES_H

#include <sched.h>

static inline size_t gw_core_count(void)
{
    cpu_set_t cores;
    /* The call fails on a machine with more cores than the set has room for. */
    return sched_getaffinity(0, sizeof cores, &cores) ? CPU_SETSIZE : CPU_COUNT(&cores);
}

#endif
