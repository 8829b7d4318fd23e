/* convert_stages.c - each stage of the conversion, on a journal of a few records
 *
 * A tick is a nanosecond on all of a journal's clocks, and it lasts from 0 to END. */
#include <sys/stat.h>
#include <unistd.h>

#include "archive/convert.h"
#include "journal/reader.h"
#include "tests/unit/convert_listing.h"
#include "trace/requests.h"

enum { END = 10000000, WORLD_COMM = 1 };
#define JOURNAL GW_PATH("%s/journals/0.journal", scratch)

static struct gw_block_writer journal;
static uint32_t processes, rings, definitions_ring, last_id;
static struct gw_part part;

#define BLOCK(kind, id, type, ...)                                                                 \
    gw_blocks_add(&journal, GW_BLOCK_##kind, id, &(type){__VA_ARGS__}, sizeof(type))

static void put(uint32_t ring, enum gw_record_type type, uint32_t argument, uint64_t time,
                const void *payload, size_t size)
{
    uint64_t words[64] = {gw_record_head(type, argument, time)};
    memcpy(words + 1, payload, size);
    gw_blocks_add(&journal, GW_BLOCK_RECORDS, ring, words, 8 + (size + 7) / 8 * 8);
}

#define PAYLOAD(type, ...) &(gw_payload_##type){__VA_ARGS__}, GW_SIZE_##type
#define AT(time, type, argument, ...)                                                              \
    put(rings, GW_REC_##type, argument, time, PAYLOAD(type, __VA_ARGS__))
#define DEFINE_AS(id, type, ...)                                                                   \
    put(definitions_ring, GW_REC_##type, id, 0, PAYLOAD(type, __VA_ARGS__))
#define DEFINE(type, ...)                                                                          \
    ({                                                                                             \
        uint32_t id_ = ++last_id;                                                                  \
        DEFINE_AS(id_, type, __VA_ARGS__);                                                         \
        id_;                                                                                       \
    })

static uint32_t text(const char *words)
{
    struct {
        struct gw_rec_blob head;
        char bytes[128];
    } blob = {.head.size = strlen(words)};
    memcpy(blob.bytes, words, blob.head.size);
    put(definitions_ring, GW_REC_BLOB, ++last_id, 0, &blob, sizeof blob.head + blob.head.size);
    return last_id;
}

#define SITE(name, its_api, its_class)                                                             \
    DEFINE(SITE, text(name), .api = GW_API_##its_api, GW_CLASS_##its_class)

static void add_ring(enum gw_ring_use use)
{
    BLOCK(RING, ++rings, struct gw_ring_start, processes, use);
}

/* Records then go to its master thread. */
static void add_process(int32_t rank)
{
    processes++;
    BLOCK(PROCESS, processes, struct gw_process_start, 0, 100 * processes, rank);
    BLOCK(PROCESS_END, processes, struct gw_process_end, .ticks = END);
    gw_blocks_add(&journal, GW_BLOCK_COMMAND, processes, "app", 4);
    add_ring(GW_RING_DEFINITIONS);
    definitions_ring = rings;
    add_ring(GW_RING_MAIN_THREAD);
}

static void add_world(void)
{
    DEFINE_AS(0, WORLD, .size = 2);
    DEFINE_AS(WORLD_COMM, COMM, .kind = GW_COMM_INTRA);
}

static int begin_journal(void **state)
{
    processes = rings = last_id = 0;
    if (make_scratch(state) || mkdir(GW_PATH("%s/journals", scratch), 0777) ||
        !gw_blocks_create(&journal, JOURNAL, GW_JOURNAL_MAGIC, GW_JOURNAL_VERSION))
        return 1;
    BLOCK(IDENTITY, 0, struct gw_identity, .name = "trace");
    BLOCK(MOMENT, 0, struct gw_moment, 0);
    add_process(-1);
    return 0;
}

static int forget_part(void **state)
{
    gw_part_free(&part);
    return remove_scratch(state);
}

static void end_journal(void)
{
    BLOCK(MOMENT, 0, struct gw_moment, END, END, END, END);
    gw_blocks_add(&journal, GW_BLOCK_END, 0, "", 0);
    assert_true(gw_blocks_close(&journal));
}

static void convert(void)
{
    end_journal();
    assert_true(gw_convert(JOURNAL, PART, true, &(struct gw_error){0}));
    assert_true(gw_part_load(&part, PART));
}

#define EXPECT(location, its_name, events)                                                         \
    (assert_string_equal(gw_part_text(&part, part.locations.at[location].name), its_name),         \
     assert_string_equal(events_of(&part, PART, location), events))
#define EXPECT_MASTER(events)                                                                      \
    EXPECT(0, "Master thread",                                                                     \
           "0 PROGRAM_BEGIN app PROCESS_ID=100\n" events "10000000 PROGRAM_END 0\n")

static bool has_string(const char *string)
{
    return gw_intern_find(&part.strings, string, strlen(string)) != GW_NONE;
}

TEST(definitions_enter_the_part_only_when_they_are_used)
{
    uint32_t early = text("defined early");
    SITE("never called", MPI, MPI_CALL);
    DEFINE(KERNEL, .name = text("never run"));
    uint32_t module = DEFINE(MODULE, .path = text("/bin/app"));
    uint32_t call = DEFINE(SITE, early, module, 0x40, GW_API_HIP, GW_CLASS_GPU_CALL);
    DEFINE_AS(0, NOTE, .code = text("POPS_UNMATCHED"), .count = 3);
    AT(1, ENTER, call, 0), AT(2, ENTER, 999, 0), AT(3, LEAVE, 999, 0), AT(4, LEAVE, call, 0);
    convert();
    EXPECT_MASTER("1 ENTER defined early CALL_SITE=0\n2 ENTER (unknown)\n3 LEAVE (unknown)\n4 "
                  "LEAVE defined early\n");
    assert_string_equal(notes_of(&part), "POPS_UNMATCHED=3 REGIONS_UNNAMED=0");
    assert_string_equal(gw_part_text(&part, part.contexts.at->path), "/bin/app");
    assert_int_equal(part.regions.count, 2);
    assert_int_equal(part.kernels.count, 0);
    assert_false(has_string("never called") || has_string("never run"));
}

TEST(calls_and_markers_that_cross_are_made_to_nest)
{
    uint32_t outer = SITE("outer", MPI, MPI_CALL), inner = SITE("inner", HIP, GPU_CALL);
    uint32_t push = SITE("push", ROCTX, PUSH), mark = SITE("mark", ROCTX, MARK);
    AT(10, ENTER, outer, 0), AT(11, PUSH, push, 0), AT(12, ENTER, inner, 0),
        AT(12, CORRELATION, 0, 7);
    AT(20, LEAVE, outer, 0), AT(21, MARK, mark, 5), AT(22, POP, GW_API_NVTX, 0),
        AT(30, POP, GW_API_ROCTX, 0);
    convert();
    EXPECT_MASTER("10 ENTER outer\n"
                  "11 ENTER push MARKER_KIND=push MARKER_ID=0\n"
                  "12 ENTER inner CORRELATION=7\n"
                  "20 LEAVE inner UNFINISHED=1\n20 LEAVE push\n20 LEAVE outer\n"
                  "20 ENTER push CONTINUED=1\n"
                  "21 ENTER mark MARKER_KIND=mark MARKER_ID=5\n21 LEAVE mark\n"
                  "30 LEAVE push\n");
    assert_string_equal(profile_of(&part), "push 1 19 11\nmark 1 0 0\nouter 1 10 1\ninner 1 8 8\n");
    assert_string_equal(notes_of(&part), "POPS_UNMATCHED=1");
}

TEST(calls_fold_polls_and_tell_whom_an_open_one_awaits)
{
    add_world();
    uint32_t test = SITE("test", MPI, MPI_TEST), probe = SITE("probe", MPI, MPI_PROBE);
    AT(100, ENTER, test, 0), AT(110, MISS, test, 0);
    AT(110, FOLD, test, 1, 5, 150), AT(110, FOLD, probe, 4, 10, 190),
        AT(110, FOLD, test, 3, 20, 200);
    AT(300, ENTER, probe, 0), AT(300, AWAIT, WORLD_COMM, 1, 0);
    convert();
    EXPECT_MASTER(
        "100 ENTER test\n175 LEAVE test FOLDED_SITES=2 FOLDED_CALLS=4 FOLDED_TIME=30\n"
        "175 ENTER probe\n200 LEAVE probe FOLDED_SITES=2 FOLDED_CALLS=4 FOLDED_TIME=10\n"
        "300 ENTER probe\n10000000 LEAVE probe UNFINISHED=1 AWAITED_COMM=0 AWAITED_RANK=1\n");
    assert_int_equal(part.open_calls.count, 1);
    assert_int_equal(part.open_calls.at->since, 300);
}

TEST(polls_amid_work_are_only_as_long_as_their_calls_and_are_spread_over_the_run)
{
    add_world();
    uint32_t test = SITE("test", MPI, MPI_TEST);
    AT(100, ENTER, test, 0), AT(110, MISS, test, 0), AT(110, FOLD, test, 2, 21, 4000100);
    convert();
    EXPECT_MASTER(
        "100 ENTER test\n121 LEAVE test FOLDED_SPAN=2000005 FOLDED_CALLS=2 FOLDED_TIME=21\n"
        "2000105 ENTER test\n"
        "2000115 LEAVE test FOLDED_SPAN=1999995 FOLDED_CALLS=1 FOLDED_TIME=10\n");
}

TEST(a_slow_first_poll_stays_whole_where_its_run_is_spread)
{
    add_world();
    uint32_t test = SITE("test", MPI, MPI_TEST);
    AT(100, ENTER, test, 0), AT(7000100, MISS, test, 0), AT(7000100, FOLD, test, 1, 20, 9000100);
    convert();
    EXPECT_MASTER("100 ENTER test\n7000110 LEAVE test FOLDED_SPAN=8000000 FOLDED_CALLS=1 "
                  "FOLDED_TIME=7000010\n"
                  "8000100 ENTER test\n"
                  "8000110 LEAVE test FOLDED_SPAN=1000000 FOLDED_CALLS=1 FOLDED_TIME=10\n");
}

TEST(threads_have_lives_and_gaps)
{
    uint32_t call = SITE("call", MPI, MPI_CALL);
    DEFINE_AS(102, NAME, GW_NAMED_THREAD, text("loader"));
    add_ring(GW_RING_THREAD);
    AT(1, THREAD_BEGIN, 0, 101), AT(2, THREAD_END, 0, 0);
    add_ring(GW_RING_THREAD);
    AT(5, THREAD_BEGIN, 0, 102), AT(6, ENTER, call, 0), AT(7, STALL, 0, 9), AT(20, GAP, 0, 10, 42);
    AT(21, RECORDING, 0, 0), AT(22, WINDOW_CREATE, 9, 0), AT(30, THREAD_END, 0, 0);
    convert();
    assert_int_equal(part.locations.count, 2);
    EXPECT(1, "loader",
           "5 THREAD_BEGIN 0 -1 THREAD_ID=102\n6 ENTER call\n7 BUFFER_FLUSH 9\n"
           "10 LEAVE call UNFINISHED=1\n10 MEASUREMENT 2\n20 MEASUREMENT 1\n21 MEASUREMENT 2\n30 "
           "THREAD_END 0 -1\n");
    assert_string_equal(notes_of(&part), "RECORDS_DROPPED=42 HANDLE_UNKNOWN=1");
    assert_int_equal(part.processes.at->lost_from, 10);
    assert_true(part.head.paused && part.head.stalled_ns == 2);
}

TEST(transfers_are_counted_and_their_ends_listed)
{
    add_world();
    uint32_t file = DEFINE(FILE, .comm = WORLD_COMM), window = DEFINE(WINDOW, .comm = WORLD_COMM);
    uint32_t call = SITE("call", MPI, MPI_CALL);
    AT(1, IRECV_REQUEST, WORLD_COMM, 8), AT(2, ENTER, call, 0), AT(2, SEND, WORLD_COMM, 1, 5, 64);
    AT(3, ISEND, WORLD_COMM, 1, 6, 16, 9), AT(3, LEAVE, call, 0);
    AT(4, IRECV, WORLD_COMM, 1, 7, 32, 8), AT(5, COLLECTIVE_BEGIN, WORLD_COMM, 0);
    AT(6, COLLECTIVE_END, WORLD_COMM, GW_COLL_BCAST, 0, 4, 0),
        AT(7, ICOLLECTIVE_REQUEST, WORLD_COMM, 10);
    AT(8, RMA_COLLECTIVE_END, window, GW_COLL_BARRIER, GW_SYNC_MEMORY);
    AT(9, IO_BEGIN, file, GW_IO_WRITE, 0, 12, 4096, 3), AT(10, IO_DELETE, text("/gone"), 0);
    convert();
    EXPECT_MASTER("1 IRECV_REQUEST 8\n2 ENTER call\n2 SEND 1 0 5 64\n3 ISEND 1 0 6 16 9\n"
                  "3 LEAVE call\n4 IRECV 1 0 7 32 8\n"
                  "5 COLLECTIVE_BEGIN\n6 COLLECTIVE_END 1 0 0 4 0\n7 ICOLLECTIVE_REQUEST 10\n"
                  "8 RMA_COLLECTIVE_BEGIN\n8 RMA_COLLECTIVE_END 0 2 0 -1 0 0\n"
                  "9 IO_BEGIN 0 1 0 12 3 OFFSET=4096\n10 IO_DELETE 0 /gone\n");
    assert_true(part.traffic.count == 1 && part.traffic.at->count == 2 &&
                part.traffic.at->bytes == 80);
    struct gw_end ends[6];
    assert_int_equal(gw_read_file(GW_PATH("%s/" GW_PART_LINKS, PART), ends, sizeof ends),
                     5 * sizeof *ends);
    assert_int_equal(part.head.links, 5);
    assert_true(ends[2].kind == GW_END_RECEIVE && ends[2].posted == 1 && ends[2].done == 4);
    assert_true(ends[3].flags & GW_END_GIVES && ends[3].posted == 5 && ends[3].done == 6);
    assert_true(ends[4].kind == GW_END_COLLECTIVE && ends[4].comm == 0 && ends[4].posted == 7);
}

TEST(ranges_that_cross_get_lanes_whichever_thread_stops_them)
{
    uint32_t a = SITE("a", NVTX, RANGE), b = SITE("b", NVTX, RANGE);
    AT(20, RANGE_START, b, 2), AT(30, RANGE_STOP, 0, 1), AT(31, RANGE_STOP, 0, 77);
    add_ring(GW_RING_THREAD);
    AT(10, RANGE_START, a, 1), AT(12, RANGE_START, b, 3), AT(14, RANGE_STOP, 0, 3);
    convert();
    EXPECT(2, "Ranges 1",
           "10 ENTER a MARKER_KIND=range MARKER_ID=1\n12 ENTER b MARKER_KIND=range MARKER_ID=3\n"
           "14 LEAVE b\n30 LEAVE a\n");
    EXPECT(3, "Ranges 2",
           "20 ENTER b MARKER_KIND=range MARKER_ID=2\n10000000 LEAVE b UNFINISHED=1\n");
    assert_string_equal(notes_of(&part), "RANGES_UNCLOSED=1 STOPS_UNMATCHED=1");
}

TEST(readings_and_memory_get_their_locations)
{
    uint32_t device = DEFINE(DEVICE, .index = 3, .api = GW_API_CUDA),
             call = SITE("alloc", CUDA, GPU_ALLOCATE);
    uint32_t own = DEFINE(COUNTER, text("cycles"), .scope = GW_SCOPE_THREAD);
    uint32_t heat = DEFINE(COUNTER, text("heat"), .scope = GW_SCOPE_DEVICE);
    AT(1, ENTER, call, 0), AT(2, MEMORY, 0, 16, 100, device, 0),
        AT(3, MEMORY, 0, 32, 10, device, 0), AT(4, LEAVE, call, 0);
    AT(5, MEMORY, 0, 48, -500, device, 0), AT(6, READING, own, .value = 2),
        AT(7, READING, heat, .value = 3);
    AT(20, READING, heat, 61, 15, .device = device),
        AT(21, READING, heat, 60, 11, .device = device);
    convert();
    EXPECT_MASTER("1 ENTER alloc\n4 LEAVE alloc ALLOCATION_SIZE=100 DEVICE=3 MEMORY_KIND=device "
                  "ADDRESS=16\n6 METRIC cycles=2\n");
    EXPECT(1, "Device memory",
           "2 METRIC device memory in use=100\n3 METRIC device memory in use=110\n"
           "5 METRIC device memory in use=0\n");
    EXPECT(2, "heat", "11 METRIC heat=60\n15 METRIC heat=61\n");
    assert_true(part.series.count == 2 && part.series.at[0].rows == 2 &&
                part.series.at[1].offset == 4);
}

static struct gw_rec_gpu kernel_on(uint32_t device, uint32_t kernel, uint64_t dispatch,
                                   uint64_t start, uint64_t end)
{
    return (struct gw_rec_gpu){start,
                               end,
                               .correlation = dispatch,
                               .dispatch = dispatch,
                               .device = device,
                               .queue = -1,
                               .kernel = kernel,
                               .grid = {8, 1, 1},
                               .flags = GW_GPU_KERNEL};
}

static void report(uint64_t time, struct gw_rec_gpu gpu)
{
    put(rings, GW_REC_GPU, 0, time, &gpu, sizeof gpu);
}

/* A location's events, without their attributes. */
static const char *outline_of(uint32_t location)
{
    char *to = listing;
    bool skips = false;
    for (const char *at = events_of(&part, PART, location); *at; at++) {
        skips = *at != '\n' && (skips || !strncmp(at, " CORRELATION=", 13));
        if (!skips)
            *to++ = *at;
    }
    *to = 0;
    return listing;
}

TEST(each_device_has_its_own_vendors_streams_kernels_and_window)
{
    const enum gw_api vendors[] = {GW_API_CUDA, GW_API_HIP};
    for (int i = 0; i < 2; i++) {
        uint32_t device = DEFINE(DEVICE, .index = i, .api = vendors[i]);
        report(100, kernel_on(device, DEFINE(KERNEL, .name = text("k")), 1, 10, 20));
        report(100, (struct gw_rec_gpu){30, 40, .correlation = 2, .bytes = 64, .device = device,
                                        .direction = GW_DIRECTION_FILL});
    }
    convert();
    for (int i = 0; i < 2; i++) {
        assert_string_equal(gw_part_text(&part, part.locations.at[1 + i].name),
                            i ? "HIP[1:0]" : "CUDA[0:0]");
        assert_string_equal(gw_part_text(&part, part.windows.at[i].name),
                            i ? "HIP_WINDOW" : "CUDA_WINDOW");
        assert_int_equal(part.locations.at[1 + i].api, vendors[i]);
        assert_int_equal(part.regions.at[part.kernels.at[i].region].api, vendors[i]);
        assert_int_equal(part.comms.at[i].api, vendors[i]);
    }
    assert_string_equal(outline_of(2), "10 ENTER k\n10 PARAMETER_UNSIGNED 0 1\n20 LEAVE k\n30 "
                                       "RMA_GET 1 2 64 1\n40 RMA_COMPLETE 1 1\n");
    assert_int_equal(part.head.copied_bytes, 128);
}

TEST(streams_repair_jitter_and_give_true_overlap_a_lane)
{
    uint32_t device = DEFINE(DEVICE, .api = GW_API_HIP), kernel = DEFINE(KERNEL, .name = text("k"));
    BLOCK(INTERVALS, 0, struct gw_intervals, .counters = END);
    report(END, kernel_on(device, kernel, 3, 2000000, 3000000));
    report(END, kernel_on(device, kernel, 1, 1000, 1000000));
    report(END, kernel_on(device, kernel, 2, 999000, 2501000));
    convert();
    assert_non_null(strstr(outline_of(1), "1000000 LEAVE k\n1000000 ENTER k\n"));
    assert_string_equal(outline_of(2),
                        "2000000 ENTER k\n2000000 PARAMETER_UNSIGNED 0 3\n3000000 LEAVE k\n");
    assert_string_equal(notes_of(&part), "OPERATIONS_REPAIRED=1");
    EXPECT(3, "Rank counters", "10000000 METRIC kernel_share=0.2999\n");
}

TEST(operations_are_kept_between_launch_and_report_or_listed_as_unfinished)
{
    uint32_t device = DEFINE(DEVICE, .api = GW_API_HIP), kernel = DEFINE(KERNEL, .name = text("k"));
    struct gw_rec_gpu board[] = {kernel_on(device, kernel, 1, 0, 0),
                                 kernel_on(device, kernel, 2, 0, 0)};
    struct gw_rec_gpu ended = kernel_on(device, kernel, 1, 500, 530);
    ended.ticket = board[0].ticket = 1;
    board[0].flags = board[1].flags |= GW_GPU_UNFINISHED;
    gw_blocks_add(&journal, GW_BLOCK_IN_FLIGHT, 1, board, sizeof board);
    report(100, ended);
    convert();
    assert_string_equal(outline_of(1), "70 ENTER k\n70 PARAMETER_UNSIGNED 0 1\n100 LEAVE k\n");
    assert_string_equal(notes_of(&part),
                        "OPERATIONS_UNFINISHED=1 KERNEL_FIRST_IN_QUEUE=0 OPERATIONS_REPAIRED=1");
}

TEST(values_join_their_kernel_in_any_order)
{
    uint32_t device = DEFINE(DEVICE, .api = GW_API_CUDA),
             kernel = DEFINE(KERNEL, .name = text("k"));
    uint32_t waves = DEFINE(COUNTER, text("waves"), .scope = GW_SCOPE_KERNEL);
    AT(90, KERNEL_VALUE, waves, 4, 2), AT(91, KERNEL_VALUE, waves, 50, 1);
    report(100, kernel_on(device, kernel, 2, 10, 20));
    AT(110, KERNEL_VALUE, waves, 3, 2), AT(111, KERNEL_VALUE, waves, 50, 3);
    convert();
    assert_string_equal(outline_of(1),
                        "10 ENTER k\n10 PARAMETER_UNSIGNED 0 2\n20 METRIC waves=7\n20 LEAVE k\n");
}

TEST(rocprofv3s_rows_count_only_for_the_kernel_that_they_describe)
{
    static const char times[] = "Kernel_Name,Dispatch_Id,Start_Timestamp,End_Timestamp,Grid_Size_X,"
                                "Grid_Size_Y,Grid_Size_Z\n"
                                "k(int),1,200,300,8,1,1\nother,2,400,500,8,1,1\nk,x,1,2,8,1,1\n";
    static const char samples[] = "Dispatch_Id,Instruction\n1,add\n1,add\n";
    uint32_t device = DEFINE(DEVICE, .api = GW_API_HIP),
             kernel = DEFINE(KERNEL, .name = text("_Z1ki"));
    for (int dispatch = 1; dispatch <= 2; dispatch++) {
        struct gw_rec_gpu gpu = kernel_on(device, kernel, dispatch, 0, 0);
        gpu.flags |= GW_GPU_UNTIMED;
        report(100, gpu);
    }
    const char *folder = GW_PATH("%s/rocprofv3/rank-0", scratch);
    assert_true(gw_make_folders(folder));
    assert_true(gw_write_file(GW_PATH("%s/100_kernel_trace.csv", folder), times, strlen(times)));
    assert_true(gw_write_file(GW_PATH("%s/100_pc_sampling_host_trap.csv", folder), samples,
                              strlen(samples)));
    convert();
    assert_string_equal(outline_of(1),
                        "200 ENTER _Z1ki\n200 PARAMETER_UNSIGNED 0 1\n300 LEAVE _Z1ki\n");
    assert_string_equal(notes_of(&part),
                        "ROCPROFV3_BAD_ROWS=1 KERNELS_NUMBERED_APART=1 KERNELS_UNTIMED=1");
    assert_true(part.pc_samples.count == 1 && part.pc_samples.at->is.count == 2 &&
                part.kernels.count == 1);
}

static void sample_memory(uint32_t process, uint64_t time, double bytes)
{
    struct gw_sample sample = gw_sample_empty(GW_SCOPE_RANK, time);
    sample.values[GW_COUNTER_MEMORY - GW_COUNTER_CPU_USE] = bytes;
    gw_blocks_add(&journal, GW_BLOCK_SAMPLE, process, &sample, sizeof sample);
}

TEST(samples_of_the_processes_of_one_rank_add_up)
{
    BLOCK(INTERVALS, 0, struct gw_intervals, .counters = END / 2);
    add_process(-1);
    add_world();
    add_process(4);
    BLOCK(PROCESS, ++processes, struct gw_process_start, 0, 999, -1); /* it records nothing */
    for (uint32_t process = 1; process <= 4; process++)
        sample_memory(process, END / 2 + 9, 1 << process);
    sample_memory(2, END, 1);
    convert();
    assert_int_equal(part.processes.count, 3);
    EXPECT(3, "Rank counters", "5000000 METRIC memory=22\n10000000 METRIC memory=1\n");
    EXPECT(4, "Rank counters", "5000000 METRIC memory=8\n");
    assert_true(part.locations.at[3].process == 1 && part.locations.at[4].process == 2);
}

TEST(stacks_become_samples_with_their_unwind_distance)
{
    const struct gw_stack_frame frames[] = {
        {.caller = 0}, {.caller = 1}, {.caller = 2}, {.caller = 1}};
    const struct gw_stack_sample samples[] = {
        {1, .frame = 3}, {2, .frame = 3}, {3, .frame = 9}, {4, .frame = 4}};
    gw_blocks_add(&journal, GW_BLOCK_STACK_FRAMES, 1, frames, sizeof frames);
    BLOCK(STACK_THREAD, 1, struct gw_stack_thread, 100, 101);
    gw_blocks_add(&journal, GW_BLOCK_STACKS, 1, samples, sizeof samples);
    convert();
    EXPECT(1, "Samples",
           "1 SAMPLE 2 4 0 PROCESS_ID=100 THREAD_ID=101 DURATION=1\n"
           "2 SAMPLE 2 1 0 PROCESS_ID=100 THREAD_ID=101 DURATION=1\n"
           "4 SAMPLE 3 2 0 PROCESS_ID=100 THREAD_ID=101 DURATION=1\n");
    assert_true(part.stacks.count == 2 && part.stacks.at->samples == 2 && !part.threads.count);
}

TEST(stretches_of_all_threads_come_in_order_on_one_location)
{
    const struct gw_stack_frame frame = {0};
    const struct gw_stretch stretches[] = {{0, 9, 1, {1, 2, 1, GW_THREAD_FILE, true}},
                                           {0, 4, 2, {1, .is_seen = true}},
                                           {4, 5, 2, {.state = GW_THREAD_READY}},
                                           {0, 7, 3, {1, .is_seen = true}},
                                           {0, 7, 4, {1, .is_seen = true}},
                                           {5, 6, 2, {1, .state = UINT8_MAX}}};
    gw_blocks_add(&journal, GW_BLOCK_STACK_FRAMES, 1, &frame, sizeof frame);
    gw_blocks_add(&journal, GW_BLOCK_TEXT, 1, "read", 4);
    gw_blocks_add(&journal, GW_BLOCK_TEXT, 2, "/f", 2);
    BLOCK(THREAD, 1, struct gw_thread_totals, .tid = 100, .pid = 100);
    BLOCK(THREAD, 2, struct gw_thread_totals, .tid = 200, .pid = 200, .parent = 100);
    BLOCK(THREAD, 3, struct gw_thread_totals, .tid = 101, .pid = 100, .is_ours = true);
    gw_blocks_add(&journal, GW_BLOCK_STRETCHES, 0, stretches, sizeof stretches);
    BLOCK(THREAD, 1, struct gw_thread_totals, .tid = 100, .pid = 100, .user_ns = 3);
    convert();
    EXPECT(1, "Samples",
           "4 SAMPLE 0 2 0 PROCESS_ID=200 THREAD_ID=200 DURATION=4\n"
           "5 SAMPLE 1 2 0 PROCESS_ID=200 THREAD_ID=200 DURATION=1 STATE=waiting for a core "
           "PRESUMED=1\n"
           "9 SAMPLE 0 2 0 PROCESS_ID=100 THREAD_ID=100 DURATION=9 STATE=waiting for a file "
           "SYSTEM_CALL=read OBJECT=/f\n");
    assert_true(part.threads.count == 3 && part.threads.at->is.user_ns == 3);
    assert_true(part.threads.at[0].location == 0 && part.threads.at[1].location == GW_NONE);
    assert_true(part.states.count == 3 && part.stacks.at->wall_ns == 13 &&
                part.stacks.at->cpu_ns == 4);
}

TEST(failures_are_returned_and_leave_nothing)
{
    struct gw_error error = {0};
    struct gw_journal read;
    end_journal();
    assert_false(gw_convert(JOURNAL, GW_PATH("%s/absent/0.part", scratch), false, &error));
    assert_non_null(strstr(error.text, "can't create"));

    assert_int_equal(mkdir(PART, 0777), 0); /* a user's own folder */
    assert_true(gw_convert(JOURNAL, PART, false, &(struct gw_error){0}));
    assert_int_equal(rmdir(PART), 0);

    assert_int_equal(truncate(JOURNAL, 100), 0);
    assert_true(gw_convert(JOURNAL, PART, false, &(struct gw_error){0}));
    assert_false(gw_exists(PART));
    error = (struct gw_error){0};
    assert_false(gw_journal_open(&read, JOURNAL, &error));
    assert_string_equal(error.text, "it is cut off or damaged at its very start");
    gw_journal_close(&read);
}

#define STAGE(test) cmocka_unit_test_setup_teardown(test, begin_journal, forget_part)
RUN_TESTS(STAGE(definitions_enter_the_part_only_when_they_are_used),
          STAGE(calls_and_markers_that_cross_are_made_to_nest),
          STAGE(calls_fold_polls_and_tell_whom_an_open_one_awaits),
          STAGE(polls_amid_work_are_only_as_long_as_their_calls_and_are_spread_over_the_run),
          STAGE(a_slow_first_poll_stays_whole_where_its_run_is_spread),
          STAGE(threads_have_lives_and_gaps), STAGE(transfers_are_counted_and_their_ends_listed),
          STAGE(ranges_that_cross_get_lanes_whichever_thread_stops_them),
          STAGE(readings_and_memory_get_their_locations),
          STAGE(each_device_has_its_own_vendors_streams_kernels_and_window),
          STAGE(streams_repair_jitter_and_give_true_overlap_a_lane),
          STAGE(operations_are_kept_between_launch_and_report_or_listed_as_unfinished),
          STAGE(values_join_their_kernel_in_any_order),
          STAGE(rocprofv3s_rows_count_only_for_the_kernel_that_they_describe),
          STAGE(samples_of_the_processes_of_one_rank_add_up),
          STAGE(stacks_become_samples_with_their_unwind_distance),
          STAGE(stretches_of_all_threads_come_in_order_on_one_location),
          STAGE(failures_are_returned_and_leave_nothing))
