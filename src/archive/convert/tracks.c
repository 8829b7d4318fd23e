/* tracks.c - the spooled rows, on locations of their own
 *
 * A location's regions must nest, so rows of one track that cross get further lanes. */
#include "archive/convert/converter.h"
#include "util/file.h"

enum {
    MAX_LANES = 64,
    JITTER_NS = 2000, /* an overlap up to this comes from the device's clock */
};

struct lane {
    struct gw_timeline line;
    uint32_t seat; /* in the GPU communicator */
    struct gw_rec_gpu last;
    uint64_t bytes; /* in use, on a location for device memory */
};

struct tracks {
    struct gw_converter *converter;
    uint32_t kind;
    uint64_t track;
    GW_VEC(struct lane) lanes;
};

static void leave_ended(struct gw_timeline *line, int64_t time)
{
    while (line->frames.count && GW_LAST(line->frames).until <= time)
        gw_timeline_leave(line, GW_LAST(line->frames).until);
}

static void close_lanes(struct tracks *t)
{
    GW_EACH (lane, t->lanes) {
        leave_ended(&lane->line, INT64_MAX);
        gw_timeline_close(&lane->line);
    }
    t->lanes.count = 0;
}

static struct lane *add_lane(struct tracks *t, enum gw_location_kind kind, const char *name,
                             uint32_t device)
{
    struct gw_converter *c = t->converter;
    GW_PUSH(t->lanes, {gw_timeline_open(c, kind, name, device), .seat = c->process.seat_count});
    c->process.seat_count += kind == GW_LOCATION_STREAM;
    return &GW_LAST(t->lanes);
}

static void write_memory(struct tracks *t, const struct gw_row *row)
{
    struct gw_converter *c = t->converter;
    const struct gw_rec_memory *memory = &row->memory;
    gw_convert_keep_row(c, row);
    if (memory->device == GW_NONE || memory->kind == GW_MEMORY_HOST)
        return;
    struct lane *lane = NULL;
    GW_EACH (known, t->lanes)
        if (c->part.locations.at[known->line.location].device == memory->device)
            lane = known;
    if (!lane)
        lane = add_lane(t, GW_LOCATION_METRIC, "Device memory", memory->device);
    /* Memory that was allocated before the plugin was loaded may be freed later. */
    lane->bytes = GW_MAX((int64_t)(lane->bytes + memory->bytes), 0);
    gw_write_metric(&lane->line, row->start, GW_COUNTER_ALLOCATED, lane->bytes);
}

static void write_range(struct tracks *t, const struct gw_row *row)
{
    struct gw_timeline *line = NULL;
    GW_EACH (lane, t->lanes) {
        leave_ended(&lane->line, row->start);
        if (!lane->line.frames.count || GW_LAST(lane->line.frames).until >= row->end) {
            line = &lane->line;
            break;
        }
    }
    if (!line && t->lanes.count == MAX_LANES) {
        gw_convert_loss(t->converter, row->start,
                        (struct gw_note){.code = GW_NOTE_RANGES_CROSSED, .count = 1});
        return;
    }
    if (!line)
        line = &add_lane(t, GW_LOCATION_LANE, GW_PATH("Ranges %zu", t->lanes.count + 1), GW_NONE)
                    ->line;
    gw_marker_attributes(t->converter, GW_CLASS_RANGE, row->range.id);
    gw_timeline_enter(line,
                      &(struct gw_frame){row->range.region, .start = row->start, .until = row->end,
                                         .unfinished = row->range.unfinished},
                      true);
}

static struct lane *add_stream_lane(struct tracks *t, const struct gw_rec_gpu *gpu)
{
    const struct gw_converter *c = t->converter;
    const char *device =
        gpu->device == GW_NONE ? "host" : GW_PATH("%u", c->part.devices.at[gpu->device].is.index);
    bool shared = gpu->stream >= GW_OTHER_STREAMS;
    const char *place = shared             ? "other streams"
                        : gpu->stream >= 0 ? GW_PATH("%d", gpu->stream)
                        : gpu->queue >= 0  ? GW_PATH("queue %d", gpu->queue)
                                           : "copies";
    uint32_t given =
        shared ? GW_NONE : gw_map_get(&c->process.names, gw_pair(GW_NAMED_STREAM, gpu->stream));
    char *name = gw_format("%s[%s:%s]%s%s%s", gw_api_info(gw_part_gpu_api(&c->part))->label, device,
                           place, given == GW_NONE ? "" : " ",
                           given == GW_NONE ? "" : gw_part_text(&c->part, given),
                           t->lanes.count ? GW_PATH(" lane %zu", t->lanes.count + 1) : "");
    struct lane *lane = add_lane(t, GW_LOCATION_STREAM, name, gpu->device);
    free(name);
    return lane;
}

/* Whether `gpu` can't have started before the lane's last operation ended. */
static bool must_follow(const struct lane *lane, const struct gw_rec_gpu *gpu)
{
    return gpu->stream >= 0 && gpu->stream == lane->last.stream && gpu->queue >= 0 &&
           gpu->queue == lane->last.queue && !((gpu->flags | lane->last.flags) & GW_GPU_IN_GRAPH);
}

static void write_gpu(struct tracks *t, struct gw_row *row)
{
    struct lane *chosen = NULL;
    GW_EACH (lane, t->lanes)
        if (!chosen && lane->line.now <= row->start)
            chosen = lane;
    GW_EACH (lane, t->lanes)
        if (!chosen && (lane->line.now - row->start <= JITTER_NS || must_follow(lane, &row->gpu)))
            chosen = lane;
    if (!chosen)
        chosen = t->lanes.count < MAX_LANES ? add_stream_lane(t, &row->gpu) : t->lanes.at;
    if (row->start < chosen->line.now) {
        row->start = chosen->line.now;
        row->end = GW_MAX(row->end, row->start);
        row->repaired = true;
    }
    if (row->repaired)
        GW_CONVERT_NOTE(t->converter, OPERATIONS_REPAIRED, .count = 1);
    chosen->last = row->gpu;
    gw_write_gpu(&chosen->line, chosen->seat, row);
    gw_convert_keep_row(t->converter, row);
    GW_LAST(t->converter->counters.gpu_runs).end = t->converter->row_count;
}

static void write_reading(struct tracks *t, const struct gw_row *row, bool is_first)
{
    struct gw_converter *c = t->converter;
    bool of_device = row->kind == GW_ROW_DEVICE_READING;
    uint32_t owner = row->track >> 32, counter = row->track;
    if (is_first)
        gw_series_begin(c, (struct gw_part_series){c->process.index, of_device ? owner : GW_NONE,
                                                   of_device ? 0 : owner, counter, .width = 1});
    if (is_first && of_device)
        add_lane(t, GW_LOCATION_METRIC, gw_part_text(&c->part, c->part.counters.at[counter].name),
                 owner);
    if (of_device)
        gw_write_metric(&t->lanes.at->line, row->start, counter, *row->values);
    gw_series_add_row(c, row->start, row->values);
}

static void take_row(void *context, struct gw_row *row)
{
    struct tracks *t = context;
    bool is_first = row->kind != t->kind || row->track != t->track;
    if (is_first)
        close_lanes(t);
    if (is_first && row->kind == GW_ROW_GPU)
        GW_PUSH(t->converter->counters.gpu_runs, {.next = t->converter->row_count});
    t->kind = row->kind;
    t->track = row->track;
    if (row->kind == GW_ROW_MEMORY)
        write_memory(t, row);
    else if (row->kind == GW_ROW_RANGE)
        write_range(t, row);
    else if (row->kind == GW_ROW_GPU)
        write_gpu(t, row);
    else
        write_reading(t, row, is_first);
}

void gw_convert_tracks(struct gw_converter *c)
{
    struct tracks t = {.converter = c};
    gw_spool_drain(&c->spool, take_row, &t);
    close_lanes(&t);
    free(t.lanes.at);
    gw_derive_kernel_share(c);
}
