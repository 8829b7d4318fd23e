/* make-totals.c - make-totals [--running] DIR RANKS: what a job in summary mode leaves for the
 * merge, if it is too large to run here; or, while it runs, for `top`
 *
 * It has 8 ranks on a node, and 1,000 steps of a second. In each step, every rank makes one call
 * at each of its sites, sends one message, runs each kernel, and joins an MPI_Allreduce. The rank a
 * third of the way along works 400 ms longer than the others, in kernel 0. Sites and frames lie in
 * this executable. Each rank has samples in some of the job's stacks, and a file of its own. No two
 * times are alike, so that they compress as badly as real ones. */
#include <link.h>
#include <stdio.h>
#include <sys/stat.h>

#include "journal/folder.h"
#include "live/nodes.h"
#include "util/hash.h"

enum {
    RANKS_PER_NODE = 8,
    STEPS = 1000,
    MPI_SITES = 100,
    HIP_SITES = 50,
    KERNELS = 100,
    MARKERS = 20,
    STACKS = 80,
    JOB_STACKS = 5000,
    TRUNK_FRAMES = 10, /* all stacks have these, and then two of their own */
    ADDRESSES = 8192,
    MESSAGE_BITS = 17,
    MESSAGE_BYTES = 65536,
};
#define LIFE_NS (STEPS * GW_NS_PER_S)
#define WORK_NS (LIFE_NS / 2)
#define EXTRA_NS (LIFE_NS * 2 / 5)

static struct {
    struct gw_digest digest;
    struct stat executable;
    uint64_t draws;
    uint32_t command, module, thread, affinity, file, allreduce, launch;
    uint32_t calls[4], kernels[KERNELS], markers[MARKERS];
    char path[64];
} job;

static uint32_t add_text(char *text)
{
    return GW_PUSH(job.digest.texts, {text, strlen(text)});
}

/* A status needs only the first few. */
static void add_texts(bool is_running)
{
    static char *const calls[] = {"MPI_Comm_rank", "MPI_Comm_size", "MPI_Get_count", "MPI_Wait"};
    static char path[PATH_MAX];
    if (!realpath("/proc/self/exe", path) || stat(path, &job.executable))
        gw_die("can't find this executable: %m");
    add_text("");
    job.command = GW_PUSH(job.digest.texts, {"./solver", sizeof "./solver"});
    job.module = add_text(path);
    job.allreduce = add_text("MPI_Allreduce");
    if (is_running)
        return;
    job.thread = add_text("solver");
    job.affinity = add_text("0-63");
    job.file = add_text(job.path);
    job.launch = add_text("hipLaunchKernel");
    for (size_t i = 0; i < GW_LENGTH(calls); i++)
        job.calls[i] = add_text(calls[i]);
    for (int i = 0; i < MARKERS; i++)
        job.markers[i] = add_text(gw_format("Solver::advance: boundary conditions, part %d", i));
    for (int i = 0; i < KERNELS; i++)
        job.kernels[i] = add_text(
            gw_format("_ZN6Kokkos4Impl35hip_parallel_launch_constant_memoryINS0_11ParallelForIN"
                      "7solvers24advance_field_kernel_%03dINS_4ViewIPPPdJNS_10LayoutLeftENS_"
                      "8HIPSpaceENS_12MemoryTraitsILj1EEEEEELi3EEENS_13MDRangePolicyIJNS_3HIPENS_"
                      "4RankILj3EEENS_9IndexTypeIlEEEEENS_3HIPEEELj256ELj1EEEvv",
                      i));
}

static uint64_t draw(uint64_t limit)
{
    return (gw_hash_word(1, ++job.draws) >> 8) % limit;
}

static int64_t about(int64_t ns)
{
    return ns - (int64_t)draw(ns / 50);
}

static uint32_t add_context(uint32_t caller, uint64_t place)
{
    extern char _start[], etext[]; // NOLINT: the linker's names for this executable's code
    uint64_t address = (uintptr_t)_start - _r_debug.r_map->l_addr +
                       ((uintptr_t)etext - (uintptr_t)_start) * (1 + place) / (1 + ADDRESSES);
    return GW_PUSH(job.digest.contexts,
                   {job.module, caller, job.executable.st_size, job.executable.st_mtime, address});
}

/* Sites have the even places, and frames the odd ones. */
static uint32_t add_site(void)
{
    return add_context(GW_CALL_SITE, job.digest.calls.count * 26 % ADDRESSES);
}

static uint32_t add_frame(uint32_t caller, uint64_t key)
{
    return add_context(caller, (gw_hash_word(2, key) >> 8) % ADDRESSES | 1);
}

static uint32_t add_trunk(void)
{
    uint32_t frame = GW_OUTERMOST;
    for (int i = 0; i < TRUNK_FRAMES; i++)
        frame = add_frame(frame, i);
    return frame;
}

static uint32_t add_stack(uint32_t trunk)
{
    uint64_t stack = TRUNK_FRAMES + draw(JOB_STACKS);
    return add_frame(add_frame(trunk, stack / 16), stack);
}

static int64_t add_call(uint32_t name, enum gw_api api, enum gw_class cls, int64_t total)
{
    bool has_site = cls != GW_CLASS_KERNEL && cls != GW_CLASS_PUSH;
    uint32_t site = has_site ? add_site() : GW_NONE;
    GW_PUSH(job.digest.calls, {0, name, api, cls, site, 0, STEPS, total, total,
                               about(2 * total / STEPS), has_site ? about(GW_NS_PER_MS) : 0});
    return total;
}

static void add_totals(struct gw_digest_rank *rank, int64_t extra)
{
    struct gw_digest *d = &job.digest;
    int64_t work = about(WORK_NS) + extra, cheap = 0;
    for (int i = 0; i < MPI_SITES; i++)
        cheap += add_call(job.calls[i % GW_LENGTH(job.calls)], GW_API_MPI, GW_CLASS_MPI_CALL,
                          about(GW_NS_PER_MS));
    add_call(job.allreduce, GW_API_MPI, GW_CLASS_MPI_ALL2ALL, LIFE_NS - work - cheap);
    for (int i = 0; i < HIP_SITES; i++)
        add_call(job.launch, GW_API_HIP, GW_CLASS_GPU_LAUNCH, about(5 * GW_NS_PER_MS));
    for (int i = 0; i < MARKERS; i++)
        add_call(job.markers[i], GW_API_ROCTX, GW_CLASS_PUSH, about(WORK_NS / 2 / MARKERS));
    for (int i = 0; i < KERNELS; i++)
        rank->computing += add_call(job.kernels[i], GW_API_HIP, GW_CLASS_KERNEL,
                                    about(WORK_NS / 2 / KERNELS) + (i ? 0 : extra));
    uint32_t trunk = add_trunk();
    for (int i = 0; i < STACKS; i++)
        GW_PUSH(d->stacks, {0, add_stack(trunk), GW_THREAD_RUNNING, true, 10 + draw(50),
                            about(work / STACKS)});
    d->texts.at[job.file].size =
        snprintf(job.path, sizeof job.path, "/scratch/solver/state.%06d", rank->number);
    GW_PUSH(d->files,
            {0, job.file, 0, .uses[GW_FILE_WRITE] = {STEPS, STEPS << 20, about(GW_NS_PER_S)}});
    GW_PUSH(d->threads,
            {0, job.thread, job.affinity, 1, .user = about(LIFE_NS), about(GW_NS_PER_S)});
    GW_PUSH(d->sizes, {0, MESSAGE_BITS, STEPS, (uint64_t)STEPS * MESSAGE_BYTES});
    rank->times = (struct gw_digest_times){(uint64_t)STEPS * (MPI_SITES + 1 + HIP_SITES),
                                           LIFE_NS - work, .within_mpi = LIFE_NS};
    rank->messages = STEPS;
    rank->message_bytes = (uint64_t)STEPS * MESSAGE_BYTES;
}

static void add_whereabouts(struct gw_digest_rank *rank, int64_t extra)
{
    int64_t length = job.digest.head.interval;
    rank->is = GW_IN_OWN_CODE;
    rank->recent = (struct gw_digest_recent){
        length, about((LIFE_NS - WORK_NS - extra) / STEPS * (length / GW_NS_PER_S)),
        about(length / 4)};
    rank->stack = add_stack(add_trunk());
    GW_PUSH(job.digest.turns, {0, !extra, 1, STEPS - !!extra});
    if (extra)
        return;
    rank->is = GW_AWAITS_RANKS;
    rank->call = job.allreduce;
    rank->cls = GW_CLASS_MPI_ALL2ALL;
    rank->site = add_site();
    rank->in_call = rank->still = rank->waiting = about(EXTRA_NS / STEPS);
}

static void write_rank(const char *directory, int32_t number, bool is_running)
{
    struct gw_digest *d = &job.digest;
    struct gw_identity *identity = &d->head.identity;
    identity->rank = number;
    identity->clock_domain = 1 + number / RANKS_PER_NODE;
    snprintf(identity->host, sizeof identity->host, "node%05d", number / RANKS_PER_NODE);
    if (!number && gw_folder_enter(directory, identity, GW_SUMMARY_MODE) != GW_CLAIM_WON)
        gw_die("can't start a job in %s", directory);
#define X(type, name) d->name.count = 0;
    GW_DIGEST_TABLES(X)
#undef X
    struct gw_digest_rank rank = {
        number,          identity->size, .life = LIFE_NS, .is = GW_HAS_ENDED,
        .site = GW_NONE, .peer = -1,     .stack = GW_NONE};
    (is_running ? add_whereabouts : add_totals)(&rank, number == identity->size / 3 ? EXTRA_NS : 0);
    GW_PUSH(d->ranks, rank);
    d->head.written = gw_clock_ns(CLOCK_REALTIME);

    gw_byte_list bytes = {0};
    struct gw_node_slot slot;
    gw_digest_save(d, &bytes);
    /* A recorder that has run for a while has filled both of its extents. */
    if (!gw_node_slot_open(&slot, directory, identity,
                           is_running ? GW_STATUS_FILE : GW_TOTALS_FILE) ||
        (is_running && !gw_node_slot_write(&slot, &bytes, false)) ||
        !gw_node_slot_write(&slot, &bytes, !is_running))
        gw_die("can't write to %s: %m", directory);
    gw_node_slot_close(&slot);
    free(bytes.at);
}

int main(int argc, char **argv)
{
    bool is_running = argc > 1 && !strcmp(argv[1], "--running");
    int32_t size = argc == 3 + is_running ? strtol(argv[2 + is_running], NULL, 10) : 0;
    if (size < 1)
        gw_usage_error("usage: make-totals [--running] DIR RANKS");
    add_texts(is_running);
    int64_t now = gw_clock_ns(CLOCK_REALTIME);
    job.digest.head = (struct gw_digest_head){GW_DIGEST_VERSION,
                                              GW_SUMMARY_MODE,
                                              {.launch_key = 1,
                                               .size = size,
                                               size,
                                               GW_CLOCK_RAW,
                                               64,
                                               RANKS_PER_NODE,
                                               .launcher = "none",
                                               "generated",
                                               .name = "trace"},
                                              now - LIFE_NS,
                                              now,
                                              .interval = 30 * GW_NS_PER_S,
                                              .command = job.command,
                                              .has_ended = !is_running};
    for (int32_t number = 0; number < size; number++)
        write_rank(argv[1 + is_running], number, is_running);
    return 0;
}
