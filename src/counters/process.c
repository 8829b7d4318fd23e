/* process.c - counters of a process, sampled from outside it */
#include "counters/process.h"

#include <math.h>
#include <unistd.h>

#include "util/file.h"

/* The process's CPU clock counts nanoseconds; /proc/PID/stat only hundredths of a second. */
static int64_t cpu_time(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
        return -1;
    return time.tv_sec * GW_NS_PER_S + time.tv_nsec;
}

static double resident_bytes(pid_t pid)
{
    char text[128], *resident;
    if (gw_read_text(GW_PATH("/proc/%d/statm", pid), text, sizeof text) <= 0)
        return NAN;
    /* A process that has ended but is not yet reaped has no pages at all. */
    return strtod(text, &resident) > 0 ? strtod(resident, NULL) * sysconf(_SC_PAGESIZE) : NAN;
}

struct gw_process_sampler gw_process_sampler_start(pid_t pid)
{
    return (struct gw_process_sampler){pid, cpu_time(pid), gw_clock_ns(CLOCK_MONOTONIC)};
}

bool gw_process_sample(struct gw_process_sampler *sampler, double values[GW_SAMPLE_VALUES])
{
    struct gw_process_sampler now = gw_process_sampler_start(sampler->pid);
    if (now.cpu_ns < 0)
        return false;
    /* The kernel updates a running thread's time at each of its ticks: too coarse for less. */
    bool long_enough = now.wall_ns - sampler->wall_ns >= GW_SAMPLE_INTERVAL_NS / 4;
    values[GW_COUNTER_CPU] =
        long_enough ? (double)(now.cpu_ns - sampler->cpu_ns) / (now.wall_ns - sampler->wall_ns)
                    : NAN;
    values[GW_COUNTER_MEMORY] = resident_bytes(sampler->pid);
    if (long_enough)
        *sampler = now;
    return true;
}
