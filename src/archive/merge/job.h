/* job.h - all parts of a launch, under common ids: what the merge writes its files from */
#ifndef GW_JOB_H
#define GW_JOB_H

#include "archive/part.h"
#include "clock/sync.h"
#include "journal/notes.h"

/* X(name): the part's tables whose indices become the job's. */
/* clang-format off */
#define GW_MAPPED_TABLES(X)                                                                        \
    X(regions) X(contexts) X(comms) X(windows) X(files) X(paths) X(groups) X(words) X(devices)    \
    X(counters) X(locations)
/* clang-format on */

struct gw_input {
    struct gw_part part;
    char *folder;
    struct gw_clock_log *clock;
    uint32_t node;
    uint32_t first_process; /* in the job's tables */
    struct {
#define X(name) uint32_t *name;
        GW_MAPPED_TABLES(X)
#undef X
    } map;
};

struct gw_world {
    uint32_t first, size; /* ranks of all worlds are numbered through */
    uint32_t library;
};

struct gw_process {
    struct gw_input *input; /* NULL for a stand-in for one that was not recorded */
    const struct gw_part_process *is;
    int32_t rank;
    uint32_t row;   /* in `ranks`; GW_NONE for a stand-in */
    uint32_t world; /* or GW_NONE */
    uint32_t seat;  /* in `seats`, or GW_NONE */
    uint32_t name;
    uint32_t first_location, location_count;
    bool replaced; /* it had ended when its launcher started its rank again */
};

struct gw_location {
    uint64_t id;
    uint32_t process, group, name;
    const struct gw_part_location *is; /* NULL for a stand-in's */
};

struct gw_rank {
    int32_t rank;
    uint32_t process; /* the one that stands for it */
};

struct gw_node {
    uint32_t name;
    int64_t clock_error;
    uint32_t cpus, gpus; /* 0 if unknown */
};

struct gw_job_device {
    uint32_t node;
    int64_t index;                     /* among all of the node's; -1 if unknown */
    uint32_t model, uuid, pci_address; /* names, as are these, which may be empty: */
    uint32_t card, package_counters;
};

struct gw_context_group { /* a process's use of a device: an OTF2 location group */
    uint32_t process, device, name;
};

struct gw_region_def {
    uint32_t name, mangled, api, cls;
};

struct gw_context_def {
    uint32_t region, file, line;
    uint32_t caller; /* or GW_NONE */
};

struct gw_comm_def {
    uint32_t kind, name, parent;
    uint32_t groups[2]; /* the second only for an intercommunicator */
};

struct gw_handle_def {
    uint32_t comm, name;
};

/* An interned group is this, followed by its members as uint64_t. */
struct gw_group_head {
    uint32_t type, paradigm; /* OTF2's */
};

struct gw_job_note {
    struct gw_note is;     /* its texts are in `names` */
    int64_t since;         /* from the job's start, or GW_NO_TIME */
    GW_VEC(int32_t) ranks; /* rising; none if it is about the whole job */
};

struct gw_job {
    GW_VEC(struct gw_input) inputs; /* by rising launcher rank */
    const struct gw_identity *identity;
    enum gw_api gpu_api; /* of the first rank that used a GPU */
    struct gw_clock_log *clocks;
    int64_t begin, end, realtime; /* global time; `realtime` is that of `begin` */
    enum gw_sync_method clock_method;
    int64_t clock_error;
    uint64_t link_budget; /* how many ends of messages there is time to match */
    bool postponed;       /* there were more */
    uint64_t link_limit;  /* how many there is memory for, or 0; of more, it matches a sample */
    bool tightened;       /* they moved a clock */

    struct gw_intern names; /* valid UTF-8; 0 is empty */
    GW_VEC(struct gw_node) nodes;
    GW_VEC(struct gw_world) worlds;
    GW_VEC(struct gw_process) processes;
    GW_VEC(struct gw_location) locations;
    GW_VEC(struct gw_rank) ranks;             /* those that were recorded, rising */
    GW_VEC(int32_t) missing;                  /* those that were not */
    GW_VEC(uint32_t) seats;                   /* processes, as communicators index them */
    GW_VEC(uint32_t) gpu_seats, thread_seats; /* locations, as those communicators index them */
    GW_VEC(struct gw_job_device) devices;
    GW_VEC(struct gw_context_group) context_groups;
    struct gw_intern regions;  /* struct gw_region_def */
    struct gw_intern contexts; /* struct gw_context_def */
    struct gw_intern counters; /* struct gw_rec_counter */
    struct gw_intern groups;
    struct gw_intern paths; /* uint32_t names */
    GW_VEC(struct gw_comm_def) comms;
    GW_VEC(struct gw_handle_def) windows, files; /* a file's `name` is its index in `paths` */
    GW_VEC(struct gw_job_note) notes;
    struct gw_intern note_index;

    bool chosen_ranks; /* the missing ranks are those that --ranks left out */
    bool size_unknown; /* so any number of further ranks may be missing */
    bool lost;         /* something that was to be recorded is not there */
    bool cut_off;      /* a process did not end by itself */
};

/* ---- job.c ---- */

/* Takes the job from loaded `inputs` to all its tables. */
void gw_job_build(struct gw_job *job);
void gw_job_free(struct gw_job *job);

/* Any bytes, as an index into `names`. */
uint32_t gw_job_name(struct gw_job *job, const char *text);

static inline const char *gw_job_text(const struct gw_job *job, uint32_t name)
{
    return gw_interned(&job->names, name);
}

static inline uint32_t gw_job_string(struct gw_job *job, const struct gw_input *input,
                                     uint32_t string)
{
    return gw_job_name(job, gw_part_text(&input->part, string));
}

/* `rank` is -1 for a note about the whole job, and `since` may be GW_NO_TIME. */
void gw_job_note(struct gw_job *job, int32_t rank, int64_t since, struct gw_note note);
#define GW_JOB_NOTE(job, rank, name, ...)                                                          \
    gw_job_note(job, rank, GW_NO_TIME, (struct gw_note){.code = GW_NOTE_##name, __VA_ARGS__})

const char *gw_job_clock_method(const struct gw_job *job);

/* A part's local time as nanoseconds from the job's start; -1 for GW_NO_TIME. */
int64_t gw_job_time(const struct gw_job *job, const struct gw_input *input, int64_t local);

static inline struct gw_process *gw_job_process(const struct gw_job *job,
                                                const struct gw_input *input, uint32_t process)
{
    return &job->processes.at[input->first_process + process];
}

static inline bool gw_job_complete(const struct gw_job *job)
{
    return !job->lost && !job->cut_off && !job->missing.count;
}

/* The caller owns the result. */
char *gw_job_command(const struct gw_process *process);

/* ---- ranks.c: worlds, processes, ranks and locations ---- */

void gw_job_place_processes(struct gw_job *job);

/* Gives a process a seat if it has none; for NULL, a new stand-in. Returns the seat. */
uint32_t gw_job_seat(struct gw_job *job, struct gw_process *process);

/* ---- comms.c: communicators, and the groups, windows and files on them ---- */

void gw_job_unify_comms(struct gw_job *job);

/* The seat of `rank` in a communicator that `process` uses, or GW_NONE. */
uint32_t gw_job_peer(const struct gw_job *job, const struct gw_process *process, uint32_t comm,
                     uint32_t rank);

bool gw_job_in_second_group(const struct gw_job *job, const struct gw_process *process,
                            uint32_t comm);

/* ---- causality.c ---- */

void gw_job_tighten_clocks(struct gw_job *job);

/* ---- symbols.c: regions, and call sites ---- */

void gw_job_unify_symbols(struct gw_job *job);

/* ---- The outputs. Each ends the process if it can't write. ---- */

/* Writes NAME.otf2, NAME.def and NAME/ in `folder`. */
void gw_job_write_otf2(struct gw_job *job, const char *folder, const char *name,
                       const char *description);
void gw_job_write_hdf5(struct gw_job *job, const char *path);

/* The caller owns the result. */
char *gw_job_summary(const struct gw_job *job);

/* otf2_definitions.c: with a NULL writer, only adds the strings that it needs to `names`. */
struct OTF2_GlobalDefWriter_struct;
void gw_job_write_definitions(struct gw_job *job, struct OTF2_GlobalDefWriter_struct *writer);

/* ---- samples.c ---- */

struct gw_sampled_row {
    int32_t rank;
    uint32_t region;
    uint64_t self, total; /* samples in the function itself, and with those that it called */
    int64_t interval_ns;
    const struct gw_part_stack *last_stack;
};

/* By rising rank and falling `self`. The caller frees `at`. */
typedef GW_VEC(struct gw_sampled_row) gw_sampled_profile;
gw_sampled_profile gw_job_sampled_profile(const struct gw_job *job, bool by_rank);

/* Names the functions with the most samples in a note. */
void gw_job_remark_on_samples(struct gw_job *job);

/* ---- totals.c. The caller frees `at`. ---- */

struct gw_profile_row {
    int32_t rank;
    uint32_t region;
    uint64_t calls, total_ns, self_ns;
};
typedef GW_VEC(struct gw_profile_row) gw_profile;
gw_profile gw_job_profile(const struct gw_job *job, bool by_rank);

/* By rising sender and receiver. */
struct gw_pair_traffic {
    int32_t sender, receiver;
    uint64_t count, bytes;
};
typedef GW_VEC(struct gw_pair_traffic) gw_pair_list;
gw_pair_list gw_job_traffic(const struct gw_job *job);
struct gw_pair_traffic gw_job_all_traffic(const struct gw_job *job);

#endif
