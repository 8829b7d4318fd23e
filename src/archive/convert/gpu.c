/* gpu.c - a process's kernels, copies and fills */
#include "archive/convert/gpu.h"

#include "archive/convert/rocprofv3.h"
#include "archive/convert/streams.h"
#include "util/demangle.h"

struct gw_gpu {
    struct gw_stage_setup in;
    struct gw_join *join;
    struct gw_spool *timed;
    const char *rocprofv3;
    bool has_joined, wants_kernels;
    struct gw_map kernels; /* by dispatch, if it is wanted */

    const struct gw_rec_gpu *in_flight;
    size_t in_flight_count;
    struct gw_map unrecorded; /* those of them whose records have not come, by flight_key() */

    GW_VEC(struct gw_rec_gpu) first_unfinished; /* in each queue */
    struct gw_map queues;
};

/* Tickets repeat after two billion operations. */
static uint64_t flight_key(const struct gw_rec_gpu *gpu)
{
    return gw_hash_word(gpu->launch, gpu->ticket);
}

struct gw_gpu *gw_gpu_create(const struct gw_stage_setup *setup, struct gw_join *join,
                             struct gw_bytes in_flight, const char *rocprofv3)
{
    struct gw_gpu *g = GW_NEW(struct gw_gpu, *setup, join, gw_builder_spool(setup->builder),
                              rocprofv3, .in_flight = (const void *)in_flight.data,
                              .in_flight_count = in_flight.size / sizeof(struct gw_rec_gpu));
    for (size_t i = 0; i < g->in_flight_count; i++)
        gw_map_set(&g->unrecorded, flight_key(&g->in_flight[i]), true);
    return g;
}

static int64_t device_time(const struct gw_local_clock *clock, const struct gw_rec_gpu *gpu,
                           uint64_t time)
{
    return gpu->flags & GW_GPU_IN_TICKS ? gw_local_time(clock, time)
                                        : gw_fit_at(&clock->from_boot, time);
}

/* Puts the device's times on the local clock, between the launch and the moment that the operation
 * was seen to have ended. Returns true if that took a change. */
static bool place(const struct gw_local_clock *clock, struct gw_row *row, int64_t seen)
{
    const struct gw_rec_gpu *gpu = &row->gpu;
    if (gpu->flags & GW_GPU_BY_CPU) {
        row->start = gw_local_time(clock, gpu->start);
        row->end = GW_MAX(row->start, gw_local_time(clock, gpu->end));
        return false;
    }
    int64_t launch = gpu->launch;
    int64_t start = gpu->start ? device_time(clock, gpu, gpu->start) : launch;
    int64_t end = gpu->end ? device_time(clock, gpu, gpu->end) : start;
    if (!gpu->start && gpu->end)
        start = end;
    seen = GW_MAX(seen, launch);
    int64_t length = GW_MIN(GW_MAX(end - start, 0), seen - launch);
    row->start = GW_MIN(GW_MAX(start, launch), seen - length);
    row->end = row->start + length;
    return !gpu->start || !gpu->end || row->start != start || row->end != end;
}

static void use_the_parts_ids(struct gw_gpu *g, struct gw_rec_gpu *gpu)
{
    struct gw_definitions *definitions = g->in.definitions;
    gpu->correlation = gw_definitions_correlation(definitions, gpu->correlation);
    gpu->device = gw_definitions_find(definitions, GW_REF_DEVICE, gpu->device);
    gpu->source = gw_definitions_find(definitions, GW_REF_DEVICE, gpu->source);
    gpu->destination = gw_definitions_find(definitions, GW_REF_DEVICE, gpu->destination);
    if (!(gpu->flags & GW_GPU_KERNEL)) {
        gpu->kernel = GW_NONE;
        return;
    }
    gpu->kernel = gw_definitions_kernel(definitions, gpu->kernel, gpu->direction ? 0 : gpu->label);
    gw_builder_run_kernel(g->in.builder, gpu->kernel, gpu->device);
    if (g->wants_kernels)
        gw_map_set(&g->kernels, gpu->dispatch, gpu->kernel);
}

static void count_unfinished(struct gw_gpu *g, const struct gw_rec_gpu *gpu)
{
    GW_PART_NOTE(g->in.builder, OPERATIONS_UNFINISHED, .count = 1);
    uint32_t index = GW_FIND_OR_PUSH(&g->queues, gw_gpu_queue_key(gpu), g->first_unfinished, *gpu);
    if (gw_gpu_precedes(gpu, &g->first_unfinished.at[index]))
        g->first_unfinished.at[index] = *gpu;
}

/* For an operation of which all is known. */
static void convert(void *context, const struct gw_rec_gpu *record, int64_t seen,
                    uint64_t first_value, uint32_t value_count)
{
    struct gw_gpu *g = context;
    struct gw_row row = {GW_ROW_GPU,
                         g->in.process,
                         0,
                         GW_NO_TIME,
                         GW_NO_TIME,
                         .gpu = *record,
                         .value_count = value_count,
                         .first_value = first_value};
    struct gw_rec_gpu *gpu = &row.gpu;
    if (gpu->direction >= GW_DIRECTION_COUNT || !(gpu->direction || gpu->flags & GW_GPU_KERNEL))
        return;
    gpu->launch = gw_local_time(g->in.clock, gpu->launch);
    use_the_parts_ids(g, gpu);
    g->in.part->head.copies += gw_gpu_copies(gpu);
    g->in.part->head.copied_bytes += gw_copied_bytes(gpu);
    if (!gpu->correlation)
        GW_PART_NOTE(g->in.builder, OPERATIONS_UNLINKED, .count = 1);
    if (gpu->flags & GW_GPU_UNTIMED) {
        GW_PART_NOTE(g->in.builder, KERNELS_UNTIMED, .count = 1);
    } else if (gpu->flags & GW_GPU_UNFINISHED) {
        count_unfinished(g, gpu);
    } else {
        row.repaired = place(g->in.clock, &row, seen);
        row.track = gw_streams_track(gpu);
        gw_spool_add(g->timed, &row);
        return;
    }
    gw_builder_append(g->in.builder, GW_FILE_ROWS, &row, sizeof row, 1);
}

static void take(struct gw_gpu *g, const struct gw_rec_gpu *gpu, int64_t seen)
{
    if (gpu->ticket && g->unrecorded.count)
        gw_map_remove(&g->unrecorded, flight_key(gpu));
    /* Kernels on a GPU that rocprofv3 did not get are numbered apart, and are timed already. */
    if (gpu->flags & GW_GPU_KERNEL && gpu->dispatch &&
        (g->rocprofv3 ? gpu->flags & GW_GPU_UNTIMED
                      : gw_definitions_count_kernels(g->in.definitions))) {
        gw_join_kernel(g->join, gpu, seen);
        g->has_joined = true;
    } else {
        convert(g, gpu, seen, 0, 0);
    }
}

void gw_gpu_operation(struct gw_gpu *g, const struct gw_taken *taken)
{
    take(g, taken->record.payload, taken->time);
}

void gw_gpu_launches(struct gw_gpu *g, const struct gw_taken *taken)
{
    const struct gw_rec_launches *launches = taken->record.payload;
    if (launches->untimed)
        GW_PART_NOTE(g->in.builder, KERNELS_LEFT_OUT, .count = launches->untimed);
}

static void name_unfinished(struct gw_gpu *g, const struct gw_rec_gpu *gpu)
{
    const struct gw_part *part = g->in.part;
    const char *name =
        gw_part_text(part, part->regions.at[part->kernels.at[gpu->kernel].region].name);
    char *readable =
        part->head.identity.kernel_names == GW_NAMES_MANGLED ? NULL : gw_demangle(name);
    gw_builder_note(g->in.builder, GW_NO_TIME,
                    (struct gw_note){gpu->flags & GW_GPU_IN_LINE ? GW_NOTE_KERNEL_FIRST_ON_GPU
                                                                 : GW_NOTE_KERNEL_FIRST_IN_QUEUE,
                                     .subject = readable ? readable : name});
    free(readable);
}

struct gw_spool *gw_gpu_finish(struct gw_gpu *g)
{
    for (size_t i = 0; i < g->in_flight_count; i++)
        if (gw_map_get(&g->unrecorded, flight_key(&g->in_flight[i])) != GW_NONE)
            take(g, &g->in_flight[i], g->in.end);
    if (g->rocprofv3 && g->has_joined)
        g->wants_kernels = gw_rocprofv3_read_kernels(&g->in, g->rocprofv3, g->join);
    gw_join_drain(g->join, convert, g);
    if (g->wants_kernels)
        gw_rocprofv3_read_samples(&g->in, g->rocprofv3, &g->kernels);
    GW_EACH (gpu, g->first_unfinished)
        if (gpu->flags & GW_GPU_KERNEL)
            name_unfinished(g, gpu);

    struct gw_spool *timed = g->timed;
    gw_map_free(&g->kernels);
    gw_map_free(&g->unrecorded);
    gw_map_free(&g->queues);
    free(g->first_unfinished.at);
    free(g);
    return timed;
}
