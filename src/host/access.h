/* access.h - the ways of looking at a program that this node leaves to this user */
#ifndef GW_HOST_ACCESS_H
#define GW_HOST_ACCESS_H

#include <stdbool.h>

/* Each reason is NULL if there is nothing against it, and says what would mend it. */
struct gw_access {
    bool is_confined;         /* a filter of system calls would kill for what sampling needs */
    bool needs_leave;         /* a process must name the recorder before it is read: see Yama */
    const char *why_no_reads; /* of a thread's system call and memory */
    const char *why_no_perf;
    bool sees_kernel; /* perf samples in it too */
};

/* The first may fork, so it comes before any thread is started. The second may take 20 ms. */
struct gw_access gw_access_try_reads(void);
void gw_access_try_perf(struct gw_access *access);

/* For `gpuwrap doctor`. */
void gw_access_print(void);

#endif
