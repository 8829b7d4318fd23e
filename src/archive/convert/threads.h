/* threads.h - a process's threads: their lives, and handing each of their records to its stage */
#ifndef GW_THREADS_H
#define GW_THREADS_H

#include "archive/convert/stage.h"

/* By their names in GW_RECORDS. The stages `thread` and `calls` are made for each thread. */
struct gw_stages {
    struct gw_transfers *transfers;
    struct gw_ranges *ranges;
    struct gw_readings *readings;
    struct gw_join *join;
    struct gw_gpu *gpu;
    struct gw_teams *teams;
    struct gw_files *files;
    struct gw_thread_stage *thread;
    struct gw_calls *calls;
};

/* Gives the master thread, and then each other, a location. The caller frees the result's map. */
struct gw_thread_numbers gw_threads_convert(const struct gw_stage_setup *in,
                                            struct gw_stages stages, struct gw_journal *journal,
                                            const struct gw_journal_process *source);

#endif
