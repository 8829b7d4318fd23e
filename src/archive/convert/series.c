/* series.c - counters' definitions, and their values on the way to both files */
#include <math.h>

#include "archive/convert/converter.h"

uint32_t gw_convert_counter(struct gw_converter *c, struct gw_rec_counter counter)
{
    uint32_t index = gw_intern(&c->counters.known, &counter, sizeof counter);
    if (index >= GW_MOST_COUNTERS) {
        GW_CONVERT_NOTE(c, TOO_MANY_COUNTERS);
        return GW_NONE;
    }
    return index < c->part.counters.count ? index : GW_PUSH(c->part.counters, counter);
}

void gw_convert_builtin_counters(struct gw_converter *c)
{
    struct gw_intern *strings = &c->part.strings;
    for (const struct gw_counter_info *is = gw_counters; is < gw_counters + GW_COUNTER_COUNT; is++)
        gw_convert_counter(c, (struct gw_rec_counter){gw_intern_text(strings, is->name),
                                                      gw_intern_text(strings, is->units),
                                                      gw_intern_text(strings, is->description),
                                                      is->scope, is->kind});
}

uint32_t gw_convert_counter_of(const struct gw_converter *c, uint32_t id,
                               enum gw_counter_scope scope)
{
    uint32_t index = gw_defined(c, GW_REC_COUNTER, id);
    return index != GW_NONE && c->part.counters.at[index].scope == scope ? index : GW_NONE;
}

void gw_write_metric(struct gw_timeline *t, int64_t time, uint32_t counter, double value)
{
    if (isnan(value))
        return;
    gw_event_metric(&t->file, &t->converter->attributes, gw_timeline_at(t, time), counter, value);
    if (gw_map_get(&t->metrics, counter) == GW_NONE)
        gw_map_set(&t->metrics, counter,
                   GW_PUSH(t->converter->part.recorders, {t->location, counter}));
}

void gw_series_begin(struct gw_converter *c, struct gw_part_series series)
{
    series.offset = c->counters.series_words;
    GW_PUSH(c->part.series, series);
}

void gw_series_add_row(struct gw_converter *c, int64_t time, const double *values)
{
    struct gw_part_series *series = &GW_LAST(c->part.series);
    /* Closing the file reports any failure. */
    fwrite(&time, sizeof time, 1, c->counters.series);
    fwrite(values, sizeof *values, series->width, c->counters.series);
    c->counters.series_words += 1 + series->width;
    series->rows++;
}

void gw_convert_reading(struct gw_converter *c, struct gw_timeline *t, uint32_t tid,
                        const struct gw_record *record, int64_t time)
{
    const struct gw_rec_reading *reading = record->payload;
    uint32_t device = gw_defined(c, GW_REC_DEVICE, reading->device);
    uint32_t counter = gw_convert_counter_of(c, record->argument,
                                             reading->device ? GW_SCOPE_DEVICE : GW_SCOPE_THREAD);
    if (counter == GW_NONE || (reading->device ? device == GW_NONE : !t) || isnan(reading->value))
        return;
    if (reading->device) {
        time = gw_local_time(c, reading->time);
    } else {
        gw_write_metric(t, time, counter, reading->value);
        time = t->now;
    }
    gw_spool_add(&c->spool, &(struct gw_row){
                                reading->device ? GW_ROW_DEVICE_READING : GW_ROW_THREAD_READING,
                                c->process.index, gw_pair(reading->device ? device : tid, counter),
                                time, time, .values = {reading->value}});
}

void gw_convert_pc_samples(struct gw_converter *c, struct gw_rec_pc_samples samples)
{
    struct gw_part_pc_samples key = {c->process.index, 0, samples};
    key.is.count = 0;
    uint32_t index = gw_intern(&c->counters.instructions, &key, sizeof key);
    if (index == c->part.pc_samples.count)
        GW_PUSH(c->part.pc_samples, key);
    c->part.pc_samples.at[index].is.count += samples.count;
}
