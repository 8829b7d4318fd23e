/* task.h - what /proc tells of one thread: see proc(5) */
#ifndef GW_HOST_TASK_H
#define GW_HOST_TASK_H

#include "counters/process.h"
#include "counters/pseudo_file.h"
#include "record/threads.h"

struct gw_task {
    pid_t pid, tid;
    struct gw_pseudo_file schedstat, stat, syscall, io;
};

struct gw_task gw_task_open(pid_t pid, pid_t tid);
void gw_task_close(struct gw_task *task);

/* The first lags by up to a tick of the kernel while the thread runs, and the second has a wait
 * only once it is over. They are equal at two moments if the thread has not got a core between
 * them. */
struct gw_task_times {
    int64_t run, ready, slices;
};

/* Returns false if the thread is gone, or the kernel does not keep them. */
bool gw_task_times(struct gw_task *task, struct gw_task_times *times);

struct gw_task_status {
    char name[16], state;
    pid_t parent;
    int64_t minor_faults, major_faults, user_ns, system_ns, threads;
    int64_t born;          /* BOOTTIME, rounded down to GW_TASK_GRAIN_NS, as the two times are */
    uint64_t memory_bytes; /* of addresses */
    uint64_t stack;        /* where the main thread's began */
    uint64_t image;        /* changes at exec */
};
#define GW_TASK_GRAIN_NS (10 * GW_NS_PER_MS)

/* Returns false if the thread has ended. */
bool gw_task_status(struct gw_task *task, struct gw_task_status *status);

struct gw_task_call {
    long number; /* -1 if it is blocked in none */
    uint64_t arguments[6], sp, pc;
};

enum gw_task_answer { GW_TASK_BLOCKED, GW_TASK_RUNS, GW_TASK_REFUSED };
enum gw_task_answer gw_task_call(struct gw_task *task, struct gw_task_call *call);

/* Updates the figures of I/O. */
void gw_task_io(struct gw_task *task, struct gw_thread_totals *totals);

/* How often it has gone to sleep, or -1. This is slow. */
int64_t gw_task_sleeps(const struct gw_task *task);

/* The caller frees `at`. */
gw_thread_ids gw_task_children(pid_t pid, pid_t tid);

#endif
