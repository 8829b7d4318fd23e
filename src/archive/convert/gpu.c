/* gpu.c - kernels, copies and allocations: checking their times, and writing their events */
#include "archive/convert/converter.h"
#include "util/file.h"

static int64_t device_time(struct gw_converter *c, const struct gw_rec_gpu *gpu, uint64_t time)
{
    return gpu->flags & GW_GPU_IN_TICKS ? gw_local_time(c, time) : gw_fit_at(&c->from_boot, time);
}

/* Puts the device's times on the local clock, between the launch and the moment that the operation
 * was seen to have ended. Returns true if that took a change. */
static bool place(struct gw_converter *c, struct gw_row *row, int64_t launch, int64_t seen)
{
    const struct gw_rec_gpu *gpu = &row->gpu;
    if (gpu->flags & GW_GPU_BY_CPU) {
        row->start = gw_local_time(c, gpu->start);
        row->end = GW_MAX(row->start, gw_local_time(c, gpu->end));
        return false;
    }
    int64_t start = gpu->start ? device_time(c, gpu, gpu->start) : launch;
    int64_t end = gpu->end ? device_time(c, gpu, gpu->end) : start;
    if (!gpu->start && gpu->end)
        start = end;
    seen = GW_MAX(seen, launch);
    int64_t length = GW_MIN(GW_MAX(end - start, 0), seen - launch);
    row->start = GW_MIN(GW_MAX(start, launch), seen - length);
    row->end = row->start + length;
    return !gpu->start || !gpu->end || row->start != start || row->end != end;
}

static uint64_t known_bytes(const struct gw_rec_gpu *gpu)
{
    return gpu->bytes == UINT64_MAX ? 0 : gpu->bytes;
}

/* A kernel under a marker's name is another kernel to the tables. */
static uint32_t renamed(struct gw_converter *c, uint32_t index, uint32_t label)
{
    uint32_t name = c->part.regions.at[gw_convert_site(c, label).region].name;
    struct gw_part_kernel twin = {GW_NONE, c->part.kernels.at[index].is};
    twin.is.name = name;
    return GW_FIND_OR_PUSH(&c->process.renamed, gw_pair(index, name), c->part.kernels, twin);
}

static uint32_t add_nameless(struct gw_converter *c, uint32_t id)
{
    return GW_FIND_OR_PUSH(&c->process.ids, gw_pair(GW_REC_KERNEL, id), c->part.kernels,
                           {GW_NONE, {0, -1, -1, -1, -1, 0}});
}

uint32_t gw_convert_nameless_kernel(struct gw_converter *c)
{
    add_nameless(c, 0);
    return gw_convert_kernel(c, 0, 0);
}

uint32_t gw_convert_kernel(struct gw_converter *c, uint32_t id, uint32_t label)
{
    uint32_t index = gw_defined(c, GW_REC_KERNEL, id);
    if (index == GW_NONE) {
        gw_convert_unnamed(c);
        index = add_nameless(c, id);
    }
    if (label)
        index = renamed(c, index, label);
    struct gw_part_kernel *kernel = &c->part.kernels.at[index];
    if (kernel->region == GW_NONE) {
        uint32_t name = kernel->is.name ? kernel->is.name
                                        : gw_intern_text(&c->part.strings, "(unknown kernel)");
        kernel->region = gw_convert_region(c, name, gw_part_gpu_api(&c->part),
                                           gw_class_of_kernel(gw_part_text(&c->part, name)));
    }
    return index;
}

void gw_convert_gpu(struct gw_converter *c, const struct gw_rec_gpu *gpu, int64_t seen)
{
    gw_in_flight_settle(c, gpu);
    /* Kernels on a GPU that rocprofv3 did not get are numbered apart, and are timed already. */
    bool unknown_to_rocprofv3 = c->rocprofv3 && !(gpu->flags & GW_GPU_UNTIMED);
    if (c->process.joins && gpu->flags & GW_GPU_KERNEL && gpu->dispatch && !unknown_to_rocprofv3)
        gw_join_kernel(c, gpu, seen);
    else
        gw_convert_operation(c, gpu, seen, (struct gw_value_range){0});
}

void gw_convert_operation(struct gw_converter *c, const struct gw_rec_gpu *record, int64_t seen,
                          struct gw_value_range values)
{
    struct gw_row row = {GW_ROW_GPU,
                         c->process.index,
                         0,
                         GW_NO_TIME,
                         GW_NO_TIME,
                         .gpu = *record,
                         .value_count = values.count,
                         .first_value = values.first};
    struct gw_rec_gpu *gpu = &row.gpu;
    if (gpu->direction >= GW_DIRECTION_COUNT || !(gpu->direction || gpu->flags & GW_GPU_KERNEL))
        return;
    gpu->launch = gw_local_time(c, gpu->launch);
    gpu->correlation = gw_convert_correlation(c, gpu->correlation);
    gpu->device = gw_defined(c, GW_REC_DEVICE, gpu->device);
    gpu->source = gw_defined(c, GW_REC_DEVICE, gpu->source);
    gpu->destination = gw_defined(c, GW_REC_DEVICE, gpu->destination);
    gpu->kernel = gpu->flags & GW_GPU_KERNEL
                      ? gw_convert_kernel(c, gpu->kernel, gpu->direction ? 0 : gpu->label)
                      : GW_NONE;
    c->part.head.copies += gw_gpu_copies(gpu);
    c->part.head.copied_bytes += gpu->direction ? known_bytes(gpu) : 0;
    if (!gpu->correlation)
        GW_CONVERT_NOTE(c, OPERATIONS_UNLINKED, .count = 1);
    if (gpu->flags & (GW_GPU_UNFINISHED | GW_GPU_UNTIMED)) {
        if (gpu->flags & GW_GPU_UNTIMED)
            GW_CONVERT_NOTE(c, KERNELS_UNTIMED, .count = 1);
        else
            gw_unfinished_add(c, gpu);
        gw_convert_keep_row(c, &row);
        return;
    }
    row.repaired = place(c, &row, gpu->launch, seen);
    /* Streams come first, then queues for work with no known stream, then copies with neither. */
    uint32_t line = gpu->stream >= 0  ? (uint32_t)GW_MIN(gpu->stream, GW_OTHER_STREAMS)
                    : gpu->queue >= 0 ? 1u << 31 | gpu->queue
                                      : UINT32_MAX;
    row.track = gw_pair(gpu->device, line);
    gw_spool_add(&c->spool, &row);
}

static uint64_t magnitude(const struct gw_rec_memory *memory)
{
    return memory->bytes < 0 ? -(uint64_t)memory->bytes : (uint64_t)memory->bytes;
}

void gw_convert_memory(struct gw_thread_state *t, const struct gw_rec_memory *memory, int64_t time)
{
    struct gw_converter *c = t->line.converter;
    struct gw_row row = {GW_ROW_MEMORY,     c->process.index, 0, time, time,
                         .memory = *memory, .thread = t->tid};
    if (memory->kind > GW_MEMORY_SCRATCH)
        return;
    row.memory.device = gw_defined(c, GW_REC_DEVICE, memory->device);
    gw_spool_add(&c->spool, &row);
    /* The outermost call is the one that the program made. */
    GW_EACH (frame, t->line.frames)
        if (!frame->is_marker) {
            /* Of several in one call, the largest is the one that the call was for. */
            if (!t->memory_depth || magnitude(memory) > magnitude(&t->memory))
                t->memory = *memory;
            t->memory_depth = frame - t->line.frames.at + 1;
            break;
        }
}

static void add_known(struct gw_converter *c, enum gw_attribute attribute, int64_t value)
{
    if (value >= 0)
        gw_attribute_add(&c->attributes, attribute, OTF2_TYPE_UINT32, value);
}

void gw_device_attribute(struct gw_converter *c, enum gw_attribute attribute, uint32_t device)
{
    if (device != GW_NONE)
        add_known(c, attribute, c->part.devices.at[device].is.index);
}

static void add_origin(struct gw_converter *c, const struct gw_row *row)
{
    if (row->gpu.correlation)
        GW_ATTRIBUTE(c, CORRELATION, Uint64, row->gpu.correlation);
    if (row->gpu.thread)
        GW_ATTRIBUTE(c, THREAD, Uint32, row->gpu.thread);
    add_known(c, GW_ATTRIBUTE_STREAM, row->gpu.stream);
    if (row->repaired)
        GW_ATTRIBUTE(c, REPAIRED, Uint8, 1);
}

static void enter_kernel(struct gw_timeline *t, const struct gw_row *row)
{
    struct gw_converter *c = t->converter;
    const struct gw_rec_gpu *gpu = &row->gpu;
    const struct gw_part_kernel *kernel = &c->part.kernels.at[gpu->kernel];
    add_origin(c, row);
    add_known(c, GW_ATTRIBUTE_QUEUE, gpu->queue);
    if (gpu->dispatch)
        GW_ATTRIBUTE(c, DISPATCH, Uint64, gpu->dispatch);
    for (int i = 0; i < 3; i++)
        add_known(c, GW_ATTRIBUTE_GRID_X + i, gpu->grid[i]);
    for (int i = 0; i < 3; i++)
        add_known(c, GW_ATTRIBUTE_WORKGROUP_X + i, gpu->workgroup[i]);
    add_known(c, GW_ATTRIBUTE_LDS_BYTES, gpu->lds_bytes);
    add_known(c, GW_ATTRIBUTE_SCRATCH_BYTES, gpu->scratch_bytes);
    add_known(c, GW_ATTRIBUTE_ARCH_VGPR, kernel->is.arch_vgpr);
    add_known(c, GW_ATTRIBUTE_ACCUM_VGPR, kernel->is.accum_vgpr);
    add_known(c, GW_ATTRIBUTE_SGPR, kernel->is.sgpr);
    add_known(c, GW_ATTRIBUTE_WAVE_SIZE, kernel->is.wave_size);
    gw_timeline_enter(t, &(struct gw_frame){kernel->region, .start = row->start}, true);
    if (gpu->correlation)
        GW_WRITE(t, ParameterUnsignedInt, row->start, GW_PARAMETER_CALLSITE, gpu->correlation);
}

static OTF2_RmaWinRef gpu_window(struct gw_converter *c)
{
    if (c->process.gpu_window == GW_NONE) {
        const char *name = GW_PATH("%s_WINDOW", gw_api_info(gw_part_gpu_api(&c->part))->label);
        uint32_t comm =
            GW_PUSH(c->part.comms,
                    {.process = c->process.index, .kind = GW_PART_COMM_GPU, .parent = GW_NONE});
        c->process.gpu_window =
            GW_PUSH(c->part.windows, {0, comm, gw_intern_text(&c->part.strings, name)});
    }
    return c->process.gpu_window;
}

/* A copy is a one-sided transfer of the stream's: with the issuing thread if the host takes part,
 * and else with itself. */
static void write_transfer(struct gw_timeline *t, uint32_t seat, const struct gw_row *row)
{
    static const char *const engines[] = {GW_ENGINE_LABELS};
    struct gw_converter *c = t->converter;
    const struct gw_rec_gpu *gpu = &row->gpu;
    OTF2_RmaWinRef window = gpu_window(c);
    uint64_t matching = c->process.transfers++;
    if (gpu->direction <= GW_DIRECTION_DEVICE_TO_HOST) {
        seat = gw_map_get(&c->process.seats, gpu->thread);
        seat = seat == GW_NONE ? 0 : seat;
    }
    add_origin(c, row);
    GW_ATTRIBUTE(c, DIRECTION, StringRef, gw_convert_word(c, gw_direction_label(gpu->direction)));
    GW_ATTRIBUTE(c, ENGINE, StringRef, gw_convert_word(c, engines[gw_engine_of(gpu)]));
    if (gw_gpu_copies(gpu) > 1)
        GW_ATTRIBUTE(c, COPIES, Uint32, gw_gpu_copies(gpu));
    gw_device_attribute(c, GW_ATTRIBUTE_SOURCE, gpu->source);
    gw_device_attribute(c, GW_ATTRIBUTE_DESTINATION, gpu->destination);
    gw_derive_bytes(c, GW_COUNTER_COPIED, row->end, known_bytes(gpu));
    if (gpu->direction == GW_DIRECTION_DEVICE_TO_HOST)
        GW_WRITE(t, RmaPut, row->start, window, seat, known_bytes(gpu), matching);
    else
        GW_WRITE(t, RmaGet, row->start, window, seat, known_bytes(gpu), matching);
    GW_WRITE(t, RmaOpCompleteBlocking, row->end, window, matching);
}

void gw_write_gpu(struct gw_timeline *t, uint32_t seat, const struct gw_row *row)
{
    bool is_kernel = row->gpu.flags & GW_GPU_KERNEL;
    if (is_kernel)
        enter_kernel(t, row);
    if (row->gpu.direction)
        write_transfer(t, seat, row);
    if (is_kernel) {
        gw_write_kernel_values(t, row);
        gw_timeline_leave(t, row->end);
    }
}
