/* otf2_archive.c - the archive's anchor, and each location's two files */
#include <inttypes.h>
#include <stdatomic.h>

#include "archive/merge/writers.h"
#include "archive/otf2.h"
#include "config.h"
#include "trace/otf2_errors.h"
#include "util/file.h"
#include "util/parallel.h"
#include "util/text.h"

#define FORMAT_VERSION "1"
enum { BYTES_PER_ID = 10, LOCATIONS_PER_RUN = 128, LOSSES_BYTES = 4096 };

/* Of a string, a group or a mapping table. */
static uint64_t largest_definition(const struct gw_job *job)
{
    size_t ids = 0, bytes = 0;
    while (gw_region_at(job->regions, ids))
        ids++;
    GW_EACH (group, job->comms.groups)
        ids = GW_MAX(ids, group->members.count);
    GW_EACH (own, job->inputs.ids)
        ids = GW_MAX(ids, own->count);
    GW_EACH (name, job->names->items)
        bytes = GW_MAX(bytes, name->size);
    return GW_MAX(bytes, ids * BYTES_PER_ID);
}

static void set_properties(const struct gw_job *job, OTF2_Archive *archive)
{
    bool paused = false;
    GW_EACH (input, job->inputs.all)
        paused |= input->part.head.paused;
    OTF2_Archive_SetCreator(archive, PACKAGE_STRING);
    OTF2_Archive_SetBoolProperty(archive, "OTF2::MPI_COMMUNICATION_COMPLETE",
                                 job->outcome.complete && !job->ranks.missing.count && !paused,
                                 false);
    OTF2_Archive_SetBoolProperty(archive, "OTF2::THREAD_CREATE_WAIT_EVENT_COMPLETE", false, false);
    if (job->inputs.has_teams) { /* short ones are only tallied */
        OTF2_Archive_SetBoolProperty(archive, "OTF2::THREAD_FORK_JOIN_EVENT_COMPLETE", false,
                                     false);
        OTF2_Archive_SetBoolProperty(archive, "OTF2::THREAD_LOCK_EVENT_COMPLETE", false, false);
    }
    OTF2_Archive_SetBoolProperty(archive, "OTF2::PTHREAD_LOCATION_REUSED", true, false);
    OTF2_Archive_SetProperty(archive, "GPUWRAP::FORMAT_VERSION", FORMAT_VERSION, false);
    OTF2_Archive_SetBoolProperty(archive, "GPUWRAP::COMMANDS_AS_ASKED", true, false);
    OTF2_Archive_SetBoolProperty(archive, "GPUWRAP::COMPLETE", job->outcome.complete, false);
    OTF2_Archive_SetBoolProperty(archive, "GPUWRAP::FAILED", job->outcome.failed, false);
    OTF2_Archive_SetBoolProperty(archive, "GPUWRAP::ENDS_EARLY", job->outcome.ends_early, false);
    OTF2_Archive_SetProperty(archive, "GPUWRAP::CLOCK_METHOD", gw_clocks_method(&job->clocks),
                             false);
    OTF2_Archive_SetProperty(archive, "GPUWRAP::CLOCK_ERROR_NS",
                             GW_PATH("%" PRId64, job->clocks.error_ns), false);

    char *losses = NULL;
    GW_EACH (process, job->ranks.processes)
        if (process->is && process->is->lost_from != GW_NO_TIME &&
            (!losses || strlen(losses) < LOSSES_BYTES))
            gw_text_append(
                &losses,
                GW_PATH("%srank %d from %" PRId64 " ns", losses ? ", " : "", process->rank,
                        gw_clocks_time(&job->clocks, process->input, process->is->lost_from)));
    if (losses)
        OTF2_Archive_SetProperty(archive, "GPUWRAP::LOSSES", losses, false);
    free(losses);
}

/* The archive's id for one that was shelved. */
static uint32_t final_id(const struct gw_job *job, const struct gw_input *input, int kind,
                         uint32_t id)
{
    const struct gw_comms *comms = &job->comms;
    return kind == GW_ID_CALLING_CONTEXT ? gw_context_of_site(job->regions, id)
           : kind == GW_ID_COMM          ? gw_comm_id(comms, input, id)
           : kind == GW_ID_GROUP         ? comms->group_ids.at[input->first.groups + id]
           : kind == GW_ID_RMA_WIN       ? comms->windows.ids.at[input->first.windows + id]
           : kind == GW_ID_IO_HANDLE     ? comms->files.ids.at[input->first.files + id]
                                         : id;
}

static void define_location(const struct gw_job *job, const struct gw_input *input,
                            const struct gw_location *location, struct gw_local_file *file,
                            struct gw_error *error)
{
#define X(name) OTF2_MAPPING_##name,
    static const OTF2_MappingType types[] = {GW_ID_KINDS(X)};
#undef X
    uint32_t *all = gw_shelf_get(job->inputs.shelf,
                                 job->inputs.ids.at[gw_location_number(input, location)], error);
    uint32_t *ids = all;
    for (int kind = 0; kind < GW_PART_ID_KIND_COUNT; ids += location->is->ids[kind++].count) {
        for (size_t i = 0; i < location->is->ids[kind].count; i++)
            ids[i] = final_id(job, input, kind, ids[i]);
        gw_local_file_map(file, types[kind], ids, location->is->ids[kind].count);
    }
    free(all);
    const struct gw_clock_log *clock = &job->clocks.logs.at[input->index];
    GW_EACH (knot, clock->to_global)
        gw_local_file_offset(file, knot->from, knot->to - knot->from, GW_MAX(clock->error_ns, 0));
}

struct output {
    const struct gw_job *job;
    const char *stem; /* the folder of the locations' files */
    uint64_t chunk;
    atomic_bool *failed; /* the thread that sets it may write `error` */
    struct gw_error *error;
};

static void write_locations(const void *context, size_t first, size_t end)
{
    const struct output *out = context;
    struct gw_error error = {0};
    for (; first < end && !*out->failed; first++) {
        const struct gw_location *location = &out->job->ranks.locations.at[first];
        const struct gw_input *input = out->job->ranks.processes.at[location->process].input;
        const char *events = GW_PATH("%s/%" PRIu64 ".evt", out->stem, location->id);
        struct gw_local_file file = {.chunk = out->chunk};
        if (input) {
            const char *from = GW_PATH("%s/" GW_PART_EVENTS "/%td.evt", input->folder,
                                       location->is - input->part.locations.at);
            if (!gw_link_or_copy(from, events))
                gw_fail(&error, "can't copy %s into %s: %m", from, out->stem);
            else if (gw_own_size(events) != (int64_t)location->is->seal.bytes)
                gw_fail(&error, "%s has changed since it was converted", from);
            define_location(out->job, input, location, &file, &error);
        } else {
            gw_local_file_write(&file, events, &error);
        }
        gw_local_file_write(&file, GW_PATH("%s/%" PRIu64 ".def", out->stem, location->id), &error);
        if (gw_failed(&error) && !atomic_exchange(out->failed, true))
            *out->error = error;
    }
}

bool gw_write_otf2(const struct gw_job *job, const char *folder, const char *name,
                   const char *description, struct gw_error *error)
{
    gw_write_otf2_definitions(job, NULL, error);
    gw_otf2_catch_errors(error, GW_OTF2_TROUBLE);
    OTF2_Archive *archive = gw_otf2_create(folder, name, largest_definition(job));
    if (!gw_failed(error)) {
        uint64_t event_chunk, chunk;
        OTF2_Archive_GetChunkSize(archive, &event_chunk, &chunk);
        set_properties(job, archive);
        OTF2_Archive_SetDescription(archive, description);
        OTF2_Archive_CloseEvtFiles(archive);
        atomic_bool failed = gw_failed(error);
        gw_in_parallel(
            job->ranks.locations.count, LOCATIONS_PER_RUN, write_locations,
            &(struct output){job, GW_PATH("%s/%s", folder, name), chunk, &failed, error});
    }
    OTF2_GlobalDefWriter *writer =
        gw_failed(error) ? NULL : OTF2_Archive_GetGlobalDefWriter(archive);
    gw_write_otf2_definitions(job, writer, error);
    if (!gw_failed(error))
        OTF2_Archive_CloseGlobalDefWriter(archive, writer);
    if (!gw_failed(error))
        OTF2_Archive_Close(archive);
    gw_otf2_catch_errors(NULL, NULL);
    if (!gw_failed(error))
        gw_write_otf2_sizes(job, GW_PATH("%s/%s.otf2", folder, name), error);
    gw_info("merge: wrote OTF2, with %zu strings", job->names->items.count);
    return !gw_failed(error);
}
