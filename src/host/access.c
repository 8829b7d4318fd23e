/* access.c - the ways of looking at a program that this node leaves to this user */
#include "host/access.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counters/yama.h"
#include "host/perf.h"

#define SANDBOX "a sandbox forbids it"

/* A filter may kill whoever asks, so a child finds out. These calls fail at once. */
static bool is_confined(void)
{
    static const long calls[] = {SYS_perf_event_open, SYS_process_vm_readv, SYS_sched_setattr,
                                 SYS_sched_getattr, SYS_statx};
    if (prctl(PR_GET_SECCOMP) <= 0)
        return false;
    int status = 0;
    pid_t child = fork();
    if (!child) {
        prctl(PR_SET_DUMPABLE, 0);
        for (size_t i = 0; i < GW_LENGTH(calls); i++)
            syscall(calls[i], 0, 0, 0, 0, 0, 0);
        _exit(0);
    }
    return child < 0 || waitpid(child, &status, 0) < 0 || status;
}

struct gw_access gw_access_try_reads(void)
{
    enum gw_yama yama = gw_yama();
    struct gw_access access = {is_confined(), .needs_leave = yama == GW_YAMA_BY_LEAVE};
    char own = 0;
    if (access.is_confined || !gw_memory_read(getpid(), (uintptr_t)&own, &own, 1))
        access.why_no_reads = SANDBOX "; allow process_vm_readv";
    else if (yama == GW_YAMA_FORBIDS)
        access.why_no_reads = "it needs kernel.yama.ptrace_scope of 1 or less";
    return access;
}

void gw_access_try_perf(struct gw_access *access)
{
    access->sees_kernel = !access->is_confined && gw_perf_is_allowed(true);
    if (access->is_confined)
        access->why_no_perf = SANDBOX "; allow perf_event_open";
    else if (!access->sees_kernel && !gw_perf_is_allowed(false))
        access->why_no_perf = errno == EMFILE ? "see ulimit -n"
                                              : "it needs kernel.perf_event_paranoid of 2 or less, "
                                                "and in a container perf_event_open";
}

void gw_access_print(void)
{
    struct gw_access access = gw_access_try_reads();
    gw_access_try_perf(&access);
    printf("stacks of running threads: %s%s\n", access.why_no_perf ? "none; " : "ready",
           access.why_no_perf   ? access.why_no_perf
           : access.sees_kernel ? ", in the kernel too"
                                : "");
    printf("stacks of blocked threads, and Python's: %s%s\n",
           access.why_no_reads ? "none; " : "ready",
           access.why_no_reads ? access.why_no_reads : "");
}
