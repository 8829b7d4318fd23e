/* state.h - what a follower holds. Times are the probe's ticks, unless they say otherwise. */
#ifndef GW_FOLLOWER_STATE_H
#define GW_FOLLOWER_STATE_H

#include "journal/reader.h"
#include "totals/follower.h"
#include "util/id_table.h"

enum { GW_SIZE_BITS = 65, GW_KEPT_EXCHANGES = 16 };

/* What time in a call counts as, in a rank's times. */
enum gw_spending { GW_AS_WORK, GW_AS_MPI, GW_AS_SETUP, GW_AS_FILES, GW_AS_GPU_WAIT, GW_SPENDINGS };

struct gw_call_row {
    struct gw_digest_call is;
    int64_t device_ns, longest_device_ns; /* of kernels that their device has timed */
    uint64_t turn_calls; /* those of its kernels that stand for untimed ones too, */
    int64_t turn_ticks;  /* and their time */
    uint8_t spending;
    bool is_call; /* and not a marker, or a construct with the program's own code in it */
};

/* A call or a marker that a thread is in. */
struct gw_open_region {
    uint64_t start, value; /* the second is a marker's id, or a call's correlation */
    int64_t inner;
    uint32_t row, site;
    bool is_marker, continues;
};

struct gw_followed_ring {
    struct gw_followed_process *process;
    uint32_t id, use;
    uint64_t epoch, now;
    uint32_t tid;
    bool is_lane, is_paused;
    GW_VEC(struct gw_open_region) open;
    size_t call_depth; /* of the call that the program made, from 1; or 0 */
    uint64_t left;     /* when the last of those ended */
    uint64_t calls;
    int64_t spent[GW_SPENDINGS], between_polls;
    struct {
        uint32_t comm; /* or 0 */
        struct gw_rec_peer is;
    } await; /* of the open call */
    struct gw_poll_run {
        size_t count; /* of `sites`, whose first is the MISS's; 0 if there is no run */
        uint64_t start, missed, end;
        int64_t inside, spent, between;
        struct {
            uint32_t id;
            struct gw_rec_fold fold;
        } sites[GW_FOLD_SITES + 1];
    } run;
    struct gw_last_poll {
        uint32_t row; /* or GW_NONE */
        uint64_t since, end;
    } poll;                  /* since the rank's last progress */
    struct gw_rec_team seat; /* a worker's; the team is 0 if there is none */
    uint32_t forks;          /* teams that it has started since */
    size_t wait_depth;       /* of that team's closing barrier, from 1; or 0 */
};

/* A communicator or a window. */
struct gw_followed_comm {
    uint32_t id;
    bool is_window, is_ccl;
    struct gw_rec_comm is; /* with texts in place of blobs */
    uint32_t ccl_rank, ccl_size;
    uint64_t collectives, completed;
    uint64_t used; /* when it last had one of those */
    struct gw_map by_peer;
    GW_VEC(struct gw_end_count) counts;
};

struct gw_followed_file {
    uint32_t id, path;
    struct gw_rec_io_open mode;
    bool is_open;
};

/* A marker's start or stop that has not met the other yet. */
struct gw_half_range {
    uint64_t id, time;
    uint32_t site; /* 0 for a stop */
};

/* A receive that has been posted and has not ended; with no `comm`, the other way round. */
struct gw_half_receive {
    uint32_t comm;
    struct gw_rec_posting is;
};

struct gw_followed_process {
    uint32_t id, rank; /* the second is an index */
    struct gw_process_start start;
    struct gw_process_end end;
    GW_VEC(struct gw_followed_ring *) rings;

    gw_id_table ids[GW_REF_COUNT]; /* texts, rows of `calls`, contexts or `modules` */
    GW_VEC(struct gw_rec_module) modules;
    uint32_t blob_id;
    gw_byte_list blob; /* the latest, which may never be needed again */
    bool blob_goes_on;
    uint32_t gpu_api;
    struct gw_map kernel_rows, moved_calls;

    bool has_world, is_in_mpi;
    struct gw_rec_world world;
    uint64_t init_begin, init_end, finalize_begin;
    struct gw_map comm_of, file_of, range_of, file_operations; /* the last has their kinds */
    GW_VEC(struct gw_followed_comm) comms;
    GW_VEC(struct gw_followed_file) files;
    GW_VEC(struct gw_half_range) ranges;
    GW_VEC(struct gw_half_receive) receives; /* only with GW_COUNTS_ENDS */
    struct gw_map receive_of;
    GW_VEC(struct gw_rec_memory) memory; /* what is allocated, by device and kind */

    struct gw_map joins[2]; /* by team: an index into `join_times`, of this round and the last */
    GW_VEC(uint64_t) join_times[2];
    GW_VEC(struct gw_unjoined {
        uint32_t team, row;
        uint64_t from;
    }) unjoined; /* closing barriers that a worker has left before their end was known */
    GW_VEC(struct gw_rec_gpu) in_flight;
};

struct gw_followed_rank {
    int64_t key;              /* the inner launcher's rank, or -1; or MPI's, above GW_MOST_RANKS */
    struct gw_digest_rank is; /* `times` are of processes that have ended; `still`, `waiting` and
                                 `computing` and the like are nanoseconds */
    bool past_has_world;
    int32_t pid;     /* of the process that leads */
    uint32_t living; /* processes that have rings */
    bool has_had_life, has_progressed;
    uint64_t begin, end, first_launch, last_launch;
    struct gw_rec_launches launches;
    int64_t copy_ticks[GW_DIRECTION_COUNT];
    struct gw_digest_size sizes[GW_SIZE_BITS];
    struct gw_digest_recent reported;         /* in the last status, from the start */
    GW_VEC(struct gw_digest_turn) last_turns; /* if it was cut off, or has ended */
};

struct gw_follower {
    unsigned how;
    struct gw_digest_head head;
    struct gw_moment first, latest;
    int64_t progressed;
    struct gw_exchange exchanges[GW_KEPT_EXCHANGES];
    size_t exchange_count;
    bool has_stopped;
    int32_t program; /* its pid */

    GW_VEC(struct gw_followed_rank) ranks;
    GW_VEC(struct gw_followed_process *) processes; /* those that are alive */
    GW_POOL(struct gw_followed_ring *) rings;
    struct gw_map process_of, ring_of; /* by id */
    struct gw_map rank_of;             /* by pid */

    struct gw_intern texts, contexts, row_keys, note_keys;
    size_t text_bytes, markers;
    GW_VEC(struct gw_call_row) calls;
    struct gw_map path_of, stack_of, file_of;
    GW_VEC(struct gw_digest_path) paths;
    GW_VEC(struct gw_digest_stack) stacks; /* in nanoseconds */
    GW_VEC(struct gw_digest_file) files;
    GW_VEC(struct gw_digest_note) notes;

    /* The sampler's, by id from 1. */
    GW_VEC(struct gw_part_context) modules;
    GW_VEC(uint32_t) frames, sample_texts;
    GW_VEC(struct gw_thread_totals) threads;
};

static inline double gw_ns_per_tick(const struct gw_follower *f)
{
    return f->latest.ticks > f->first.ticks
               ? (double)(f->latest.raw - f->first.raw) / (f->latest.ticks - f->first.ticks)
               : 0;
}

/* 0 if the times are the wrong way round, or only damage can have made them so far apart. */
static inline int64_t gw_ticks_between(uint64_t from, uint64_t to)
{
    return to - from < UINT64_C(1) << 55 ? to - from : 0;
}

/* Figures from the program's memory may be anything, and must not overflow a sum. */
static inline void gw_add_time(int64_t *sum, uint64_t more)
{
    *sum = (int64_t)((*sum + more) & INT64_MAX);
}

/* ---- follower.c ---- */

struct gw_followed_process *gw_followed_process(const struct gw_follower *f, uint32_t id);
uint32_t gw_followed_rank(struct gw_follower *f, int64_t key);

/* ---- names.c: texts, contexts and rows, within their limits ---- */

uint32_t gw_follow_text(struct gw_follower *f, const void *data, size_t size);
uint32_t gw_follow_context(struct gw_follower *f, struct gw_part_context context);
uint32_t gw_follow_row(struct gw_follower *f, struct gw_digest_call key);
bool gw_has_room_for_marker(const struct gw_follower *f);
void gw_follow_note(struct gw_follower *f, const struct gw_note *note);
#define GW_FOLLOW_NOTE(f, name, ...)                                                               \
    gw_follow_note(f, &(struct gw_note){.code = GW_NOTE_##name, __VA_ARGS__})

/* ---- definitions.c ---- */

void gw_follow_definitions(struct gw_follower *f, struct gw_followed_ring *ring, const uint64_t *at,
                           const uint64_t *end);
uint32_t gw_row_of_unknown_site(struct gw_follower *f, const struct gw_followed_process *p);
uint32_t gw_row_of_kernel(struct gw_follower *f, struct gw_followed_process *p,
                          const struct gw_rec_gpu *gpu);

static inline uint32_t gw_row_of_site(struct gw_follower *f, const struct gw_followed_process *p,
                                      uint32_t site)
{
    uint32_t row = gw_id_table_get(&p->ids[GW_REF_SITE], site);
    return row != GW_NONE ? row : gw_row_of_unknown_site(f, p);
}

/* ---- calls.c: a thread's records ---- */

void gw_follow_records(struct gw_follower *f, struct gw_followed_ring *ring, const uint64_t *at,
                       const uint64_t *end);

/* Ends the closing barriers of the teams that have joined. */
void gw_follow_joins(struct gw_follower *f, struct gw_followed_process *p);
void gw_follow_abandon(struct gw_follower *f, struct gw_followed_ring *ring, uint64_t time);

/* ---- transfers.c: all records that are not about a thread's regions ---- */

void gw_follow_transfer(struct gw_follower *f, struct gw_followed_ring *ring,
                        const struct gw_record *record);
void gw_follow_operation(struct gw_follower *f, struct gw_followed_process *p,
                         const struct gw_rec_gpu *gpu);
void gw_follow_counts(struct gw_followed_process *p, const struct gw_end_count *counts,
                      size_t count);
void gw_follow_end_ranges(struct gw_follower *f, struct gw_followed_process *p, uint64_t time);
void gw_followed_comm_free(struct gw_followed_comm *comm);

static inline struct gw_followed_comm *gw_followed_comm(const struct gw_followed_process *p,
                                                        uint32_t id, bool is_window)
{
    uint32_t index = gw_map_get(&p->comm_of, gw_pair(is_window, id));
    return index == GW_NONE ? NULL : &p->comms.at[index];
}

/* ---- channels.c. The rank that a communicator's peer has in the job, or -1. ---- */

int32_t gw_followed_peer(const struct gw_follower *f, const struct gw_followed_process *p,
                         const struct gw_followed_comm *comm, uint32_t peer);
uint64_t gw_followed_comm_key(const struct gw_followed_process *p,
                              const struct gw_followed_comm *comm);

/* ---- samples.c: the sampler's blocks, and those of files ---- */

void gw_follow_samples(struct gw_follower *f, const struct gw_block *block);
uint32_t gw_rank_of_thread(struct gw_follower *f, const struct gw_thread_totals *thread);

/* ---- whereabouts.c ---- */

/* Brings the rank's `is`, `call` and so on up to date. */
void gw_locate_rank(struct gw_follower *f, uint32_t rank, uint64_t now, bool with_turns);

/* Adds those of a process to a rank's times, if they are the ones that count. */
void gw_add_process_times(const struct gw_follower *f, const struct gw_followed_process *p,
                          uint64_t now, struct gw_digest_times *times, bool *has_world);

#endif
