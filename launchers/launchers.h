/* launchers.h - which launcher started this process, as which rank of which launch */
#ifndef GW_LAUNCHERS_H
#define GW_LAUNCHERS_H

#include <stddef.h>
#include <stdint.h>

struct gw_launcher {
    const char *name;
    const char *commands; /* the programs that launch, each between spaces */
    const char *proof;    /* set only in a rank of this launcher */
    const char *rank, *size, *local_rank;
    const char *id[3];     /* those that are set, joined by dots, name the launch */
    const char *secret[2]; /* these tell apart launches of one name; only their hash is kept */
    const char *proxy, *proxy_option; /* or: an ancestor, and its option that names the launch */
    int linger_s;                     /* how long a rank may outlive the others; 0 for no limit */
};

struct gw_launch {
    const struct gw_launcher *launcher;
    int32_t rank, local_rank; /* the local rank is -1 if unknown */
    int32_t size;             /* 0 if unknown */
    char id[96];              /* fit for a file name */
    uint64_t key;             /* equal on all ranks of a launch, and on no other */
};

/* From the environment. With no launcher, this is rank 0 of 1 of a launch of its own. */
struct gw_launch gw_launch_detect(void);

/* The rank that a launcher started below us gave to a process, or -1. `environment` is that
 * process's, with a NUL after each entry. */
int32_t gw_launch_inner_rank(const char *environment, size_t size);

/* The launcher that `program` is a command of, or NULL. */
const struct gw_launcher *gw_launcher_of_command(const char *program);

#endif
