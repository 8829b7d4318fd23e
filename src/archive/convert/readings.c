/* readings.c - values that a process reports over time */
#include "archive/convert/readings.h"

#include <math.h>

#include "archive/convert/calls.h"

struct device_memory {
    struct gw_writer *writer;
    uint64_t bytes;
};

struct gw_readings {
    struct gw_stage_setup in;
    struct gw_spool *spool; /* memory comes first in it */
    const struct gw_row *next;
    GW_VEC(struct device_memory) devices;
};

struct gw_readings *gw_readings_create(const struct gw_stage_setup *setup)
{
    return GW_NEW(struct gw_readings, *setup, .spool = gw_builder_spool(setup->builder));
}

void gw_readings_counter(struct gw_readings *r, const struct gw_taken *taken)
{
    const struct gw_rec_reading *reading = taken->record.payload;
    uint32_t device = gw_definitions_find(r->in.definitions, GW_REF_DEVICE, reading->device);
    uint32_t counter =
        gw_taken_counter(&r->in, taken, reading->device ? GW_SCOPE_DEVICE : GW_SCOPE_THREAD);
    if (counter == GW_NONE || (reading->device && device == GW_NONE) || isnan(reading->value))
        return;
    struct gw_row row = {GW_ROW_DEVICE_READING, r->in.process, gw_pair(device, counter),
                         gw_local_time(r->in.clock, reading->time), .values = {reading->value}};
    if (!reading->device) {
        gw_writer_metric(taken->writer, taken->time, counter, reading->value);
        row.kind = GW_ROW_THREAD_READING;
        row.track = gw_pair(taken->tid, counter);
        row.start = gw_writer_position(taken->writer)->now;
    }
    gw_spool_add(r->spool, &row);
}

void gw_readings_memory(struct gw_readings *r, const struct gw_taken *taken)
{
    struct gw_rec_memory memory = *(const struct gw_rec_memory *)taken->record.payload;
    if (memory.kind >= GW_LENGTH(((const char *[]){GW_MEMORY_LABELS})))
        return;
    memory.device = gw_definitions_find(r->in.definitions, GW_REF_DEVICE, memory.device);
    gw_spool_add(r->spool, &(struct gw_row){GW_ROW_MEMORY, r->in.process, 0, taken->time,
                                            taken->time, .memory = memory, .thread = taken->tid});
    gw_calls_add_memory(taken->calls, memory);
}

static void write_memory(struct gw_readings *r, const struct gw_row *row)
{
    gw_builder_append(r->in.builder, GW_FILE_ROWS, row, sizeof *row, 1);
    if (row->memory.device == GW_NONE || row->memory.kind == GW_MEMORY_HOST)
        return;
    GW_REACH(r->devices, row->memory.device);
    struct device_memory *device = &r->devices.at[row->memory.device];
    if (!device->writer)
        device->writer = gw_writer_open(r->in.builder, r->in.process, GW_LOCATION_METRIC,
                                        "Device memory", row->memory.device);
    /* Memory that was allocated before the plugin was loaded may be freed later. */
    device->bytes = GW_MAX((int64_t)(device->bytes + row->memory.bytes), 0);
    gw_writer_metric(device->writer, row->start, GW_COUNTER_ALLOCATED, device->bytes);
}

/* Writes the series that starts with `row`, and returns the row after it. */
static const struct gw_row *write_series(struct gw_readings *r, const struct gw_row *row)
{
    struct gw_part *part = r->in.part;
    const struct gw_row first = *row;
    bool of_device = first.kind == GW_ROW_DEVICE_READING;
    uint32_t owner = first.track >> 32, counter = first.track;
    struct gw_writer *writer =
        of_device ? gw_writer_open(r->in.builder, r->in.process, GW_LOCATION_METRIC,
                                   gw_part_text(part, part->counters.at[counter].name), owner)
                  : NULL;
    GW_PUSH(part->series, {r->in.process, of_device ? owner : GW_NONE, of_device ? 0 : owner,
                           counter, .width = 1});
    for (; row && row->kind == first.kind && row->track == first.track;
         row = gw_spool_next(r->spool)) {
        if (writer)
            gw_writer_metric(writer, row->start, counter, *row->values);
        gw_builder_series_row(r->in.builder, row->start, row->values);
    }
    if (writer)
        gw_writer_close(writer);
    return row;
}

void gw_readings_write_memory(struct gw_readings *r)
{
    while ((r->next = gw_spool_next(r->spool)) && r->next->kind == GW_ROW_MEMORY)
        write_memory(r, r->next);
    GW_EACH (device, r->devices)
        if (device->writer)
            gw_writer_close(device->writer);
}

void gw_readings_finish(struct gw_readings *r)
{
    while (r->next)
        r->next = write_series(r, r->next);
    gw_spool_destroy(r->spool);
    free(r->devices.at);
    free(r);
}
