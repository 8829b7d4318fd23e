/* make-journals.c - make-journals [--gpu] DIR RANKS ROUNDS [RANKS_PER_NODE [RECORDED]]: the
 * journals of a job that is too large to run here
 *
 * In each round, every rank works, trades halos with its two neighbours on a ring, and joins an
 * MPI_Allreduce. The rank a third of the way along works 2 ms longer. Each node has a clock of its
 * own, which its exchanges measure so badly that some messages seem to arrive before they leave.
 *
 * With --gpu the job has the names of a real program: 200 call sites of MPI and 100 of HIP, which
 * lie in this executable, 300 kernels with long C++ names, and 100 markers. A rank uses them all as
 * it starts, and in each round launches a kernel on one of its GPU's two streams. */
#include <link.h>
#include <stdio.h>
#include <sys/stat.h>

#include "journal/folder.h"
#include "record/record.h"
#include "util/hash.h"

enum {
    WORK_NS = 8000000,
    EXTRA_NS = 2000000,
    JITTER_NS = 100000,
    ROUND_NS = WORK_NS + EXTRA_NS + 2 * JITTER_NS,
    CALL_NS = 200,
    LATENCY_NS = 2000,
    BIAS_NS = 4000,
    ROUNDS_PER_FLUSH = 10,
    ROUNDS_PER_EXCHANGE = 50,
    HALO_BYTES = 65536,
    BRANCHES = 16,
};
enum { PROCESS = 1, WORLD = 1, DEFINITIONS = 1, THREAD = 2 };
enum site { IRECV = 1, ISEND, WAITALL, ALLREDUCE, SITES };

/* What --gpu adds. A site's name is the blob of the same id. */
enum { MPI_SITES = 200, HIP_SITES = 100, MARKERS = 100, KERNELS = 300, STREAMS = 2 };
enum {
    MEMBERS = SITES,
    MODULE,
    DEVICE,
    FIRST_MPI,
    FIRST_HIP = FIRST_MPI + MPI_SITES,
    FIRST_MARKER = FIRST_HIP + HIP_SITES,
    FIRST_KERNEL = FIRST_MARKER + MARKERS,
    STEP_NS = 10000, /* for one launch and its kernel */
};
static bool with_gpu;

struct rank {
    int32_t rank, size, node;
    struct gw_block_writer journal;
    GW_VEC(uint64_t) words;
    uint64_t epoch, requests, launches;
};

static uint64_t ticks_on(int32_t node, int64_t time)
{
    return time + (1000 + node % 97) * GW_NS_PER_S;
}

static void put(struct rank *r, enum gw_record_type type, uint32_t argument, int64_t time,
                const void *payload, size_t size)
{
    uint64_t ticks = ticks_on(r->node, time);
    if (ticks >> 32 != r->epoch) {
        GW_PUSH(r->words, gw_record_head(GW_REC_EPOCH, 0, 0));
        GW_PUSH(r->words, r->epoch = ticks >> 32);
    }
    GW_PUSH(r->words, gw_record_head(type, argument, ticks));
    GW_RESERVE(r->words, r->words.count + size / 8);
    memcpy(r->words.at + r->words.count, payload, size);
    r->words.count += size / 8;
}
#define PUT(type, argument, time, ...)                                                             \
    put(r, GW_REC_##type, argument, time, &(gw_payload_##type){__VA_ARGS__}, GW_SIZE_##type)
#define BLOCK(kind, id, type, ...)                                                                 \
    gw_blocks_add(&r->journal, GW_BLOCK_##kind, id, &(struct type){__VA_ARGS__},                   \
                  sizeof(struct type))

static void put_blob(struct rank *r, uint32_t id, const void *data, size_t size)
{
    struct {
        struct gw_rec_blob head;
        char bytes[PATH_MAX];
    } blob;
    blob.head = (struct gw_rec_blob){size, 0};
    memset(blob.bytes + size, 0, -size % 8);
    memcpy(blob.bytes, data, size);
    put(r, GW_REC_BLOB, id, 0, &blob, sizeof blob.head + (size + 7) / 8 * 8);
}

static void flush(struct rank *r, uint32_t ring)
{
    gw_blocks_add(&r->journal, GW_BLOCK_RECORDS, ring, r->words.at, r->words.count * 8);
    r->words.count = 0;
}

static void note_moment(struct rank *r, int64_t time)
{
    int64_t ticks = ticks_on(r->node, time);
    BLOCK(MOMENT, 0, gw_moment, ticks, ticks, ticks, time + 1700000000 * GW_NS_PER_S);
}

static void put_text(struct rank *r, uint32_t id, const char *text)
{
    put_blob(r, id, text, strlen(text));
}

static void define_site(struct rank *r, uint32_t id, const char *name, enum gw_api api,
                        enum gw_class cls)
{
    extern char _start[], etext[]; // NOLINT: the linker's names for this executable's code
    uint64_t address = (uintptr_t)_start - _r_debug.r_map->l_addr +
                       ((uintptr_t)etext - (uintptr_t)_start) * id / FIRST_MARKER;
    put_text(r, id, name);
    PUT(SITE, id, 0, id, with_gpu && id < FIRST_MARKER ? MODULE : 0, address, api, cls);
}

static void define_gpu_job(struct rank *r)
{
    static const char *const calls[] = {"MPI_Comm_rank",   "MPI_Comm_size", "MPI_Type_commit",
                                        "MPI_Type_vector", "MPI_Get_count", "MPI_Type_free"};
    char path[PATH_MAX];
    struct stat file;
    if (!realpath("/proc/self/exe", path) || stat(path, &file))
        gw_die("can't find this executable: %m");
    put_text(r, MODULE, path);
    PUT(MODULE, MODULE, 0, MODULE, 0, file.st_size, file.st_mtime);
    put_text(r, DEVICE, "AMD Instinct MI300X");
    PUT(DEVICE, DEVICE, 0, .model = DEVICE, .pci_bdf = (r->rank % 256) << 8, .api = GW_API_HIP);
    for (int i = 0; i < MPI_SITES; i++)
        define_site(r, FIRST_MPI + i, calls[i % GW_LENGTH(calls)], GW_API_MPI, GW_CLASS_MPI_CALL);
    for (int i = 0; i < HIP_SITES; i++)
        define_site(r, FIRST_HIP + i, "hipLaunchKernel", GW_API_HIP, GW_CLASS_GPU_LAUNCH);
    for (int i = 0; i < MARKERS; i++)
        define_site(r, FIRST_MARKER + i,
                    GW_PATH("Solver::advance: boundary conditions, part %d", i), GW_API_ROCTX,
                    GW_CLASS_PUSH);
    for (int i = 0; i < KERNELS; i++) {
        put_text(
            r, FIRST_KERNEL + i,
            GW_PATH("_ZN6Kokkos4Impl35hip_parallel_launch_constant_memoryINS0_11ParallelForIN"
                    "7solvers24advance_field_kernel_%03dINS_4ViewIPPPdJNS_10LayoutLeftENS_"
                    "8HIPSpaceENS_12MemoryTraitsILj1EEEEEELi3EEENS_13MDRangePolicyIJNS_3HIPENS_"
                    "4RankILj3EEENS_9IndexTypeIlEEEEENS_3HIPEEELj256ELj1EEEvv",
                    i));
        PUT(KERNEL, FIRST_KERNEL + i, 0, FIRST_KERNEL + i, 64, 0, 32, 64, 0);
    }
}

/* A marker, and in it a call of MPI and the launch of a kernel. */
static void play_step(struct rank *r, int64_t time)
{
    uint64_t step = r->launches++, ticks = ticks_on(r->node, time);
    PUT(PUSH, FIRST_MARKER + step % MARKERS, time, 0);
    PUT(ENTER, FIRST_MPI + step % MPI_SITES, time, 0);
    PUT(LEAVE, FIRST_MPI + step % MPI_SITES, time + CALL_NS, 0);
    PUT(ENTER, FIRST_HIP + step % HIP_SITES, time + CALL_NS, 0);
    PUT(CORRELATION, 0, time + CALL_NS, step + 1);
    PUT(LEAVE, FIRST_HIP + step % HIP_SITES, time + 2 * CALL_NS, 0);
    PUT(POP, GW_API_ROCTX, time + 2 * CALL_NS, 0);
    PUT(GPU, 0, time + STEP_NS, .start = ticks + STEP_NS / 2, .end = ticks + STEP_NS,
        .launch = ticks + CALL_NS, .correlation = step + 1, .dispatch = step + 1,
        .thread = 1000 + r->rank, .device = DEVICE, .stream = 1 + step % STREAMS,
        .queue = step % STREAMS, .kernel = FIRST_KERNEL + step % KERNELS, .grid = {1 << 20, 1, 1},
        .workgroup = {256, 1, 1}, .flags = GW_GPU_KERNEL);
}

static void begin(struct rank *r)
{
    static const char *const names[] = {"", "MPI_Irecv", "MPI_Isend", "MPI_Waitall",
                                        "MPI_Allreduce"};
    static const enum gw_class classes[] = {0, GW_CLASS_MPI_RECEIVE, GW_CLASS_MPI_SEND,
                                            GW_CLASS_MPI_CALL, GW_CLASS_MPI_ALL2ALL};
    note_moment(r, 0);
    BLOCK(INTERVALS, 0, gw_intervals, GW_NS_PER_S / 10, 0);
    BLOCK(PROCESS, PROCESS, gw_process_start, ticks_on(r->node, 0), 1000 + r->rank, -1);
    static const char command[] = "\0\0\0\0./ring";
    gw_blocks_add(&r->journal, GW_BLOCK_ARGUMENTS, PROCESS, command, sizeof command);
    BLOCK(RING, DEFINITIONS, gw_ring_start, PROCESS, GW_RING_DEFINITIONS);
    BLOCK(RING, THREAD, gw_ring_start, PROCESS, GW_RING_MAIN_THREAD);
    if (with_gpu)
        define_gpu_job(r);
    for (enum site site = IRECV; site < SITES; site++)
        define_site(r, site, names[site], GW_API_MPI, classes[site]);
    put_blob(r, MEMBERS, &(struct gw_rank_run){0, r->size, 1}, sizeof(struct gw_rank_run));
    PUT(WORLD, 0, 0, .key = 1, .rank = r->rank, .size = r->size);
    PUT(COMM, WORLD, 0, .key = 1, .kind = GW_COMM_INTRA, .members = MEMBERS);
    flush(r, DEFINITIONS);
    r->epoch = 0;
}

static int64_t end_of_work(int32_t rank, int32_t size, int64_t round)
{
    return round * ROUND_NS + WORK_NS + (rank == size / 3 ? EXTRA_NS : 0) +
           gw_hash_word(rank, round) % JITTER_NS;
}

static void play_round(struct rank *r, int64_t round)
{
    uint32_t peers[] = {(r->rank + r->size - 1) % r->size, (r->rank + 1) % r->size};
    int64_t time = end_of_work(r->rank, r->size, round);
    uint64_t request = r->requests;
    for (int64_t step = 0; with_gpu && step < (round ? 1 : KERNELS); step++)
        play_step(r, round * ROUND_NS + step * STEP_NS);
    for (int i = 0; i < 4; i++, time += CALL_NS) {
        PUT(ENTER, i < 2 ? IRECV : ISEND, time, 0);
        if (i < 2)
            PUT(IRECV_REQUEST, WORLD, time, ++r->requests);
        else
            PUT(ISEND, WORLD, time, peers[i % 2], i % 2, HALO_BYTES, ++r->requests);
        PUT(LEAVE, i < 2 ? IRECV : ISEND, time + CALL_NS / 2, 0);
    }
    PUT(ENTER, WAITALL, time, 0);
    for (int i = 0; i < 2; i++)
        time = GW_MAX(time, end_of_work(peers[i], r->size, round) + 4 * CALL_NS);
    time += LATENCY_NS;
    for (int i = 0; i < 2; i++) {
        PUT(IRECV, WORLD, time, peers[i], !i, HALO_BYTES, request + 1 + i);
        PUT(ISEND_COMPLETE, WORLD, time, request + 3 + i);
    }
    PUT(LEAVE, WAITALL, time, 0);
    PUT(ENTER, ALLREDUCE, time + CALL_NS, 0);
    PUT(COLLECTIVE_BEGIN, WORLD, time + CALL_NS, 0);
    time = (round + 1) * ROUND_NS;
    PUT(COLLECTIVE_END, WORLD, time, GW_COLL_ALLREDUCE, GW_ROOT_NONE, 8 * r->size, 8 * r->size);
    PUT(LEAVE, ALLREDUCE, time, 0);
}

static void compare_clocks(struct rank *r, int64_t time)
{
    int32_t parent = (r->node - 1) / BRANCHES;
    BLOCK(EXCHANGE, 0, gw_exchange, ticks_on(r->node, time),
          ticks_on(parent, time) + (r->node % 3 ? 0 : BIAS_NS), 1 + parent, BIAS_NS);
}

static void write_journal(struct rank *r, int64_t rounds, bool leads_node)
{
    begin(r);
    for (int64_t round = 0; round < rounds; round++) {
        int64_t end = (round + 1) * ROUND_NS;
        play_round(r, round);
        if (leads_node && r->node && (round % ROUNDS_PER_EXCHANGE == 0 || round == rounds - 1))
            compare_clocks(r, round ? end : 0);
        if ((round + 1) % ROUNDS_PER_FLUSH && round + 1 < rounds)
            continue;
        flush(r, THREAD);
        BLOCK(SAMPLE, PROCESS, gw_sample, ticks_on(r->node, end), .scope = GW_SCOPE_RANK,
              .values = {1, 0, 1 << 30});
        note_moment(r, end);
    }
    BLOCK(PROCESS_END, PROCESS, gw_process_end, ticks_on(r->node, rounds * ROUND_NS), 0, 0);
    gw_blocks_add(&r->journal, GW_BLOCK_END, 0, "", 0);
}

int main(int argc, char **argv)
{
    with_gpu = argc > 1 && !strcmp(argv[1], "--gpu");
    argc -= with_gpu;
    argv += with_gpu;
    if (argc < 4)
        gw_usage_error("usage: make-journals [--gpu] DIR RANKS ROUNDS [RANKS_PER_NODE [RECORDED]]");
    int32_t size = strtol(argv[2], NULL, 10), per_node = argc > 4 ? strtol(argv[4], NULL, 10) : 8;
    int32_t recorded = argc > 5 ? strtol(argv[5], NULL, 10) : size;
    for (int32_t rank = 0; rank < recorded; rank++) {
        struct rank r = {rank, size, .node = rank / per_node};
        struct gw_identity identity = {.launch_key = 1,
                                       1 + r.node,
                                       rank,
                                       size,
                                       size,
                                       GW_CLOCK_RAW,
                                       .launcher = "none",
                                       "generated",
                                       .name = "trace"};
        snprintf(identity.host, sizeof identity.host, "node%05d", r.node);
        if (gw_folder_register(argv[1], &identity, GW_TRACE_MODE, &r.journal) != GW_CLAIM_WON)
            gw_die("can't make a journal in %s", argv[1]);
        gw_blocks_add(&r.journal, GW_BLOCK_IDENTITY, 0, &identity, sizeof identity);
        write_journal(&r, strtol(argv[3], NULL, 10), rank % per_node == 0);
        if (!gw_blocks_close(&r.journal))
            gw_die("can't write a journal in %s: %m", argv[1]);
        gw_folder_leave(argv[1], rank);
        free(r.words.at);
    }
    return 0;
}
