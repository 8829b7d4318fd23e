/* detail.c - single slices, counter values and arrows, for the ranks that the page has in full */
#include "export/page/parts.h"

/* A list that is still growing, as those of a rank do side by side. */
struct list {
    gw_buffer bytes;
    uint64_t count;
    int64_t last_end;
};

/* One end of an arrow. */
struct end {
    uint64_t link, bytes;
    int64_t time;
    uint32_t lane, tag;
    bool is_target, is_launch;
};

struct detailer {
    struct gw_page *page;
    struct gw_traffic *sends;
    uint32_t first_location;
    uint64_t room;
    struct list *slices;  /* by location, from the first */
    struct list *samples; /* by series */
    GW_VEC(uint32_t) sampled;
    GW_VEC(struct end) ends;
    gw_buffer fields;
};

static uint32_t string_of(struct gw_page *page, const char *text)
{
    uint32_t number = gw_text_number(&page->string_numbers, text);
    return number == page->strings.count ? GW_PUSH(page->strings, text) : number;
}

/* A rank's window was chosen for an even pace. A burst in it ends it early. */
static void take_room(struct detailer *d, int64_t time)
{
    struct gw_window *window = &d->page->source->window;
    if (!d->room--)
        window->to = GW_MIN(window->to, time);
}

static void put_fields(struct detailer *d, gw_buffer *out, const struct gw_slice *slice)
{
    d->fields.count = 0;
    GW_EACH (field, slice->fields) {
        gw_put_number(&d->fields, string_of(d->page, field->name));
        gw_put_number(&d->fields, field->type);
        if (field->type == GW_FIELD_REAL)
            gw_put_fixed(&d->fields, field->number);
        else
            gw_put_number(&d->fields, field->type == GW_FIELD_TEXT ? string_of(d->page, field->text)
                                                                   : field->number);
    }
    gw_put_number(out, d->fields.count);
    gw_put_bytes(out, d->fields.at, d->fields.count);
}

static void on_end(void *self, const struct gw_slice *slice)
{
    struct detailer *d = self;
    struct list *list = &d->slices[slice->location - d->first_location];
    bool folded = slice->totals.total != slice->end - slice->start;
    gw_put_number(&list->bytes, slice->depth);
    gw_put_number(&list->bytes, gw_page_region(d->page, slice->name));
    gw_put_number(&list->bytes, slice->end - list->last_end);
    gw_put_number(&list->bytes, slice->end - slice->start);
    gw_put_number(&list->bytes, 2 * slice->totals.calls + folded);
    if (folded)
        gw_put_number(&list->bytes, slice->totals.total);
    put_fields(d, &list->bytes, slice);
    list->last_end = slice->end;
    take_room(d, slice->end);
    list->count++;
    if (slice->link)
        GW_PUSH(d->ends, {slice->link, 0, slice->start, d->page->lanes[slice->location].index, 0,
                          gw_source_on_stream(d->page->source, slice->location), true});
}

static void on_message(void *self, const struct gw_message_end *end)
{
    struct detailer *d = self;
    if (d->sends)
        gw_traffic_add(d->sends, d->page, end);
    if (end->link)
        GW_PUSH(d->ends, {end->link, end->bytes, end->time, d->page->lanes[end->location].index,
                          end->tag, !end->sends, false});
}

static void on_counter(void *self, uint32_t series, int64_t from, int64_t to, double value)
{
    struct detailer *d = self;
    struct list *list = &d->samples[series];
    if (!list->count++)
        GW_PUSH(d->sampled, series);
    gw_put_number(&list->bytes, from - list->last_end);
    gw_put_number(&list->bytes, to - from);
    gw_put_fixed(&list->bytes, gw_bits_of(value));
    list->last_end = to;
    take_room(d, to);
}

/* Returns where it is in the page's bytes. */
static size_t finish(struct gw_page *page, struct list *list)
{
    size_t offset = page->bytes.count;
    gw_put_number(&page->bytes, list->count);
    gw_put_bytes(&page->bytes, list->bytes.at, list->bytes.count);
    free(list->bytes.at);
    return offset;
}

static void read_rank(struct detailer *d, const struct gw_trace_rank *rank)
{
    struct gw_page *page = d->page;
    struct gw_page_lane *lanes = &page->lanes[d->first_location = rank->first_location];
    d->slices = gw_zalloc(rank->location_count, sizeof *d->slices);
    d->room = lanes->room;
    page->source->window.from = lanes->from;
    page->source->window.to = lanes->to;
    gw_walk(page->source, rank->first_location, rank->location_count,
            &(struct gw_sink){d, NULL, on_end, on_message, on_counter, .fields = true,
                              .message_fields = true, .links = true});
    for (uint32_t i = 0; i < rank->location_count; i++) {
        lanes[i].slices = finish(page, &d->slices[i]);
        lanes[i].to = page->source->window.to;
    }
    page->source->window = page->window;
    GW_EACH (series, d->sampled) {
        page->series.at[*series].samples = finish(page, &d->samples[*series]);
        page->series.at[*series].exact = true;
    }
    d->sampled.count = 0;
    free(d->slices);
}

static int by_link(const void *first, const void *second)
{
    const struct end *a = first, *b = second;
    return a->link != b->link ? GW_COMPARE(a->link, b->link)
                              : GW_COMPARE(a->is_target, b->is_target);
}

struct arrow {
    const struct end *source, *target;
};

static int by_start(const void *first, const void *second)
{
    return GW_COMPARE(((const struct arrow *)first)->source->time,
                      ((const struct arrow *)second)->source->time);
}

/* Ends whose sizes differ were mispaired by an archive that lacks others. */
static void put_arrows(struct detailer *d)
{
    GW_VEC(struct arrow) arrows = {0};
    const struct end *source = NULL;
    GW_SORT(d->ends, by_link);
    GW_EACH (end, d->ends) {
        if (end->lane != GW_NONE && !end->is_target)
            source = end;
        else if (end->lane != GW_NONE && source && source->link == end->link &&
                 source->bytes == end->bytes)
            GW_PUSH(arrows, {source, end});
    }
    GW_SORT(arrows, by_start);
    struct list list = {.count = arrows.count};
    GW_EACH (arrow, arrows) {
        source = arrow->source;
        uint64_t numbers[] = {source->is_launch, source->lane, arrow->target->lane,
                              source->bytes,     source->tag,  source->time - list.last_end};
        for (size_t i = 0; i < GW_LENGTH(numbers); i++)
            gw_put_number(&list.bytes, numbers[i]);
        gw_put_signed(&list.bytes, arrow->target->time - source->time);
        list.last_end = source->time;
    }
    d->page->arrows = finish(d->page, &list);
    free(arrows.at);
}

void gw_page_detail(struct gw_page *page, struct gw_traffic *sends)
{
    struct detailer d = {page, sends, .samples = gw_zalloc(page->series.count, sizeof *d.samples)};
    GW_EACH (rank, page->source->ranks)
        if (page->lanes[rank->first_location].exact)
            read_rank(&d, rank);
    put_arrows(&d);
    free(d.samples);
    free(d.sampled.at);
    free(d.ends.at);
    free(d.fields.at);
}
