/* inputs.c - what the merge keeps of each part */
#include "archive/merge/inputs.h"

#include "archive/merge/names.h"

struct intake {
    struct gw_inputs *inputs;
    struct gw_input *input;
    struct gw_part *part;
    struct gw_intern *names;
    uint32_t *regions, *sites; /* the job's, by the part's */
};

static uint32_t name_of(const struct intake *in, uint32_t string)
{
    return gw_name(in->names, gw_part_text(in->part, string));
}

static uint32_t path_of(const struct intake *in, uint32_t string)
{
    return GW_INTERN(&in->inputs->paths, uint32_t, name_of(in, string));
}

/* The counters that every part has come first in each, and so keep their indices. */
static void unify(struct intake *in, struct gw_regions *regions)
{
    const struct gw_part *part = in->part;
    uint32_t *id = in->regions = gw_zalloc(part->regions.count, sizeof *id);
    GW_EACH (is, part->regions)
        *id++ = gw_regions_add(regions, gw_part_text(part, is->name), is->api, is->cls,
                               part->head.identity.kernel_names);
    id = in->sites = gw_zalloc(part->contexts.count, sizeof *id);
    GW_EACH (is, part->contexts) {
        if (is->caller < GW_OUTERMOST)
            is->caller = in->sites[is->caller];
        if (is->size == GW_SCRIPT_FUNCTION)
            is->modified = name_of(in, is->modified);
        *id++ = gw_regions_add_site(regions, gw_part_text(part, is->path), *is);
    }
    id = in->input->counters = gw_zalloc(part->counters.count, sizeof *id);
    GW_EACH (is, part->counters)
        *id++ =
            GW_INTERN(&in->inputs->counters, struct gw_rec_counter, name_of(in, is->name),
                      name_of(in, is->units), name_of(in, is->description), is->scope, is->kind);
}

static void translate(const struct intake *in)
{
    struct gw_part *part = in->part;
    GW_EACH (kernel, part->kernels)
        kernel->region = kernel->region == GW_NONE ? GW_NONE : in->regions[kernel->region];
    GW_EACH (row, part->profile)
        row->region = in->regions[row->region];
    GW_EACH (row, part->stacks)
        row->context = in->sites[row->context];
    GW_EACH (row, part->states) {
        row->call = name_of(in, row->call);
        row->object = name_of(in, row->object);
    }
    GW_EACH (thread, part->threads) {
        thread->is.name = name_of(in, thread->is.name);
        thread->is.affinity = name_of(in, thread->is.affinity);
    }
    GW_EACH (call, part->open_calls) {
        call->region = in->regions[call->region];
        call->context = call->context == GW_NONE ? GW_NONE : in->sites[call->context];
    }
    GW_EACH (row, part->pc_samples) {
        row->is.kernel = part->kernels.at[row->is.kernel].region;
        row->is.instruction = name_of(in, row->is.instruction);
        row->is.source = name_of(in, row->is.source);
        row->is.stall_reason = name_of(in, row->is.stall_reason);
    }
    GW_EACH (trace, part->thread_traces)
        trace->kernel = part->kernels.at[trace->kernel].region;
    GW_EACH (series, part->series)
        series->counter = in->input->counters[series->counter];
    GW_EACH (recorder, part->recorders)
        recorder->counter = in->input->counters[recorder->counter];
    GW_EACH (io, part->file_io) {
        io->path = name_of(in, io->path);
        io->context = io->context == GW_NONE ? GW_NONE : in->sites[io->context];
    }
    GW_EACH (file, part->files)
        file->name = path_of(in, file->name);
}

/* Communicators, and what is on them, get their ids only when all parts are known. */
static void shelve_ids(const struct intake *in, const struct gw_part_location *location)
{
    GW_VEC(uint32_t) all = {0};
    for (int kind = 0; kind < GW_PART_ID_KIND_COUNT; kind++) {
        struct gw_ids ids = gw_part_ids(in->part, location, kind);
        GW_EACH (id, ids)
            GW_PUSH(all, kind == GW_ID_REGION            ? in->regions[*id]
                         : kind == GW_ID_CALLING_CONTEXT ? in->sites[*id]
                         : kind == GW_ID_METRIC          ? in->input->counters[*id]
                         : kind == GW_ID_STRING          ? name_of(in, *id)
                         : kind == GW_ID_IO_FILE         ? path_of(in, *id)
                                                         : *id);
    }
    GW_PUSH(in->inputs->ids, GW_SHELVE(in->inputs->shelf, all));
    free(all.at);
}

static int compare_processes(const void *a, const void *b)
{
    return GW_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Sorts rows that start with their process, and shelves each process's as one array. */
static void shelve_by_process(const struct intake *in, gw_shelved_list *arrays, char *rows,
                              size_t count, size_t size)
{
    if (count)
        qsort(rows, count, size, compare_processes);
    size_t first = 0, end = 0;
    for (uint32_t process = 0; process < in->part->processes.count; process++, first = end) {
        while (end < count && !compare_processes(rows + end * size, &process))
            end++;
        GW_PUSH(*arrays, gw_shelf_put(in->inputs->shelf, count ? rows + first * size : NULL,
                                      end - first, size));
    }
}

static void shelve(const struct intake *in)
{
    struct gw_part *part = in->part;
    GW_EACH (location, part->locations)
        shelve_ids(in, location);
#define SHELVE(list, table)                                                                        \
    shelve_by_process(in, &in->inputs->list, (char *)part->table.at, part->table.count,            \
                      sizeof *part->table.at)
    SHELVE(profiles, profile), SHELVE(stacks, stacks);
    SHELVE(states, states), SHELVE(threads, threads);
#undef SHELVE
    in->input->kernels = GW_SHELVE(in->inputs->shelf, part->kernels);
    in->input->pc_samples = GW_SHELVE(in->inputs->shelf, part->pc_samples);
    in->input->file_io = GW_SHELVE(in->inputs->shelf, part->file_io);
#define DROP(table) free(part->table.at), memset(&part->table, 0, sizeof part->table)
    DROP(ids), DROP(regions), DROP(contexts), DROP(counters), DROP(file_io);
    DROP(profile), DROP(stacks), DROP(states), DROP(threads), DROP(kernels), DROP(pc_samples);
#undef DROP
}

/* Drops the strings that the remaining tables do not need. */
static void thin_strings(struct gw_part *part)
{
    struct gw_intern all = part->strings;
    part->strings = (struct gw_intern){0};
    gw_intern_text(&part->strings, "");
#define KEEP(id) (id) = gw_intern(&part->strings, all.items.at[id].data, all.items.at[id].size)
    KEEP(part->head.environment);
    GW_EACH (process, part->processes)
        KEEP(process->command), KEEP(process->affinity), KEEP(process->world.library);
    GW_EACH (location, part->locations)
        KEEP(location->name);
    GW_EACH (comm, part->comms)
        KEEP(comm->name), KEEP(comm->members), KEEP(comm->remote);
    GW_EACH (window, part->windows)
        KEEP(window->name);
    GW_EACH (group, part->groups)
        KEEP(group->members);
    GW_EACH (device, part->devices)
        KEEP(device->name), KEEP(device->is.model), KEEP(device->is.uuid);
    GW_EACH (note, part->notes)
        KEEP(note->subject), KEEP(note->cause);
    GW_EACH (trace, part->thread_traces)
        KEEP(trace->path);
#undef KEEP
    gw_intern_free(&all);
}

/* A process has one library for collectives between GPUs, since all of them have one interface. */
static void find_apis(struct gw_inputs *inputs, struct gw_part *part)
{
    enum gw_api library = GW_API_COUNT;
    GW_EACH (region, part->regions)
        if (gw_api_info(region->api)->family == GW_FAMILY_CCL)
            library = region->api;
    GW_EACH (comm, part->comms)
        if (comm->kind == GW_PART_COMM_RCCL)
            comm->api = library;
        else if (comm->kind == GW_PART_COMM_GPU)
            inputs->has_vendor[comm->api] = true;
        else if (comm->kind == GW_PART_COMM_TEAM)
            inputs->has_teams = true;
    GW_EACH (device, part->devices)
        inputs->has_vendor[device->is.api] = true;
}

void gw_inputs_add(struct gw_inputs *inputs, struct gw_part *part, const char *folder,
                   struct gw_intern *names, struct gw_regions *regions)
{
    gw_debug("merge: %s has %zu processes, %zu locations, %zu regions and %zu sites", folder,
             part->processes.count, part->locations.count, part->regions.count,
             part->contexts.count);
    struct gw_input input = {*part, gw_format("%s", folder), inputs->all.count,
                             .first = inputs->total};
    struct intake in = {inputs, &input, &input.part, .names = names};
#define X(name) inputs->total.name += part->name.count;
    GW_NUMBERED_TABLES(X)
#undef X
    find_apis(inputs, in.part);
    unify(&in, regions);
    translate(&in);
    shelve(&in);
    thin_strings(in.part);
    GW_PUSH(inputs->all, input);
    free(in.regions);
    free(in.sites);
}

void gw_inputs_free(struct gw_inputs *inputs)
{
    GW_EACH (input, inputs->all) {
        gw_part_free(&input->part);
        free(input->folder);
        free(input->counters);
    }
    GW_FREE_ALL(inputs->all.at, inputs->profiles.at, inputs->stacks.at, inputs->states.at,
                inputs->threads.at, inputs->ids.at);
    gw_intern_free(&inputs->counters);
    gw_intern_free(&inputs->paths);
    gw_shelf_destroy(inputs->shelf);
}
