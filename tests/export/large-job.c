/* large-job.c - writes the archive of a job too large to run here
 *
 *     large-job DIR RANKS EVENTS SLOW_RANK
 *
 * Each step launches two kernels, copies a halo, exchanges it twice and ends in MPI_Allreduce. All
 * lengths have noise, so that nothing compresses unfairly well. One rank's GPU is slow. */
#include <stdio.h>

#include "archive/otf2.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/map.h"

enum { STEP_NS = 10000000, EVENTS_PER_STEP = 31, HALO_BYTES = 65536 };
enum { LAUNCH, COPY, SYNC, SENDRECV, ALLREDUCE, FLUX, UPDATE, REGIONS };
enum { WORLD, FIRST_GPU_COMM, CORRELATION = 0, CALLSITE = 0, CLOCK = 0 };

static uint32_t ranks, steps, slow_rank;

static uint64_t noisy(uint64_t ns, uint32_t rank, uint32_t step)
{
    return ns + gw_hash_word(gw_hash_word(ns, rank), step) % (ns / 4);
}

/* One rank's times in one step, up to its first message. */
struct step {
    uint64_t begin, launched[2], kernels[3], copied, ready;
};

static struct step step_of(uint32_t rank, uint32_t step)
{
    struct step s = {.begin = (uint64_t)step * STEP_NS + noisy(40000, rank, step)};
    s.launched[0] = s.begin + noisy(9000, rank, step);
    s.launched[1] = s.launched[0] + noisy(8000, rank, step);
    s.kernels[0] = s.begin + noisy(30000, rank, step);
    s.kernels[1] = s.kernels[0] + noisy(rank == slow_rank ? 5600000 : 3000000, rank, step);
    s.kernels[2] = s.kernels[1] + noisy(1200000, rank, step);
    s.copied = s.kernels[2] + noisy(200000, rank, step);
    s.ready = s.copied + noisy(20000, rank, step);
    return s;
}

static uint32_t distance(int exchange)
{
    return exchange ? ranks / 8 + 1 : 1;
}

/* When a rank has done so many exchanges. */
static uint64_t exchanged(uint32_t rank, uint32_t step, int count)
{
    if (!count)
        return step_of(rank, step).ready;
    uint64_t own = exchanged(rank, step, count - 1);
    uint64_t other = exchanged((rank + ranks - distance(count - 1)) % ranks, step, count - 1);
    return GW_MAX(own, other) + noisy(150000 + count, rank, step);
}

#define WRITE(Event, ...) OTF2_EvtWriter_##Event(out, attributes, __VA_ARGS__)

static void enter_linked(OTF2_EvtWriter *out, OTF2_AttributeList *attributes, uint64_t time,
                         uint32_t region, uint32_t rank, uint32_t number)
{
    OTF2_AttributeList_AddUint64(attributes, CORRELATION, gw_pair(rank, number + 1));
    WRITE(Enter, time, region);
    if (region != COPY)
        WRITE(ParameterUnsignedInt, time, CALLSITE, gw_pair(rank, number + 1));
}

static void write_thread(OTF2_EvtWriter *out, OTF2_AttributeList *attributes, uint32_t rank,
                         uint32_t step)
{
    struct step s = step_of(rank, step);
    for (int i = 0; i < 2; i++) {
        enter_linked(out, attributes, i ? s.launched[0] : s.begin, LAUNCH, rank, 3 * step + i);
        WRITE(Leave, s.launched[i], LAUNCH);
    }
    enter_linked(out, attributes, s.launched[1], COPY, rank, 3 * step + 2);
    WRITE(Leave, s.launched[1] + 5000, COPY);
    WRITE(Enter, s.launched[1] + 6000, SYNC);
    WRITE(Leave, s.ready, SYNC);
    uint64_t now = s.ready;
    for (int i = 0; i < 2; i++) {
        WRITE(Enter, now, SENDRECV);
        WRITE(MpiSend, now, (rank + distance(i)) % ranks, WORLD, i, HALO_BYTES << i);
        now = exchanged(rank, step, i + 1);
        WRITE(MpiRecv, now, (rank + ranks - distance(i)) % ranks, WORLD, i, HALO_BYTES << i);
        WRITE(Leave, now, SENDRECV);
    }
    WRITE(Enter, now, ALLREDUCE);
    WRITE(MpiCollectiveBegin, now);
    now = (uint64_t)(step + 1) * STEP_NS;
    WRITE(MpiCollectiveEnd, now, OTF2_COLLECTIVE_OP_ALLREDUCE, WORLD, OTF2_COLLECTIVE_ROOT_NONE,
          8 * ranks, 8 * ranks);
    WRITE(Leave, now, ALLREDUCE);
}

static void write_stream(OTF2_EvtWriter *out, OTF2_AttributeList *attributes, uint32_t rank,
                         uint32_t step)
{
    struct step s = step_of(rank, step);
    for (int i = 0; i < 2; i++) {
        enter_linked(out, attributes, s.kernels[i], FLUX + i, rank, 3 * step + i);
        WRITE(Leave, s.kernels[i + 1], FLUX + i);
    }
    OTF2_AttributeList_AddUint64(attributes, CORRELATION, gw_pair(rank, 3 * step + 3));
    WRITE(RmaPut, s.kernels[2], rank, 0, HALO_BYTES, step);
    WRITE(RmaOpCompleteBlocking, s.copied, rank, step);
    uint64_t hertz = noisy(rank == slow_rank ? 800000000 : 1500000000, rank, step);
    WRITE(Metric, s.copied, CLOCK, 1, &(OTF2_Type){OTF2_TYPE_UINT64},
          &(OTF2_MetricValue){.unsigned_int = hertz});
}

static OTF2_GlobalDefWriter *definitions;
#define DEFINE(Kind, ...) OTF2_GlobalDefWriter_Write##Kind(definitions, __VA_ARGS__)

static OTF2_StringRef text(const char *string)
{
    static struct gw_intern strings;
    size_t known = strings.items.count;
    uint32_t id = gw_intern_text(&strings, string);
    if (id == known)
        DEFINE(String, id, string);
    return id;
}

static void define_regions(void)
{
    static const struct {
        const char *name, *file;
        OTF2_RegionRole role;
    } regions[REGIONS] = {
        {"hipLaunchKernel", "HIP", OTF2_REGION_ROLE_WRAPPER},
        {"hipMemcpyAsync", "HIP", OTF2_REGION_ROLE_DATA_TRANSFER},
        {"hipStreamSynchronize", "HIP", OTF2_REGION_ROLE_WRAPPER},
        {"MPI_Sendrecv", "MPI", OTF2_REGION_ROLE_POINT2POINT},
        {"MPI_Allreduce", "MPI", OTF2_REGION_ROLE_COLL_ALL2ALL},
        {"flux", "HIP_KERNEL", OTF2_REGION_ROLE_FUNCTION},
        {"update", "HIP_KERNEL", OTF2_REGION_ROLE_FUNCTION},
    };
    for (int i = 0; i < REGIONS; i++)
        DEFINE(Region, i, text(regions[i].name), text(regions[i].name), 0, regions[i].role,
               *regions[i].file == 'M' ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_HIP,
               OTF2_REGION_FLAG_NONE, text(regions[i].file), 0, 0);
}

/* A rank's thread is location `rank`, and its stream is location `ranks + rank`. */
static void define_places(const uint64_t *events)
{
    DEFINE(SystemTreeNode, 0, text("cluster"), text("machine"), OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t node = 0; node * 8 < ranks; node++) {
        DEFINE(SystemTreeNode, node + 1, text(GW_PATH("node%04u", node)), text("node"), 0);
        DEFINE(SystemTreeNodeDomain, node + 1, OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
    }
    for (uint32_t rank = 0; rank < ranks; rank++)
        DEFINE(LocationGroup, rank, text(GW_PATH("MPI Rank %u", rank)),
               OTF2_LOCATION_GROUP_TYPE_PROCESS, rank / 8 + 1, OTF2_UNDEFINED_LOCATION_GROUP);
    for (uint32_t rank = 0; rank < ranks; rank++)
        DEFINE(LocationGroup, ranks + rank, text(GW_PATH("HIP Context %u", rank % 8)),
               OTF2_LOCATION_GROUP_TYPE_ACCELERATOR, rank / 8 + 1, rank);
    for (uint32_t i = 0; i < 2 * ranks; i++)
        DEFINE(Location, i,
               text(i < ranks ? "Master thread" : GW_PATH("HIP[%u:0]", (i - ranks) % 8)),
               i < ranks ? OTF2_LOCATION_TYPE_CPU_THREAD : OTF2_LOCATION_TYPE_ACCELERATOR_STREAM,
               events[i], i);
}

static void define_comms(void)
{
    uint64_t *all = gw_zalloc(2 * ranks, sizeof *all);
    for (uint32_t i = 0; i < 2 * ranks; i++)
        all[i] = i;
    DEFINE(Group, 0, 0, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, 0, ranks, all);
    DEFINE(Group, 1, 0, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_HIP, 0, 2 * ranks, all);
    DEFINE(Group, 2, 0, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, ranks, all);
    DEFINE(Comm, WORLD, text("MPI_COMM_WORLD"), 2, OTF2_UNDEFINED_COMM, 0);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        DEFINE(Group, 3 + rank, 0, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_HIP, 0, 2,
               (uint64_t[]){rank, ranks + rank});
        DEFINE(Comm, FIRST_GPU_COMM + rank, 0, 3 + rank, OTF2_UNDEFINED_COMM, 0);
        DEFINE(RmaWin, rank, text("HIP_WINDOW"), FIRST_GPU_COMM + rank, 0);
    }
    free(all);
}

int main(int count, char **arguments)
{
    if (count != 5)
        gw_usage_error("usage: large-job DIR RANKS EVENTS SLOW_RANK");
    ranks = atoi(arguments[2]);
    steps = atoll(arguments[3]) / ranks / EVENTS_PER_STEP + 1;
    slow_rank = atoi(arguments[4]);
    OTF2_Archive *archive = gw_otf2_create(arguments[1], "trace", 32 * (uint64_t)ranks);
    OTF2_AttributeList *attributes = OTF2_AttributeList_New();
    uint64_t *events = gw_zalloc(2 * ranks, sizeof *events);
    OTF2_Archive_OpenDefFiles(archive);
    for (uint32_t i = 0; i < 2 * ranks; i++) {
        OTF2_EvtWriter *out = OTF2_Archive_GetEvtWriter(archive, i);
        for (uint32_t step = 0; step < steps; step++)
            (i < ranks ? write_thread : write_stream)(out, attributes, i % ranks, step);
        OTF2_EvtWriter_GetNumberOfEvents(out, &events[i]);
        OTF2_Archive_CloseEvtWriter(archive, out);
        OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, i));
    }
    definitions = OTF2_Archive_GetGlobalDefWriter(archive);
    DEFINE(ClockProperties, 1000000000, 0, (uint64_t)steps * STEP_NS, OTF2_UNDEFINED_TIMESTAMP);
    text("");
    define_places(events);
    define_regions();
    define_comms();
    DEFINE(MetricMember, 0, text("GPU clock"), 0, OTF2_METRIC_TYPE_OTHER, OTF2_METRIC_ABSOLUTE_NEXT,
           OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0, text("Hz"));
    DEFINE(MetricClass, CLOCK, 1, &(OTF2_MetricMemberRef){0}, OTF2_METRIC_ASYNCHRONOUS,
           OTF2_RECORDER_KIND_GPU);
    DEFINE(Parameter, CALLSITE, text("callsite id"), OTF2_PARAMETER_TYPE_UINT64);
    DEFINE(Attribute, CORRELATION, text("correlation id"), 0, OTF2_TYPE_UINT64);
    free(events);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
