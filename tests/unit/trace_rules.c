/* trace_rules.c - the one profile, the one pairing, and the meanings of regions */
#include "tests/unit/unit.h"

#include "trace/channels.h"
#include <stdio.h>
#include <unistd.h>

#define assert_totals(found, ...)                                                                  \
    assert_memory_equal(((struct gw_totals[]){found}), (&(struct gw_totals){__VA_ARGS__}),         \
                        sizeof(struct gw_totals))
#define PLAIN ((struct gw_folded){0})

TEST(a_visit_counts_its_calls_and_its_own_time)
{
    gw_visits open = {0};
    gw_visit_begin(&open, 1, 0, 0, false);
    gw_visit_begin(&open, 2, 0, 10, true);
    assert_int_equal(gw_visits_ended_by(&open, 2), 1);
    assert_int_equal(gw_visits_ended_by(&open, 1), 2);
    assert_int_equal(gw_visits_ended_by(&open, 3), 0); /* that of the one that was overtaken */
    assert_int_equal(gw_visits_ended_by(&open, 3), 1);
    assert_totals(gw_visit_end(&open, 30, PLAIN, NULL), 0, 20, 20);
    gw_visit_begin(&open, 3, 0, 40, false);
    assert_totals(gw_visit_end(&open, 80, (struct gw_folded){.calls = 8, .inside = 12}, NULL), 8,
                  12, 12);
    assert_totals(gw_visit_end(&open, 100, PLAIN, NULL), 1, 100, 68);

    const struct gw_window window = {70, 90, NULL};
    gw_visit_begin(&open, 1, 0, 0, false);
    gw_visit_begin(&open, 2, 0, 10, false);
    assert_totals(gw_visit_end(&open, 30, PLAIN, &window), 0, 0, 0);
    gw_visit_begin(&open, 3, 0, 40, false);
    assert_totals(gw_visit_end(&open, 80, (struct gw_folded){.calls = 8, .inside = 12}, &window), 2,
                  3, 3);
    assert_totals(gw_visit_end(&open, 100, PLAIN, &window), 1, 20, 17);
    free(open.at);
}

#define TAKE(cls, ...) gw_requests_take(&r, &(struct gw_event){__VA_ARGS__}, 0, 0, GW_CLASS_##cls)

TEST(a_request_keeps_the_place_of_its_posting)
{
    struct gw_requests r = {0};
    TAKE(MPI_RECEIVE, 1, GW_EVENT_IRECV_REQUEST, .id = 5).request->mark = 50;
    TAKE(MPI_SEND, 2, GW_EVENT_ISEND, .id = 6).request->mark = 60;
    assert_int_equal(TAKE(MPI_TEST, 3, GW_EVENT_REQUEST_TEST, .id = 5).steps, 0);
    assert_int_equal(
        gw_requests_take(&r, &(struct gw_event){3, GW_EVENT_ISEND_COMPLETE, .id = 6}, 1, 0, 0)
            .steps,
        0);

    struct gw_request_news news = TAKE(MPI_CALL, 4, GW_EVENT_IRECV, 9, 8, 7, .id = 5);
    assert_true(news.steps == (GW_KNOWN | GW_COMPLETED) && news.request->mark == 50);
    assert_memory_equal(&news.request->end,
                        (&(struct gw_end){1, 4, 0, 0, 9, 8, 7, GW_END_RECEIVE, GW_END_KNOWN, 0,
                                          GW_CLASS_MPI_RECEIVE}),
                        sizeof(struct gw_end));

    news = TAKE(MPI_RECEIVE, 5, GW_EVENT_IRECV_REQUEST, .id = 6);
    assert_true(news.replaced->mark == 60 && news.request->end.order == 2);
    news = TAKE(MPI_CALL, 6, GW_EVENT_REQUEST_CANCELLED, .id = 6);
    assert_true(news.steps == GW_CANCELLED && news.request->end.order == 2);
    assert_int_equal(TAKE(MPI_CALL, 7, GW_EVENT_IRECV, .id = 6).request->end.flags,
                     GW_END_KNOWN | GW_END_UNORDERED);
    TAKE(FUNCTION, 8, GW_EVENT_MEASUREMENT, .operation = OTF2_MEASUREMENT_OFF);
    assert_true(TAKE(MPI_SEND, 9, .kind = GW_EVENT_SEND).request->end.flags & GW_END_AFTER_GAP);
    GW_EACH (request, r.open)
        assert_int_equal(request->end.kind, GW_END_NONE);
    gw_requests_free(&r);
}

TEST(a_collective_says_who_needs_whom)
{
    static const struct {
        enum gw_class cls;
        uint8_t operation, sent, received, flow, flags;
    } cases[] = {
        {GW_CLASS_MPI_BARRIER, OTF2_COLLECTIVE_OP_BARRIER, 0, 0, GW_FLOW_BARRIER,
         GW_END_GIVES | GW_END_TAKES},
        {GW_CLASS_MPI_ONE2ALL, OTF2_COLLECTIVE_OP_BCAST, 0, 8, GW_FLOW_FROM_ROOT, GW_END_TAKES},
        {GW_CLASS_MPI_ALL2ONE, OTF2_COLLECTIVE_OP_GATHER, 8, 0, GW_FLOW_TO_ROOT, GW_END_GIVES},
        {GW_CLASS_MPI_ALL2ALL, OTF2_COLLECTIVE_OP_ALLREDUCE, 0, 0, GW_FLOW_ALL, 0},
        {GW_CLASS_MPI_ALL2ALL, OTF2_COLLECTIVE_OP_ALLTOALLV, 8, 8, GW_FLOW_PARTIAL, 0},
        {GW_CLASS_MPI_NEIGHBOURS, OTF2_COLLECTIVE_OP_ALLTOALL, 8, 8, GW_FLOW_PARTIAL, 0},
        {GW_CLASS_MPI_INIT, OTF2_COLLECTIVE_OP_CREATE_HANDLE, 0, 0, GW_FLOW_ALL, 0},
    };
    struct gw_requests r = {0};
    for (size_t i = 0; i < GW_LENGTH(cases); i++) {
        gw_requests_take(&r, &(struct gw_event){.kind = GW_EVENT_ICOLLECTIVE_REQUEST}, 0, 0,
                         cases[i].cls);
        const struct gw_end *end =
            &TAKE(MPI_CALL, 0, GW_EVENT_ICOLLECTIVE_COMPLETE, .operation = cases[i].operation,
                  cases[i].sent, cases[i].received)
                 .request->end;
        assert_int_equal(end->flow, cases[i].flow);
        assert_int_equal(end->flags, GW_END_KNOWN | cases[i].flags);
    }
    gw_requests_free(&r);
}

enum { PROCESSES = 3, TAGS = 2, MEETINGS = 3000 };

/* Both times of an end are the number of its meeting. */
static void count_meeting(void *self, const struct gw_matched_end *const *ends, size_t count)
{
    bool collective = ends[0]->kind == GW_END_COLLECTIVE;
    assert_int_equal(count, collective ? PROCESSES : 2);
    assert_true(collective || (ends[0]->kind == GW_END_SEND && ends[1]->kind == GW_END_RECEIVE));
    for (size_t i = 1; i < count; i++)
        assert_int_equal(ends[i]->posted, ends[0]->posted);
    ++*(int *)self;
}

TEST(all_three_ways_pair_the_nth_with_the_nth)
{
    GW_VEC(struct gw_end) ends[PROCESSES] = {0};
    int messages = 0;
    for (int i = 0; i < MEETINGS; i++) {
        uint32_t from = random_below(PROCESSES), to = random_below(PROCESSES),
                 tag = random_below(TAGS);
        struct gw_end end = {i, i, i, .comm = random_below(2), to, tag, GW_END_SEND};
        messages += from != to;
        for (uint32_t process = 0; process < PROCESSES; process++) {
            end.kind = from == to        ? GW_END_COLLECTIVE
                       : process == from ? GW_END_SEND
                                         : GW_END_RECEIVE;
            end.peer = process == from ? to : from;
            if (from == to || process == from || process == to)
                GW_PUSH(ends[process], end);
        }
    }
    /* In memory, and in many runs on disk. */
    for (size_t held = 1; held < 100000; held *= 300) {
        struct gw_error error = {0};
        char path[64];
        snprintf(path, sizeof path, "/tmp/gpuwrap-ends-%d", getpid());
        struct gw_matcher *matcher = gw_matcher_create((struct gw_sorter_room){held, path, &error});
        for (uint32_t process = PROCESSES; process--;)
            GW_EACH (end, ends[process])
                gw_matcher_add(matcher, end, process, end->peer, false);
        int met = 0;
        gw_matcher_meet(matcher, count_meeting, &met);
        gw_matcher_meet(matcher, count_meeting, &met);
        gw_matcher_destroy(matcher);
        assert_true(met == 2 * MEETINGS && !gw_failed(&error));
    }

    static uint64_t names[MEETINGS];
    static int64_t waiting[MEETINGS];
    struct gw_map counts[PROCESSES] = {0}, queues = {0}, distinct = {0};
    gw_tickets tickets = {0};
    size_t taken[PROCESSES] = {0};
    while (messages) {
        uint32_t process = random_below(PROCESSES);
        const struct gw_end *end = &ends[process].at[taken[process]];
        if (taken[process] == ends[process].count ||
            (taken[process]++, end->kind == GW_END_COLLECTIVE))
            continue;
        bool sends = end->kind == GW_END_SEND;
        uint64_t channel = gw_channel_of(end, process, end->peer);
        uint64_t name = gw_channel_name_end(&counts[process], channel, sends);
        uint32_t ticket = gw_channel_meet(&tickets, &queues, channel, sends);
        if (ticket == GW_NONE) {
            waiting[gw_channel_wait(&tickets, &queues, channel, sends)] = end->posted;
            names[end->posted] = name;
            assert_int_equal(gw_map_visit(&distinct, name), 0);
        } else {
            assert_true(waiting[ticket] == end->posted && names[end->posted] == name);
            messages--;
        }
    }
    assert_int_equal(queues.count, 0);
    assert_uint_in_range(tickets.count, 1, MEETINGS / 10);
    for (int process = 0; process < PROCESSES; process++) {
        gw_map_free(&counts[process]);
        free(ends[process].at);
    }
    gw_map_free(&queues);
    gw_map_free(&distinct);
    GW_POOL_FREE(tickets);
}

TEST(every_meaning_is_read_as_it_was_stored)
{
    struct gw_meaning read;
    for (enum gw_api api = 0; api < GW_API_COUNT; api++)
        for (enum gw_class cls = 0; cls < GW_CLASS_COUNT; cls++) {
            char *text = gw_meaning_describe((struct gw_meaning){api, cls});
            assert_true(gw_meaning_read(text, &read) && read.api == api && read.cls == cls);
            free(text);
        }
    assert_false(gw_meaning_read("", &read) || gw_meaning_read("api=MPI class=LATER", &read));
}

TEST(other_writers_regions_are_guessed)
{
#define CASE(name, group, paradigm, role, api, cls)                                                \
    {                                                                                              \
        {name, "", "", group, OTF2_PARADIGM_##paradigm, OTF2_REGION_ROLE_##role},                  \
        {                                                                                          \
            GW_API_##api, GW_CLASS_##cls                                                           \
        }                                                                                          \
    }
    static const struct {
        struct gw_region_signs signs;
        struct gw_meaning meaning;
    } cases[] = {
        CASE("MPI_Init_thread", "", MPI, FUNCTION, MPI, MPI_INIT),
        CASE("MPI_Allreduce", "", MPI, COLL_ALL2ALL, MPI, MPI_ALL2ALL),
        CASE("MPI_Ineighbor_alltoall", "", MPI, COLL_ALL2ALL, MPI, MPI_NEIGHBOURS),
        CASE("MPI_Iprobe", "", MPI, POINT2POINT, MPI, MPI_PROBE),
        CASE("MPI_File_write", "", MPI, FILE_IO, MPI, FILE_IO),
        CASE("MPI_Send", "", UNKNOWN, UNKNOWN, MPI, MPI_SEND),
        CASE("mpi_wait_", "", USER, FUNCTION, MPI, MPI_CALL),
        CASE("PARALLEL", "", MPI, ARTIFICIAL, MPI, FUNCTION),
        CASE("MPI_Send", "", SAMPLING, FUNCTION, PROGRAM, FUNCTION),
        CASE("mpi_pack", "Kokkos", KOKKOS, CODE, KOKKOS, PUSH),
        CASE("mpi_pack", "CUDA_KERNEL", CUDA, FUNCTION, CUDA, KERNEL),
        CASE("ncclDevKernel_AllReduce", "CUDA_KERNEL", CUDA, FUNCTION, CUDA, CCL_KERNEL),
        CASE("ncclAllReduce", "", CUDA, COLL_ALL2ALL, NCCL, CCL_ALL2ALL),
        CASE("cudaMemcpy", "", CUDA, WRAPPER, CUDA, GPU_COPY),
        CASE("cuMemFree_v2", "", CUDA, WRAPPER, CUDA, GPU_SYNC_FREE),
        CASE("hipMemcpyAsync", "", HIP, WRAPPER, HIP, GPU_ASYNC_COPY),
        CASE("hipGraphAddMemcpyNode", "", HIP, WRAPPER, HIP, GPU_CALL),
        CASE("hipGraphLaunch", "", HIP, WRAPPER, HIP, GPU_LAUNCH),
        CASE("hipStreamQuery", "", HIP, WRAPPER, HIP, GPU_QUERY),
        CASE("hsa_amd_memory_async_copy", "", HIP, WRAPPER, HSA_AMD, GPU_ASYNC_COPY),
        CASE("read", "", NONE, FILE_IO, PROGRAM, FILE_IO),
        CASE("main", "", COMPILER, FUNCTION, PROGRAM, FUNCTION),
    };
    for (size_t i = 0; i < GW_LENGTH(cases); i++) {
        struct gw_meaning guess = gw_meaning_guess(&cases[i].signs);
        if (guess.api != cases[i].meaning.api || guess.cls != cases[i].meaning.cls)
            fail_msg("%s is taken for %s", cases[i].signs.name, gw_meaning_describe(guess));
    }
}

RUN_TESTS(cmocka_unit_test(a_visit_counts_its_calls_and_its_own_time),
          cmocka_unit_test(a_request_keeps_the_place_of_its_posting),
          cmocka_unit_test(a_collective_says_who_needs_whom),
          cmocka_unit_test(all_three_ways_pair_the_nth_with_the_nth),
          cmocka_unit_test(every_meaning_is_read_as_it_was_stored),
          cmocka_unit_test(other_writers_regions_are_guessed))
