/* sandbox.h - what a filter of system calls (seccomp) that the program installs leaves to us */
#ifndef GW_SANDBOX_H
#define GW_SANDBOX_H

#include <linux/filter.h>
#include <stdbool.h>

/* What the probe makes system calls for. */
enum gw_need {
    GW_NEED_RECORDING = 1, /* any at all */
    GW_NEED_RECORDER = 2,  /* asking it for memory */
    GW_NEED_PATHS = 4,     /* finding the files of call sites and of children */
    GW_NEED_READING = 8,   /* of /proc */
    GW_NEED_PTRACER = 16,  /* see ptracer.h */
    GW_NEED_ALL = 31,
};

/* Stands first in GW_PROBE_VARIABLE for programs that inherit such a filter. */
#define GW_SANDBOX_MARK '!'

/* filter.c: the needs for which the filter allows less than every call. */
unsigned gw_filter_denies(const struct sock_fprog *filter);

/* sandbox.c */
bool gw_sandbox_allows(enum gw_need need);
void gw_sandbox_inherit(void);

#endif
