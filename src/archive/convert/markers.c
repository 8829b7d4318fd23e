/* markers.c - pushes, pops and marks on their thread; start/stop ranges into the spool */
#include "archive/convert/converter.h"

void gw_marker_attributes(struct gw_converter *c, enum gw_class cls, uint64_t id)
{
    const char *kind = cls == GW_CLASS_PUSH ? "push" : cls == GW_CLASS_RANGE ? "range" : "mark";
    GW_ATTRIBUTE(c, MARKER_KIND, StringRef, gw_convert_word(c, kind));
    GW_ATTRIBUTE(c, MARKER_ID, Uint64, id);
}

static void pop(struct gw_thread_state *t, uint32_t api, int64_t time)
{
    struct gw_converter *c = t->line.converter;
    if (api >= GW_API_COUNT || !t->open_markers[api]) {
        GW_CONVERT_NOTE(c, POPS_UNMATCHED, .count = 1);
        return;
    }
    size_t depth = t->line.frames.count - 1;
    while (!t->line.frames.at[depth].is_marker ||
           c->part.regions.at[t->line.frames.at[depth].region].api != api)
        depth--;
    gw_thread_close_region(t, depth, time);
}

/* Threads are converted one after another, so a stop may come before its start. */
static void add_half(struct gw_converter *c, struct gw_row half)
{
    struct gw_process_state *p = &c->process;
    uint32_t index = gw_map_get(&p->halves, half.range.id);
    if (index == GW_NONE) {
        gw_map_set(&p->halves, half.range.id, GW_POOL_ADD(p->half_rows, half));
        return;
    }
    struct gw_row *other = &p->half_rows.at[index];
    bool is_start = half.start != GW_NO_TIME;
    if (is_start == (other->start != GW_NO_TIME)) {
        GW_CONVERT_NOTE(c, STOPS_UNMATCHED, .count = 1);
        return;
    }
    struct gw_row whole = is_start ? half : *other;
    whole.end = GW_MAX(whole.start, is_start ? other->end : half.end);
    gw_spool_add(&c->spool, &whole);
    other->start = other->end = GW_NO_TIME;
    gw_map_remove(&p->halves, half.range.id);
    GW_POOL_DROP(p->half_rows, index);
}

void gw_convert_unmatched_ranges(struct gw_converter *c)
{
    GW_EACH (half, c->process.half_rows) {
        if (half->start != GW_NO_TIME) {
            half->end = GW_MAX(half->start, c->process.end);
            half->range.unfinished = true;
            gw_spool_add(&c->spool, half);
            GW_CONVERT_NOTE(c, RANGES_UNCLOSED, .count = 1);
        } else if (half->end != GW_NO_TIME) {
            GW_CONVERT_NOTE(c, STOPS_UNMATCHED, .count = 1);
        }
    }
}

void gw_convert_marker(struct gw_thread_state *t, const struct gw_record *record, int64_t time)
{
    struct gw_converter *c = t->line.converter;
    if (record->type == GW_REC_POP) {
        pop(t, record->argument, time);
        return;
    }
    uint64_t id = ((const struct gw_rec_value *)record->payload)->value;
    struct gw_row half = {GW_ROW_RANGE, c->process.index, 0, GW_NO_TIME, time, .range.id = id};
    if (record->type == GW_REC_RANGE_STOP) {
        add_half(c, half);
        return;
    }
    uint32_t region = gw_convert_site(c, record->argument).region;
    if (record->type == GW_REC_RANGE_START) {
        half.start = time;
        half.range.region = region;
        add_half(c, half);
        return;
    }
    bool is_mark = record->type == GW_REC_MARK;
    gw_marker_attributes(c, is_mark ? GW_CLASS_MARK : GW_CLASS_PUSH, id);
    gw_timeline_enter(&t->line, &(struct gw_frame){region, .start = time, .is_marker = true}, true);
    if (is_mark)
        gw_timeline_leave(&t->line, time);
    else
        t->open_markers[c->part.regions.at[region].api]++;
}
