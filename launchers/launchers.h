/* launchers.h - which launcher started this process, as which rank of which launch */
#ifndef GW_LAUNCHERS_H
#define GW_LAUNCHERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct gw_launcher {
    const char *name;
    const char *commands; /* the programs that launch, each between spaces */
    const char *proof;    /* set only in a rank of this launcher */
    const char *rank, *size, *local_rank;
    int32_t (*find_size)(void); /* if `size` is not set */
    const char *attempt;        /* how often the launcher has restarted this node's ranks */
    const char *id[3];          /* those that are set, joined by dots, name the launch */
    const char *secret[3];      /* these tell apart launches of one name; only their hash is kept */
    uint64_t (*local_secret)(void);   /* another, which only launches on a single node can have */
    const char *proxy, *proxy_option; /* with no id: an ancestor, and its option that gives one */
    int linger_s;                     /* how long a rank may outlive the others; 0 for no limit */
    bool in_step;                     /* it starts all ranks at once, and ends all if one dies */
    /* If a rank that it has killed leaves its stderr open, it reports that rank as the failure. */
    bool minds_output;
};

struct gw_launch {
    const struct gw_launcher *launcher;
    int32_t rank, local_rank; /* the local rank is -1 if unknown */
    int32_t size;             /* 0 if unknown */
    char id[96];              /* fit for a file name */
    uint64_t key; /* equal on all ranks of a launch; on others' too if nothing tells them apart */
};

/* From the environment. With no launcher, this is rank 0 of 1 of a launch of its own. */
struct gw_launch gw_launch_detect(void);

/* What a launcher started below us told a process. `environment` is that process's, with a NUL
 * after each entry. */
struct gw_inner_rank {
    int32_t rank; /* -1 if there is no such launcher */
    uint32_t attempt;
};
struct gw_inner_rank gw_launch_inner_rank(const char *environment, size_t size);

/* The launcher that `program` is a command of, or NULL. */
const struct gw_launcher *gw_launcher_of_command(const char *program);

#endif
