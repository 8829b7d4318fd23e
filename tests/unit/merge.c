/* merge.c - the stages of the merge, on parts that are made up here */
#include "tests/unit/unit.h"

#include <hdf5_hl.h>
#include <link.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "archive/merge/causality.h"
#include "archive/merge/hdf5_file.h"
#include "archive/merge/names.h"
#include "archive/merge/publish.h"
#include "archive/merge/sources.h"
#include "archive/merge/totals.h"
#include "archive/merge/writers.h"
#include "archive/otf2.h"
#include "journal/folder.h"
#include "trace/requests.h"

#define SECOND GW_NS_PER_S
#define HELD_ENDS 1000
#define IN_FOLDER(...) GW_PATH("%s/%s", folder, GW_PATH(__VA_ARGS__))
#define assert_name(name, text) assert_string_equal(gw_job_text(job, name), text)

static char folder[64];
static struct gw_error error;
static struct gw_job *job;

static int set_up(void **state)
{
    (void)state;
    error = (struct gw_error){0};
    job = gw_job_create(folder, &error);
    return !mkdtemp(strcpy(folder, "/tmp/gpuwrap-merge-XXXXXX"));
}

static int tear_down(void **state)
{
    (void)state;
    gw_job_destroy(job);
    gw_remove_tree(folder);
    return 0;
}

/* ---- Making parts ---- */

static uint32_t text(struct gw_part *part, const char *string)
{
    return gw_intern_text(&part->strings, string);
}

static uint32_t runs(struct gw_part *part, int32_t first, int32_t count, int32_t stride)
{
    return GW_INTERN(&part->strings, struct gw_rank_run, first, count, stride);
}

/* It is in MPI unless `size` is 0. */
static struct gw_part_process *add_process(struct gw_part *part, uint32_t rank, uint32_t size)
{
    uint32_t index = part->processes.count;
    GW_PUSH(part->processes, {0,
                              SECOND,
                              100 + index,
                              .has_world = size > 0,
                              {1, rank, size, 0, 0},
                              .lost_from = GW_NO_TIME,
                              INT64_MAX,
                              .own_rank = -1});
    GW_PUSH(part->locations, {index, GW_LOCATION_THREAD, .name = text(part, "Master thread")});
    return &GW_LAST(part->processes);
}

static struct gw_part part_of(int32_t rank, int32_t size, bool in_mpi)
{
    struct gw_part part = {
        .head = {{1, 1, rank, size, size, .host = "node"}, {0, 0, 1}, 0, .end = SECOND}};
    text(&part, "");
    gw_fit_add(&part.real, 0, 0);
    gw_fit_add(&part.real, SECOND, SECOND);
    add_process(&part, rank, in_mpi ? size : 0);
    return part;
}

static uint32_t add_calls(struct gw_part *part, uint32_t process, const char *name, uint64_t calls)
{
    uint32_t region = GW_PUSH(part->regions, {text(part, name), GW_API_MPI, GW_CLASS_MPI_CALL});
    GW_PUSH(part->profile, {process, region, calls, 10 * calls, 5 * calls});
    return region;
}

static uint32_t add_comm(struct gw_part *part, uint64_t key, uint32_t kind, uint32_t members)
{
    return GW_PUSH(part->comms, {key, 0, kind, .parent = GW_NONE, .members = members});
}

static void add_gpu(struct gw_part *part, enum gw_api api, uint32_t index, uint32_t bus)
{
    uint32_t device = GW_PUSH(part->devices, {.is = {index, .pci_bdf = bus << 8, .api = api}});
    GW_PUSH(part->locations, {0, GW_LOCATION_STREAM, .device = device, .api = api});
}

static const char *folder_of(const struct gw_part *part)
{
    static struct gw_path path;
    assert_true(gw_make_folders(IN_FOLDER("%d/" GW_PART_EVENTS, part->head.identity.rank)));
    return gw_path_format(&path, "%s/%d", folder, part->head.identity.rank);
}

static void add(struct gw_part *part)
{
    gw_job_add(job, part, folder_of(part));
}

static void build(void)
{
    assert_true(gw_job_build(job, HELD_ENDS, &error));
}

static bool has_note(enum gw_note_code code)
{
    GW_EACH (note, job->notes.all)
        if (note->is.code == code)
            return true;
    return false;
}

/* ---- Names, the shelf and notes ---- */

TEST(names_are_valid_and_keep_different_texts_apart)
{
    uint32_t bad = gw_name(job->names, "a\xff");
    assert_name(bad, "a\\xff");
    assert_int_equal(gw_name(job->names, "a\xff"), bad);
    assert_int_not_equal(gw_name(job->names, "a\\xff"), bad);
    assert_int_equal(gw_name(job->names, ""), 0);
}

TEST(the_shelf_gives_back_what_it_got_and_leaves_no_file)
{
    enum { ARRAYS = 300, LONGEST = 8000 };
    static uint32_t numbers[ARRAYS + LONGEST];
    for (size_t i = 0; i < GW_LENGTH(numbers); i++)
        numbers[i] = random_below(UINT32_MAX);
    struct gw_shelved arrays[ARRAYS];
    for (int i = 0; i < ARRAYS; i++)
        arrays[i] = gw_shelf_put(job->inputs.shelf, numbers + i, i ? random_below(LONGEST) : 0, 4);
    for (int i = 0; i < ARRAYS; i++) {
        void *copy = gw_shelf_get(job->inputs.shelf, arrays[i], &error);
        assert_memory_equal(copy, numbers + i, arrays[i].count * sizeof *numbers);
        free(copy);
    }
    assert_false(gw_failed(&error) || gw_exists(IN_FOLDER(GW_SHELF_FILE)));

    struct gw_shelf *nowhere = gw_shelf_create("/nonexistent", &error);
    for (int i = 0; i < ARRAYS; i++)
        gw_shelf_put(nowhere, numbers, LONGEST, 4);
    gw_shelf_destroy(nowhere);
    assert_string_equal(error.text, "can't write /nonexistent/shelf: No such file or directory");
}

TEST(equal_notes_add_up)
{
    struct gw_notes *notes = &job->notes;
    GW_NOTES_ADD(notes, -1, MESSAGES_REVERSED, .number = 2);
    GW_NOTES_ADD(notes, -1, MESSAGES_REVERSED, .number = 3);
    gw_notes_add(notes, 4, 70,
                 (struct gw_note){GW_NOTE_JOURNAL_UNREADABLE, .cause = "x", .count = 1});
    gw_notes_add(notes, 9, 50,
                 (struct gw_note){GW_NOTE_JOURNAL_UNREADABLE, .cause = "x", .count = 2});
    const struct gw_job_note *last = &GW_LAST(notes->all);
    assert_true(notes->all.count == 3 && !notes->all.at->ranks.count);
    assert_true(last->is.count == 3 && last->since == 50 && last->ranks.count == 2);
}

/* ---- Regions ---- */

TEST(a_region_is_its_symbol_and_meaning_under_the_name_that_was_asked_for)
{
    static const char *const cases[][2] = {
        [GW_NAMES_WHOLE] = {"_ZN1a1fIiEEvT_", "void a::f<int>(int)"},
        [GW_NAMES_MANGLED] = {"_ZN1a1gIiEEvT_", "_ZN1a1gIiEEvT_"},
        [GW_NAMES_TRUNCATED] = {"_ZN1a1hIiEEvT_", "h"}};
    for (uint32_t style = 0; style < GW_LENGTH(cases); style++)
        for (int again = 0; again < 2; again++) {
            assert_int_equal(
                gw_regions_add(job->regions, cases[style][0], GW_API_HIP, GW_CLASS_KERNEL, style),
                style);
            assert_name(gw_region_at(job->regions, style)->name, cases[style][1]);
        }
    uint32_t marker = gw_regions_add(job->regions, cases[0][0], GW_API_ROCTX, GW_CLASS_PUSH, 0);
    assert_name(gw_region_at(job->regions, marker)->name, cases[0][0]);
    assert_null(gw_region_at(job->regions, marker + 1));
}

TEST(markers_beyond_the_limit_share_a_name_and_calls_keep_theirs)
{
    enum { MOST = 10 };
    struct gw_regions *regions = gw_regions_create(job->names, &job->notes, MOST);
    for (uint32_t i = 0; i < 100; i++) {
        assert_int_equal(gw_regions_add(regions, GW_PATH("%u", i), GW_API_ROCTX, GW_CLASS_PUSH, 0),
                         GW_MIN(i, MOST));
        assert_int_equal(job->notes.all.count > 0, i >= MOST);
    }
    assert_name(gw_region_at(regions, MOST)->name, GW_FURTHER_NAMES);
    assert_int_equal(job->names->items.count, 1 + MOST + 1);
    assert_int_equal(gw_regions_add(regions, "7", GW_API_ROCTX, GW_CLASS_PUSH, 0), 7);
    uint32_t call = gw_regions_add(regions, "MPI_Finalize", GW_API_MPI, GW_CLASS_MPI_FINALIZE, 0);
    assert_name(gw_region_at(regions, call)->name, "MPI_Finalize");
    gw_regions_destroy(regions);
}

TEST(a_site_gets_its_function_only_from_the_file_that_ran)
{
    char path[PATH_MAX];
    struct stat file = {0};
    assert_true(realpath("/proc/self/exe", path) && !stat(path, &file));
    struct gw_part_context site = {0, GW_CALL_SITE, file.st_size, file.st_mtime,
                                   (uintptr_t)set_up - _r_debug.r_map->l_addr + 1};
    uint32_t same = gw_regions_add_site(job->regions, path, site);
    assert_int_equal(gw_regions_add_site(job->regions, path, site), same);
    site.modified++;
    site.address = 0xabc;
    uint32_t changed = gw_regions_add_site(job->regions, path, site);
    gw_regions_resolve(job->regions);
#define FUNCTION_AT(site)                                                                          \
    gw_region_at(job->regions,                                                                     \
                 gw_context_at(job->regions, gw_context_of_site(job->regions, site))->region)      \
        ->name
    assert_name(FUNCTION_AT(same), "set_up");
    assert_name(FUNCTION_AT(changed), GW_PATH("%s+0xabc", basename(path)));
    assert_true(has_note(GW_NOTE_SITES_UNRESOLVED));
}

/* ---- Inputs and totals ---- */

TEST(an_input_keeps_no_name_and_its_ids_become_the_jobs)
{
    enum { NAMES = 500 };
    for (int rank = 0; rank < 2; rank++) {
        struct gw_part part = part_of(rank, 2, true);
        for (int i = 0; i < NAMES; i++)
            GW_PUSH(part.ids, add_calls(&part, 0, GW_PATH("f%d", rank ? NAMES - 1 - i : i), 1));
        part.locations.at->ids[GW_ID_REGION].count = NAMES;
        add(&part);
    }
    const struct gw_part *kept = &job->inputs.all.at[1].part;
    assert_true(kept->strings.items.count == 2 && !kept->regions.at && !kept->profile.at);
    assert_string_equal(gw_part_text(kept, kept->locations.at->name), "Master thread");
    assert_int_equal(job->names->items.count, 1 + NAMES);
    uint32_t *ids = gw_shelf_get(job->inputs.shelf, job->inputs.ids.at[1], &error);
    for (int i = 0; i < NAMES; i++)
        assert_int_equal(ids[i], NAMES - 1 - i);
    free(ids);
}

TEST(totals_add_up_over_a_ranks_processes_and_over_the_job)
{
    for (int rank = 0; rank < 2; rank++) {
        struct gw_part part = part_of(rank, 2, true);
        add_process(&part, 0, 0);
        add_calls(&part, 1, "f", 1 + rank);
        add_calls(&part, 0, "f", 10);
        /* Sampled: "[a]" calls itself, through "[b]". */
        for (uint32_t i = 0; i < 3; i++)
            GW_PUSH(part.contexts,
                    {text(&part, i % 2 ? "[b]" : "[a]"), .caller = i ? i - 1 : GW_OUTERMOST});
        GW_PUSH(part.stacks, {1, 2, 7, 70, 700});
        GW_PUSH(part.stacks, {0, 1, 3, 30, 300});
        /* On a communicator in the other order, and twice. */
        uint32_t comm = add_comm(&part, 1, GW_COMM_INTRA, runs(&part, 1, 2, -1));
        GW_PUSH(part.traffic, {comm, 0, 1, 100});
        GW_PUSH(part.traffic, {comm, 0, 2, 200});
        add(&part);
    }
    build();
    const struct gw_rank *second = &job->ranks.recorded.at[1];
    gw_profile one = gw_total_profile(&job->inputs, &job->ranks, second, &error);
    gw_profile all = gw_total_profile(&job->inputs, &job->ranks, NULL, &error);
    assert_true(one.count == 1 && one.at->is.calls == 12 && one.at->is.self == 60);
    assert_true(all.count == 1 && all.at->is.calls == 23 && all.at->is.total == 230);
    gw_sampled_profile rows =
        gw_total_samples(&job->inputs, &job->ranks, job->regions, second, &error);
    assert_name(gw_region_at(job->regions, rows.at->region)->name, "[a]");
    assert_true(rows.count == 2 && rows.at[0].self.samples == 7 && rows.at[0].total.cpu_ns == 100);
    assert_true(rows.at[1].self.wall_ns == 300 && rows.at[1].total.samples == 10);
    gw_traffic pairs = gw_total_traffic(&job->inputs, &job->ranks, &job->comms);
    assert_int_equal(pairs.count, 2);
    assert_memory_equal(pairs.at, (&(struct gw_pair_traffic){0, 1, 3, 300}), sizeof *pairs.at);
    GW_FREE_ALL(one.at, all.at, rows.at, pairs.at);
}

/* ---- Ranks ---- */

TEST(worlds_are_numbered_through_and_missing_members_get_stand_ins)
{
    struct gw_part part = part_of(1, 2, false); /* a script, which runs two programs in turn */
    add_process(&part, 1, 2);
    add_process(&part, 1, 2);
    add(&part);
    struct gw_ranks r = gw_ranks_place(&job->inputs, job->names, &job->notes);
    static const char *const names[] = {"Rank 1 (pid 100)", "MPI Rank 1",
                                        "MPI Rank 3 (rank 1 of world 2)",
                                        "MPI Rank 0 (not recorded)", "MPI Rank 2 (not recorded)"};
    const uint64_t ids[] = {gw_pair(1, 1), 1, 3, 0, 2};
    assert_int_equal(r.processes.count, GW_LENGTH(names));
    for (size_t i = 0; i < GW_LENGTH(names); i++) {
        assert_name(r.processes.at[i].name, names[i]);
        assert_int_equal(r.locations.at[i].id, ids[i]);
    }
    assert_memory_equal(r.members.at, ((uint32_t[]){3, 1, 4, 2}), 4 * sizeof(uint32_t));
    assert_true(r.missing.count == 2 && r.missing.at[1] == 2 && r.recorded.at->leader == 1);
    gw_ranks_free(&r);
}

TEST(the_last_attempt_leads_a_rank_that_was_restarted)
{
    struct gw_part part = part_of(0, 1, false);
    for (uint32_t attempt = 0; attempt < 2; attempt++) {
        struct gw_part_process *worker = add_process(&part, 0, 0);
        worker->own_rank = 0;
        worker->attempt = attempt;
    }
    add(&part);
    build();
    const struct gw_process *all = job->ranks.processes.at;
    assert_int_equal(job->ranks.recorded.at->leader, 2);
    assert_true(!all[0].replaced && all[1].replaced && !all[2].replaced);
    assert_true(has_note(GW_NOTE_RANK_RESTARTED));
}

/* ---- Communicators ---- */

TEST(a_peer_on_an_intercommunicator_is_in_the_other_group)
{
    for (int rank = 0; rank < 4; rank++) {
        struct gw_part part = part_of(rank, 4, true);
        add_comm(&part, 5, GW_COMM_INTER, runs(&part, rank % 2, 2, 2));
        GW_LAST(part.comms).remote = runs(&part, !(rank % 2), 2, 2);
        GW_PUSH(part.files, {9, add_comm(&part, 6, GW_COMM_SELF, 0), text(&part, "log")});
        add(&part);
    }
    build();
    for (uint32_t rank = 0; rank < 4; rank++) {
        const struct gw_process *process = &job->ranks.processes.at[rank];
        assert_int_equal(gw_comms_peer(&job->comms, process, 0, 1), 2 + !(rank % 2));
        assert_int_equal(gw_comms_peer(&job->comms, process, 0, 2), GW_NONE);
        assert_int_equal(gw_comms_peer(&job->comms, process, 1, 0), rank);
    }
    /* All share MPI_COMM_SELF and the path, but each has opened the file by itself. */
    assert_true(job->comms.all.count == 2 && job->comms.files.all.count == 4);
    assert_int_equal(job->inputs.paths.items.count, 1);
}

TEST(a_communicator_between_gpus_has_those_that_named_it)
{
    for (int rank = 0; rank < 2; rank++) {
        struct gw_part part = part_of(rank, 2, false);
        GW_PUSH(part.regions, {text(&part, "ncclSend"), GW_API_NCCL, GW_CLASS_CCL_SEND});
        GW_PUSH(part.comms, {7, 0, GW_PART_COMM_RCCL, .rank = 2 - 2 * rank, .size = 3});
        add(&part);
    }
    build();
    assert_name(job->comms.all.at->name, "NCCL");
    static const char *const names[] = {"Rank 1", "NCCL rank (not recorded)", "Rank 0"};
    for (uint32_t rank = 0; rank < 3; rank++) {
        uint32_t member = gw_comms_peer(&job->comms, job->ranks.processes.at, 0, rank);
        assert_name(job->ranks.processes.at[job->ranks.members.at[member]].name, names[rank]);
    }
}

/* ---- Clocks ---- */

enum { SENT = 500000000, EARLY = 30000 };

/* Two nodes, whose clocks say that a message came before it was sent. Then they meet in a barrier.
 */
static void add_reversed_message(void)
{
    for (uint32_t rank = 0; rank < 2; rank++) {
        struct gw_part part = part_of(rank, 2, true);
        int64_t time = SENT - rank * EARLY;
        const struct gw_end ends[] = {
            {time, time, .peer = !rank, .kind = rank ? GW_END_RECEIVE : GW_END_SEND},
            {SENT + 1000, SENT + 900000, 1, .kind = GW_END_COLLECTIVE,
             .flags = GW_END_GIVES | GW_END_TAKES}};
        part.head.identity.clock_domain += rank;
        part.head.links = GW_LENGTH(ends);
        add_comm(&part, 1, GW_COMM_INTRA, runs(&part, 0, 2, 1));
        assert_true(
            gw_write_file(GW_PATH("%s/" GW_PART_LINKS, folder_of(&part)), ends, sizeof ends));
        add(&part);
    }
}

static int64_t flight(void)
{
    return gw_clocks_time(&job->clocks, &job->inputs.all.at[1], SENT - EARLY) -
           gw_clocks_time(&job->clocks, &job->inputs.all.at[0], SENT);
}

TEST(messages_and_collectives_become_rules_that_move_the_clocks)
{
    add_reversed_message();
    build();
    assert_uint_in_range(flight(), 0, EARLY);
    assert_string_equal(gw_clocks_method(&job->clocks), "REALTIME and messages");
    for (uint32_t apart = 0; apart < 2; apart++) {
        const uint32_t domains[] = {0, apart};
        struct gw_meetings *meetings =
            gw_meetings_gather(&job->inputs, &job->ranks, &job->comms, job->clocks.logs.at, domains,
                               (struct gw_sorter_room){HELD_ENDS, NULL, &error});
        struct gw_causality found = {0};
        assert_int_equal(gw_meetings_sift(meetings, (gw_fit[2]){0}, &found), 0);
        gw_meetings_destroy(meetings);
        assert_true(found.rules.count == 2 * apart && found.instants.count == 6 * apart);
        GW_FREE_ALL(found.rules.at, found.instants.at);
    }
}

TEST(under_one_in_a_hundred_lost_samples_are_only_mentioned)
{
    struct gw_part part = part_of(0, 1, false);
    GW_PUSH(part.locations, {0, GW_LOCATION_STACKS, .events = 1000});
    add(&part);
    build();
    for (uint64_t lost = 9; lost <= 10; lost++) {
        struct gw_notes notes = {0};
        GW_NOTES_ADD(&notes, 0, SAMPLES_DROPPED, .count = lost);
        assert_int_equal(gw_outcome_judge(&job->inputs, &job->ranks, &notes).complete, lost < 10);
        assert_int_equal(notes.all.at->is.count, lost);
        gw_notes_free(&notes);
    }
}

TEST(a_lost_file_of_ends_is_an_error)
{
    add_reversed_message();
    remove(IN_FOLDER("1/" GW_PART_LINKS));
    assert_false(gw_job_build(job, HELD_ENDS, &error));
    assert_non_null(strstr(error.text, "1/links: No such file"));
}

/* ---- The machine, and the writers ---- */

/* Both ranks use one AMD GPU, under different indices; the second uses an NVIDIA GPU too. */
static void build_job_of_two_vendors(void)
{
    for (int rank = 0; rank < 2; rank++) {
        struct gw_part part = part_of(rank, 2, true);
        add_gpu(&part, GW_API_HIP, 3 * rank, 1);
        if (rank)
            add_gpu(&part, GW_API_CUDA, 0, 2);
        GW_PUSH(part.locations, {0, rank ? GW_LOCATION_LANE : GW_LOCATION_STACKS, .name = 0});
        add_calls(&part, 0, "MPI_Test", 600);
        uint32_t mark = GW_PUSH(part.regions, {text(&part, "here"), GW_API_NVTX, GW_CLASS_MARK});
        GW_PUSH(part.profile, {0, mark, 1, 0, 0});
        part.head.status = rank * SIGKILL;
        assert_true(gw_write_file(GW_PATH("%s/" GW_PART_ROWS, folder_of(&part)), "", 0));
        for (size_t i = 0; i < part.locations.count; i++) {
            const char *events = GW_PATH("%s/events/%zu.evt", folder_of(&part), i);
            assert_true(gw_local_file_write(&(struct gw_local_file){.chunk = OTF2_CHUNK_SIZE_MIN},
                                            events, &error));
            part.locations.at[i].seal.bytes = gw_own_size(events);
        }
        add(&part);
    }
    build();
}

TEST(a_gpu_is_known_by_its_address_and_keeps_its_vendor)
{
    build_job_of_two_vendors();
    const struct gw_machine *m = &job->machine;
    assert_true(m->nodes.count == 1 && m->devices.count == 2 && m->contexts.count == 3);
    assert_true(m->devices.at[0].api == GW_API_HIP && m->devices.at[1].api == GW_API_CUDA);
    assert_name(m->devices.at[1].pci_address, "0000:02:00.0");
    assert_name(m->contexts.at[1].name, "HIP Context 3");
    assert_name(m->contexts.at[2].name, "CUDA Context 0");
    assert_true(m->contexts.at[1].device == 0 && m->contexts.at[2].device == 1);
}

static size_t count_lines(const char *pattern)
{
    char line[32];
    // NOLINTNEXTLINE(cert-env33-c)
    FILE *count =
        popen(GW_PATH("otf2-print -Werror -A %s/t.otf2 | grep -c '%s'", folder, pattern), "r");
    assert_non_null(fgets(line, sizeof line, count));
    pclose(count);
    return strtoul(line, NULL, 10);
}

TEST(the_writers_give_vendors_kinds_and_totals)
{
    build_job_of_two_vendors();
    char *summary = gw_summarise(job, &error);
    assert_non_null(strstr(summary, "2 of 2 ranks on 1 node"));
    assert_non_null(strstr(summary, "1,200 calls, 2 markers\n"));
    assert_non_null(strstr(summary, "rank 1 ended by signal 9"));
    assert_true(gw_write_otf2(job, folder, "t", summary, &error));
    free(summary);
    assert_int_equal(count_lines("^PARADIGM .*ACCELERATOR"), 2);
    assert_int_equal(count_lines("^SYSTEM_TREE_NODE .*ROCm Device"), 1);
    assert_int_equal(count_lines("^SYSTEM_TREE_NODE .*CUDA Device"), 1);
    assert_int_equal(count_lines("^LOCATION_PROPERTY .*\"kind\".*\"ranges\""), 1);
    assert_int_equal(count_lines("^LOCATION_PROPERTY .*\"kind\".*\"samples\""), 1);

    assert_true(gw_write_hdf5(job, IN_FOLDER("t.h5"), &error));
    hid_t file = H5Fopen(IN_FOLDER("t.h5"), H5F_ACC_RDONLY, H5P_DEFAULT);
    int64_t kinds[4];
    assert_true(H5LTread_dataset(file, "profile/kind", H5T_NATIVE_INT64, kinds) >= 0);
    assert_memory_equal(kinds, ((int64_t[]){0, 4, 0, 4}), sizeof kinds);
    H5Fclose(file);
}

TEST(a_table_holds_more_rows_than_its_buffer)
{
    enum { ROWS = 40000 };
    static int64_t values[ROWS];
    hid_t file = gw_h5_create(IN_FOLDER("t.h5"), &error);
    const struct gw_column columns[] = {{"a/b", .units = "id"}, {"a_b", .units = "id"}};
    struct gw_table *table = gw_table_create(file, "t", columns, 2, &error);
    for (int i = 0; i < ROWS; i++)
        GW_TABLE_ADD(table, i, -i);
    gw_table_close(table);
    assert_true(H5LTread_dataset(file, "t/a_b_2", H5T_NATIVE_INT64, values) >= 0);
    for (int i = 0; i < ROWS; i++)
        assert_true(values[i] == -i);
    assert_true(!gw_failed(&error) && H5Fclose(file) >= 0);
}

/* For a process of its own, since the libraries' handles are abandoned. */
static bool writers_fail_at(rlim_t bytes)
{
    struct gw_error otf2 = {0}, hdf5 = {0};
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes});
    return !gw_write_otf2(job, IN_FOLDER("to%zu", (size_t)bytes), "t", "", &otf2) &&
           strstr(otf2.text, "can't write the OTF2 archive: File") &&
           !gw_write_hdf5(job, IN_FOLDER("%zu.h5", (size_t)bytes), &hdf5) &&
           !strcmp(hdf5.text, "can't write the HDF5 file: File too large");
}

TEST(a_writer_that_runs_out_of_room_says_so)
{
    for (int i = 0; i < 120000; i++) /* more than OTF2 buffers */
        gw_name(job->names, GW_PATH("%040d", i));
    build_job_of_two_vendors();
    for (rlim_t bytes = 5; bytes <= 5000000; bytes *= 10) {
        int status = -1;
        pid_t child = fork();
        if (!child)
            _exit(!writers_fail_at(bytes));
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
    }
}

/* ---- A location's definitions ---- */

static void assert_same_bytes(const char *theirs, const char *ours)
{
    static char a[4 * OTF2_CHUNK_SIZE_MIN], b[sizeof a];
    ssize_t size = gw_read_file(theirs, a, sizeof a);
    assert_uint_in_range(size, 1, sizeof a - 1);
    assert_int_equal(gw_read_file(ours, b, sizeof b), size);
    assert_memory_equal(a, b, size);
}

TEST(local_definitions_have_the_bytes_that_the_library_gives_them)
{
    enum { SMALL = 150, LOCATIONS = SMALL + 40 }; /* the others fill more than a chunk */
    static uint32_t ids[20000];
    OTF2_Archive *archive = gw_otf2_create(folder, "a", 0);
    OTF2_Archive_OpenDefFiles(archive);
    struct gw_local_file ours = {.chunk = OTF2_CHUNK_SIZE_MIN};
    for (uint32_t location = 0; location < LOCATIONS; location++) {
        OTF2_DefWriter *theirs = OTF2_Archive_GetDefWriter(archive, location);
        for (OTF2_MappingType type = 0; location && type < 5; type++) {
            size_t count = location < SMALL ? location : 1 + random_below(GW_LENGTH(ids));
            for (size_t i = 0; i < count; i++)
                ids[i] = 1 + random_below(UINT64_C(1) << (1 + random_below(30)));
            OTF2_IdMap *map = OTF2_IdMap_CreateFromUint32Array(count, ids, false);
            OTF2_DefWriter_WriteMappingTable(theirs, type, map);
            OTF2_IdMap_Free(map);
            gw_local_file_map(&ours, type, ids, count);
        }
        for (uint32_t i = 0; i < (location < SMALL ? location % 4 : 10000); i++) {
            int64_t offset = (int64_t)random_below(UINT64_C(1) << random_below(60)) - 2;
            OTF2_DefWriter_WriteClockOffset(theirs, i, offset, i / 3.0);
            gw_local_file_offset(&ours, i, offset, i / 3.0);
        }
        OTF2_Archive_CloseDefWriter(archive, theirs);
        assert_true(gw_local_file_write(&ours, IN_FOLDER("%u", location), &error));
        assert_same_bytes(IN_FOLDER("a/%u.def", location), IN_FOLDER("%u", location));
    }
    OTF2_Archive_CloseEvtWriter(archive, OTF2_Archive_GetEvtWriter(archive, 0));
    OTF2_Archive_Close(archive);
    assert_same_bytes(IN_FOLDER("a/0.evt"), IN_FOLDER("0"));
}

/* ---- Sources, and the place of the results ---- */

static void save_source(const char *directory, int32_t rank, uint64_t launch, size_t grown)
{
    struct gw_part part = part_of(rank, 3, true);
    const char *path = GW_RANK_PATH(directory, rank, GW_PART_SUFFIX);
    part.head.identity.launch_key = launch;
    part.head.identity.clock_domain = rank;
    part.head.journal_bytes = sizeof(struct gw_file_head);
    struct gw_file_head journal[2] = {{GW_JOURNAL_MAGIC, GW_JOURNAL_VERSION, 0}};
    assert_true(gw_make_folders(GW_PATH("%s/" GW_JOURNAL_FOLDER, directory)) &&
                gw_write_file(GW_RANK_PATH(directory, rank, GW_JOURNAL_SUFFIX), journal,
                              sizeof *journal + grown) &&
                gw_part_create(path, &error) && gw_part_save(&part, path, &error));
    assert_true(gw_make_folders(GW_PATH("%s/" GW_PART_EVENTS, path)) &&
                gw_write_file(GW_PATH("%s/" GW_PART_EVENTS "/0.evt", path), "", 0));
    for (size_t i = 0; i < GW_PART_FILES; i++)
        assert_true(gw_write_file(GW_PATH("%s/%s", path, gw_part_file_names[i]), "", 0));
    gw_part_free(&part);
}

TEST(only_current_parts_of_one_launch_are_taken)
{
    gw_sources sources = {0};
    struct gw_identity first;
    bool several_clocks;
    for (int rank = 0; rank < 3; rank++)
        save_source(folder, rank, 1, rank == 1);
    assert_true(gw_sources_list(&sources, (char *[]){folder, NULL}, &error));
    assert_true(gw_sources_survey(&sources, NULL, &first, &several_clocks, &error));
    assert_true(sources.at[0].current && !sources.at[1].current && several_clocks && !first.rank);

    char *other = (char *)IN_FOLDER("other");
    save_source(other, 3, 2, 0);
    assert_true(gw_sources_list(&sources, (char *[]){other, NULL}, &error));
    assert_false(gw_sources_survey(&sources, NULL, &first, &several_clocks, &error));
    assert_non_null(strstr(error.text, "3.journal is of another launch"));
    assert_false(gw_sources_list(&sources, (char *[]){other, NULL}, &error));
    free(sources.at);
}

TEST(results_go_around_the_users_files_and_leave_no_scratch)
{
    build_job_of_two_vendors();
    assert_true(gw_write_file(IN_FOLDER("t.def"), "mine", 4));
    for (int edition = 0; edition < 2; edition++) {
        struct gw_place place;
        struct gw_identity identity = {.name = "t"};
        assert_true(gw_place_open(&place, folder, &identity, &error) &&
                    gw_write_otf2(job, place.fresh.text, "t", "", &error) &&
                    gw_write_hdf5(job, GW_PATH("%s/t.h5", place.fresh.text), &error) &&
                    gw_publish_results(&place, &error) && gw_place_sync(&place, &error));
        gw_place_close(&place);
        assert_true(place.archive == 2 && !gw_exists(place.scratch.text));
    }
    assert_true(gw_exists(IN_FOLDER("t-2.otf2")) && gw_own_size(IN_FOLDER("t.def")) == 4);
}

#define T(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
RUN_TESTS(T(names_are_valid_and_keep_different_texts_apart),
          T(the_shelf_gives_back_what_it_got_and_leaves_no_file), T(equal_notes_add_up),
          T(a_region_is_its_symbol_and_meaning_under_the_name_that_was_asked_for),
          T(markers_beyond_the_limit_share_a_name_and_calls_keep_theirs),
          T(a_site_gets_its_function_only_from_the_file_that_ran),
          T(an_input_keeps_no_name_and_its_ids_become_the_jobs),
          T(totals_add_up_over_a_ranks_processes_and_over_the_job),
          T(worlds_are_numbered_through_and_missing_members_get_stand_ins),
          T(the_last_attempt_leads_a_rank_that_was_restarted),
          T(a_peer_on_an_intercommunicator_is_in_the_other_group),
          T(a_communicator_between_gpus_has_those_that_named_it),
          T(messages_and_collectives_become_rules_that_move_the_clocks),
          T(under_one_in_a_hundred_lost_samples_are_only_mentioned),
          T(a_lost_file_of_ends_is_an_error), T(a_gpu_is_known_by_its_address_and_keeps_its_vendor),
          T(the_writers_give_vendors_kinds_and_totals), T(a_table_holds_more_rows_than_its_buffer),
          T(a_writer_that_runs_out_of_room_says_so),
          T(local_definitions_have_the_bytes_that_the_library_gives_them),
          T(only_current_parts_of_one_launch_are_taken),
          T(results_go_around_the_users_files_and_leave_no_scratch))
