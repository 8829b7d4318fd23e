/* processes.h - which of a journal's processes enter the part, and which count as one rank */
#ifndef GW_PROCESSES_H
#define GW_PROCESSES_H

#include "archive/convert/local_clock.h"
#include "archive/part.h"
#include "journal/reader.h"

/* A plain value. Its owner frees `at`. Indices are those of the part's processes. */
struct gw_process_list {
    struct gw_listed_process {
        bool is_kept;    /* it has recorded something, or is the first and none has */
        bool has_end;    /* the journal reaches its end */
        uint32_t index;  /* its own or, if it is not kept, the next */
        uint32_t leader; /* of the process that stands for its rank, and gets its counters */
        int64_t begin, end;
    } * at;               /* by the journal's process */
    uint32_t node_leader; /* the process that gets the node's counters */
};

/* Adds those that are kept to the part. A journal that has no process is given one. */
struct gw_process_list gw_processes_list(struct gw_journal *journal,
                                         const struct gw_local_clock *clock, struct gw_part *part);

#endif
