/* converter.h - what the files of the conversion share
 *
 * Processes are converted one at a time: definitions first, then each thread's ring, and last the
 * rows that had to be sorted. So memory and descriptors do not grow with threads or run length. */
#ifndef GW_CONVERTER_H
#define GW_CONVERTER_H

#include <stdio.h>

#include "archive/convert/counters.h"
#include "archive/convert/events.h"
#include "archive/otf2.h"
#include "archive/part.h"
#include "archive/spool.h"
#include "journal/reader.h"
#include "trace/requests.h"

struct gw_site {
    uint32_t region, context; /* no context is GW_NONE */
};

/* The state for the process that is being converted. */
struct gw_process_state {
    uint64_t records, busiest; /* of all its threads, and of the one with most */
    uint32_t index;
    int64_t begin, end;
    struct gw_map ids; /* (record type, the probe's id) to an index in the matching table */
    GW_VEC(struct gw_site) sites;
    GW_VEC(struct gw_part_context) modules;
    GW_VEC(struct gw_part_profile) profile; /* by region */
    struct gw_map traffic;                  /* (communicator, peer) to its row */
    struct gw_map gpu_comms;                /* by key */
    struct gw_map names;                    /* (enum gw_named, id) to text */
    struct gw_map renamed;                  /* (kernel, name) to a kernel */
    struct gw_map seats;                    /* a tid to its place in the GPU communicator */
    uint32_t seat_count;
    uint32_t thread_comm, gpu_window; /* made when first needed */
    uint64_t correlations;            /* the highest id seen */
    uint64_t transfers;
    GW_VEC(struct gw_switch) switches;

    bool joins;               /* more will be learnt of its kernels than their records say */
    bool wants_dispatches;    /* whether to fill the next */
    struct gw_map dispatches; /* a dispatch's number to its kernel */

    struct gw_map in_flight;         /* whether an operation from its boards still lacks a record */
    struct gw_map unfinished_queues; /* a queue to its place in the next */
    GW_VEC(struct gw_rec_gpu) first_unfinished;

    /* Starts and stops of ranges that have not met their other half yet. */
    struct gw_map halves;
    GW_POOL(struct gw_row) half_rows;

    /* Receives and collectives that are posted and not yet complete. */
    struct gw_map requests;
    GW_POOL(struct gw_end) open_posts;
    uint32_t posts;
};

enum { GW_RATE_BITS = 44 }; /* after the point */

struct gw_converter {
    struct gw_journal journal;
    struct gw_part part;
    uint64_t span_ticks, ns_per_tick; /* the part's scale in fixed point, which is quicker */
    gw_fit from_boot;
    const char *events_folder;
    struct gw_attributes attributes; /* for the next event, which empties them */
    struct gw_spool spool, join;
    struct gw_counter_state counters;
    uint64_t row_count;
    char *rocprofv3;    /* its folder for this rank, or NULL */
    FILE *rows, *links; /* `links` may be NULL */
    struct gw_intern regions, contexts, notes;
    struct gw_map words; /* by string */
    uint64_t correlation_base;
    struct gw_process_state process;
};

#define GW_ATTRIBUTE(converter, id, Type, value)                                                   \
    gw_attribute_add(&(converter)->attributes, GW_ATTRIBUTE_##id, GW_TYPE_##Type, value)
enum {
    GW_TYPE_Uint8 = OTF2_TYPE_UINT8,
    GW_TYPE_Uint32 = OTF2_TYPE_UINT32,
    GW_TYPE_Uint64 = OTF2_TYPE_UINT64,
    GW_TYPE_StringRef = OTF2_TYPE_STRING,
    GW_TYPE_CommRef = OTF2_TYPE_COMM,
    GW_TYPE_CallingContextRef = OTF2_TYPE_CALLING_CONTEXT,
};

/* ---- convert.c ---- */

/* Local time, kept within the journal's span. */
static inline int64_t gw_local_time(const struct gw_converter *c, uint64_t ticks)
{
    const struct gw_part_head *head = &c->part.head;
    int64_t since = ticks - head->scale.ticks;
    uint64_t within = GW_MIN((uint64_t)GW_MAX(since, 0), c->span_ticks);
    int64_t ns =
        head->begin + (int64_t)((unsigned __int128)within * c->ns_per_tick >> GW_RATE_BITS);
    return GW_MIN(ns, head->end);
}

/* Adds to a note for the summary. `since` may be GW_NO_TIME. */
void gw_convert_note(struct gw_converter *c, int64_t since, struct gw_note note);
#define GW_CONVERT_NOTE(c, name, ...)                                                              \
    gw_convert_note(c, GW_NO_TIME, (struct gw_note){.code = GW_NOTE_##name, __VA_ARGS__})

/* The same, for a hole in the process's record. The note counts the records that it lacks. */
void gw_convert_loss(struct gw_converter *c, int64_t since, struct gw_note note);

/* From `time` on, the process's record has holes. */
void gw_convert_break(struct gw_converter *c, int64_t time);

/* The job-wide form of a probe's correlation id; 0 stays 0. */
uint64_t gw_convert_correlation(struct gw_converter *c, uint64_t id);

void gw_convert_keep_row(struct gw_converter *c, const struct gw_row *row);

/* ---- definitions.c ---- */

void gw_convert_definitions(struct gw_converter *c, const struct gw_journal_ring *ring);

/* The index of what the probe defined with that type and id, or GW_NONE. */
static inline uint32_t gw_defined(const struct gw_converter *c, enum gw_record_type type,
                                  uint32_t id)
{
    return gw_map_get(&c->process.ids, gw_pair(type, id));
}

/* A blob's index in the part's strings; the empty one if it is unknown. */
uint32_t gw_convert_string(const struct gw_converter *c, uint32_t blob);

/* An unknown site is a region named "(unknown)", and is noted. */
void gw_convert_unnamed(struct gw_converter *c);
struct gw_site gw_convert_site(struct gw_converter *c, uint32_t id);
uint32_t gw_convert_region(struct gw_converter *c, uint32_t name, enum gw_api api,
                           enum gw_class cls);

/* The reference by which an event names a text. */
OTF2_StringRef gw_convert_word(struct gw_converter *c, const char *text);

/* ---- timeline.c: one location's writer, its open regions, and their share of the profile ---- */

struct gw_frame {
    uint32_t region, site;
    int64_t start, inner;
    uint64_t polls;      /* that it stands for, if they are several */
    int64_t polling;     /* the time inside them */
    int64_t until;       /* on a lane */
    uint32_t comm, peer; /* whom a call waits for */
    bool is_marker, unfinished, awaits;
};

struct gw_timeline {
    struct gw_converter *converter;
    struct gw_event_file file;
    uint32_t location;
    int64_t now;
    GW_VEC(struct gw_frame) frames;
    size_t mpi_depth;
    struct gw_map metrics; /* the counters that it has recorded */
};

struct gw_timeline gw_timeline_open(struct gw_converter *c, enum gw_location_kind kind,
                                    const char *name, uint32_t device);

/* The timestamp for an event: a location's never decrease. */
static inline OTF2_TimeStamp gw_timeline_at(struct gw_timeline *t, int64_t time)
{
    return t->now = GW_MAX(t->now, time);
}

#define GW_WRITE(timeline, Event, time, ...)                                                       \
    gw_event_##Event(&(timeline)->file, &(timeline)->converter->attributes,                        \
                     gw_timeline_at(timeline, time), (uint64_t[GW_EVENT_FIELDS]){__VA_ARGS__})

/* `counts` is false for a region that only continues. */
void gw_timeline_enter(struct gw_timeline *t, const struct gw_frame *frame, bool counts);
void gw_timeline_leave(struct gw_timeline *t, int64_t time);
void gw_timeline_close(struct gw_timeline *t);

/* ---- threads.c, polls.c, messages.c, links.c, markers.c, gpu.c: the events of a ring ---- */

/* The Leave of a failed poll waits here for those that are folded into it. */
struct gw_poll_run {
    size_t count;         /* of `shares`, whose first is that poll's; 0 if there is no run */
    uint64_t missed, end; /* ticks */
    struct gw_poll_share {
        uint32_t site;
        struct gw_rec_fold fold;
    } shares[GW_FOLD_SITES + 1];
};

struct gw_thread_state {
    struct gw_timeline line;
    uint32_t tid;
    bool is_master;
    bool in_collective, in_rma_collective;
    struct gw_end collective;

    /* An Enter waits here for the records that annotate it. */
    bool entering;
    struct gw_frame entry;
    uint32_t context;
    uint64_t correlation;

    struct gw_poll_run run;
    struct gw_rec_memory memory; /* for the Leave of the open call */
    size_t memory_depth;
    size_t open_markers[GW_API_COUNT];
    uint64_t records;
};

/* `ring` is NULL for a master thread that recorded nothing. */
void gw_convert_thread(struct gw_converter *c, const struct gw_journal_ring *ring, bool is_master);

/* Ends the open region at `depth`. Those inside it that cross its end go on after it. */
void gw_thread_close_region(struct gw_thread_state *t, size_t depth, int64_t time);

void gw_thread_leave_call(struct gw_thread_state *t, uint32_t site, int64_t time);

/* For MISS and FOLD records; and for the end of the run that they make. */
void gw_convert_poll(struct gw_poll_run *run, const struct gw_record *record);
void gw_leave_polls(struct gw_thread_state *t);

void gw_convert_communication(struct gw_thread_state *t, const struct gw_record *record,
                              int64_t time);
void gw_convert_link(struct gw_thread_state *t, const struct gw_record *record, uint32_t comm);
void gw_convert_open_links(struct gw_converter *c);
void gw_convert_marker(struct gw_thread_state *t, const struct gw_record *record, int64_t time);
void gw_convert_unmatched_ranges(struct gw_converter *c);
void gw_marker_attributes(struct gw_converter *c, enum gw_class cls, uint64_t id);

/* Each checks and spools one record. */
void gw_convert_gpu(struct gw_converter *c, const struct gw_rec_gpu *gpu, int64_t seen);
void gw_convert_memory(struct gw_thread_state *t, const struct gw_rec_memory *memory, int64_t time);

/* gpu.c: the rest of gw_convert_gpu(), once all is known of the operation. */
void gw_convert_operation(struct gw_converter *c, const struct gw_rec_gpu *gpu, int64_t seen,
                          struct gw_value_range values);

/* The index of the kernel that the probe defined with `id`, which then has a region. */
uint32_t gw_convert_kernel(struct gw_converter *c, uint32_t id, uint32_t label);
uint32_t gw_convert_nameless_kernel(struct gw_converter *c);

/* Adds an attribute with the index by which its process knows a device, unless that is GW_NONE. */
void gw_device_attribute(struct gw_converter *c, enum gw_attribute attribute, uint32_t device);

/* ---- unfinished.c: operations in flight when the process's record ended ---- */

/* The first comes before the process's rings are converted, and the last after. It converts those
 * operations of its boards whose records have not been passed to the second. */
void gw_in_flight_expect(struct gw_converter *c, const struct gw_journal_process *source);
void gw_in_flight_settle(struct gw_converter *c, const struct gw_rec_gpu *gpu);
void gw_in_flight_convert(struct gw_converter *c, const struct gw_journal_process *source);

/* Counts an operation whose ids have been converted. In the end, the summary names the kernel that
 * was first in each queue. */
void gw_unfinished_add(struct gw_converter *c, const struct gw_rec_gpu *gpu);
void gw_unfinished_name(struct gw_converter *c);

/* ---- tracks.c: the spooled rows, on locations of their own ---- */

/* Streams from this one on share locations: a program may make a new one for each kernel. */
enum { GW_OTHER_STREAMS = 256 };

void gw_convert_tracks(struct gw_converter *c);

/* gpu.c: a row on the stream location `t`, whose place in the GPU communicator is `seat`. */
void gw_write_gpu(struct gw_timeline *t, uint32_t seat, const struct gw_row *row);

#endif
