/* stage.h - what a stage is given: a module that takes some of the records of a process's threads
 *
 * The stage `name` is a member of struct gw_stages (threads.h). For each row of GW_RECORDS that
 * names it, it has a function gw_name_action(stage, struct gw_taken *). Threads are converted one
 * after another, so a stage that needs the order of time across threads sorts rows in a spool, and
 * writes them on locations of its own when it is finished. */
#ifndef GW_STAGE_H
#define GW_STAGE_H

#include "archive/convert/definitions.h"
#include "archive/convert/grid.h"
#include "archive/convert/writer.h"

/* The modules before the stages, and the process that is being converted. */
struct gw_stage_setup {
    struct gw_builder *builder;
    struct gw_part *part;
    const struct gw_local_clock *clock;
    struct gw_definitions *definitions;
    struct gw_grid *grid;
    uint32_t process, leader; /* as in processes.h */
    int64_t end;              /* of the process */
};

/* A record, and the thread that wrote it. */
struct gw_taken {
    struct gw_record record;
    int64_t time;
    struct gw_event event;    /* if its row has one */
    struct gw_writer *writer; /* NULL, like the next, for a thread that only reports on GPUs */
    struct gw_calls *calls;
    uint32_t tid;
};

/* For records whose payload is a struct gw_rec_value. */
static inline uint64_t gw_taken_value(const struct gw_taken *taken)
{
    return ((const struct gw_rec_value *)taken->record.payload)->value;
}

/* The counter that the record names, if it has that scope; else GW_NONE. */
static inline uint32_t gw_taken_counter(const struct gw_stage_setup *in,
                                        const struct gw_taken *taken, enum gw_counter_scope scope)
{
    uint32_t index = gw_definitions_find(in->definitions, GW_REF_COUNTER, taken->record.argument);
    return index != GW_NONE && in->part->counters.at[index].scope == scope ? index : GW_NONE;
}

/* A process's threads, numbered in the order of their locations. */
struct gw_thread_numbers {
    uint32_t count;
    struct gw_map by_tid;
};

/* The most locations that one stream, or a process's ranges, get for what overlaps. */
enum { GW_MOST_LANES = 64 };

#endif
