/* otf2_archive.c - the archive's anchor, and each location's two files */
#include <inttypes.h>

#include "archive/merge/job.h"
#include "archive/otf2.h"
#include "config.h"
#include "util/file.h"
#include "util/parallel.h"
#include "util/text.h"

#define FORMAT_VERSION "1"
enum { BYTES_PER_ID = 10, LOCATIONS_PER_WRITER = 128, LOSSES_BYTES = 4096 };

static uint64_t largest_definition(const struct gw_job *job)
{
    size_t ids = GW_MAX(job->locations.count, job->regions.items.count), bytes = 0;
    GW_EACH (input, job->inputs) {
#define X(name) ids = GW_MAX(ids, input->part.name.count);
        GW_MAPPED_TABLES(X)
#undef X
    }
    GW_EACH (name, job->names.items)
        bytes = GW_MAX(bytes, name->size);
    return GW_MAX(bytes, ids * BYTES_PER_ID);
}

static void set_properties(const struct gw_job *job, OTF2_Archive *archive)
{
    bool paused = false;
    GW_EACH (input, job->inputs)
        paused |= input->part.head.paused;
    OTF2_Archive_SetCreator(archive, PACKAGE_STRING);
    OTF2_Archive_SetBoolProperty(archive, "OTF2::MPI_COMMUNICATION_COMPLETE",
                                 gw_job_complete(job) && !paused, false);
    OTF2_Archive_SetBoolProperty(archive, "OTF2::THREAD_CREATE_WAIT_EVENT_COMPLETE", false, false);
    OTF2_Archive_SetBoolProperty(archive, "OTF2::PTHREAD_LOCATION_REUSED", true, false);
    OTF2_Archive_SetProperty(archive, "GPUWRAP::FORMAT_VERSION", FORMAT_VERSION, false);
    OTF2_Archive_SetBoolProperty(archive, "GPUWRAP::COMMANDS_AS_ASKED", true, false);
    OTF2_Archive_SetBoolProperty(archive, "GPUWRAP::COMPLETE", gw_job_complete(job), false);
    OTF2_Archive_SetProperty(archive, "GPUWRAP::CLOCK_METHOD", gw_job_clock_method(job), false);
    OTF2_Archive_SetProperty(archive, "GPUWRAP::CLOCK_ERROR_NS",
                             GW_PATH("%" PRId64, job->clock_error), false);

    char *losses = NULL;
    GW_EACH (process, job->processes)
        if (process->is && process->is->lost_from != GW_NO_TIME &&
            (!losses || strlen(losses) < LOSSES_BYTES))
            gw_text_append(
                &losses, GW_PATH("%srank %d from %" PRId64 " ns", losses ? ", " : "", process->rank,
                                 gw_job_time(job, process->input, process->is->lost_from)));
    if (losses)
        OTF2_Archive_SetProperty(archive, "GPUWRAP::LOSSES", losses, false);
    free(losses);
}

static void write_map(OTF2_DefWriter *writer, OTF2_MappingType type, const uint32_t *ids,
                      size_t count)
{
    /* There is no map for no ids, or for ids that stay as they are. */
    OTF2_IdMap *map = count ? OTF2_IdMap_CreateFromUint32Array(count, ids, true) : NULL;
    if (map)
        OTF2_DefWriter_WriteMappingTable(writer, type, map);
    OTF2_IdMap_Free(map);
}

static void write_local_definitions(OTF2_DefWriter *writer, const struct gw_input *input)
{
#define MAP(TYPE, name)                                                                            \
    write_map(writer, OTF2_MAPPING_##TYPE, input->map.name, input->part.name.count)
    MAP(STRING, words);
    MAP(REGION, regions);
    MAP(GROUP, groups);
    MAP(METRIC, counters);
    MAP(COMM, comms);
    MAP(RMA_WIN, windows);
    MAP(CALLING_CONTEXT, contexts);
    MAP(IO_FILE, paths);
    MAP(IO_HANDLE, files);
#undef MAP
    GW_EACH (knot, input->clock->to_global)
        OTF2_DefWriter_WriteClockOffset(writer, knot->from, knot->to - knot->from,
                                        GW_MAX(input->clock->error_ns, 0));
}

struct output {
    const struct gw_job *job;
    const char *folder, *name;
    uint64_t largest_definition;
};

/* An archive's list of locations is searched from its start for each, so no list may be long. */
static void write_locations(const void *context, size_t first, size_t end)
{
    const struct output *out = context;
    const struct gw_job *job = out->job;
    OTF2_Archive *archive = gw_otf2_join(out->folder, out->name, out->largest_definition);
    OTF2_Archive_OpenDefFiles(archive);
    for (const struct gw_location *location = &job->locations.at[first]; first < end;
         first++, location++) {
        const struct gw_input *input = job->processes.at[location->process].input;
        OTF2_DefWriter *writer = OTF2_Archive_GetDefWriter(archive, location->id);
        if (input) {
            const char *from = GW_PATH("%s/" GW_PART_EVENTS "/%td.evt", input->folder,
                                       location->is - input->part.locations.at);
            if (!gw_link_or_copy(
                    from, GW_PATH("%s/%s/%" PRIu64 ".evt", out->folder, out->name, location->id)))
                gw_die("can't copy %s into %s: %m", from, out->folder);
            write_local_definitions(writer, input);
        } else {
            OTF2_Archive_CloseEvtWriter(archive, OTF2_Archive_GetEvtWriter(archive, location->id));
        }
        OTF2_Archive_CloseDefWriter(archive, writer);
    }
    OTF2_Archive_CloseDefFiles(archive);
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_Close(archive);
}

void gw_job_write_otf2(struct gw_job *job, const char *folder, const char *name,
                       const char *description)
{
    gw_job_write_definitions(job, NULL);
    const struct output out = {job, folder, name, largest_definition(job)};
    OTF2_Archive *archive = gw_otf2_create(folder, name, out.largest_definition);
    set_properties(job, archive);
    OTF2_Archive_SetDescription(archive, description);
    gw_in_parallel(job->locations.count, LOCATIONS_PER_WRITER, write_locations, &out);
    OTF2_Archive_CloseEvtFiles(archive);
    gw_job_write_definitions(job, OTF2_Archive_GetGlobalDefWriter(archive));
    OTF2_Archive_Close(archive);
}
