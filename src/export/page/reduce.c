/* reduce.c - the window in bins: each lane's cells, exact totals by region, and which ranks are odd
 */
#include <math.h>

#include "export/page/parts.h"
#include "util/progress.h"

struct total {
    uint32_t bin, region;
    uint64_t calls;   /* that start after the bin's start, up to its end */
    uint64_t carried; /* calls that are open at its start */
    int64_t time, self;
};

struct reducer {
    struct gw_page *page;
    GW_VEC(struct total) totals;
    struct gw_map total_of;

    /* Of the lane that is being read. */
    int64_t now;
    int64_t *group_times; /* [group][bin] */
    uint32_t *leaders;    /* by bin: the region with the most time, from 1 */
    uint32_t bin;
    int64_t *name_times; /* in `bin` */
    GW_VEC(uint32_t) names;

    uint16_t *shares; /* [rank][group][bin], over the rank's lanes */
};

static struct total *total_of(struct reducer *r, uint32_t bin, uint32_t name)
{
    uint32_t index = GW_FIND_OR_PUSH(&r->total_of, gw_pair(bin, name), r->totals,
                                     {bin, .region = gw_page_region(r->page, name)});
    return &r->totals.at[index];
}

/* The part of `amount` that lies before a time, if it is spread evenly over the slice. */
static uint64_t part_before(const struct gw_slice *slice, int64_t time, uint64_t amount)
{
    if (time <= slice->start || time >= slice->end)
        return time <= slice->start ? 0 : amount;
    return (__uint128_t)amount * (time - slice->start) / (slice->end - slice->start);
}

static void add_to_totals(struct reducer *r, const struct gw_slice *slice)
{
    const struct gw_page *page = r->page;
    bool spread = slice->totals.calls > 1 && slice->end > slice->start;
    uint32_t last = gw_page_bin(page, GW_MIN(slice->end, page->window.to));
    for (uint32_t bin = gw_page_bin(page, GW_MAX(slice->start - 1, page->window.from)); bin <= last;
         bin++) {
        int64_t from = gw_page_edge(page, bin), to = gw_page_edge(page, bin + 1);
        int64_t time = part_before(slice, to, slice->totals.total) -
                       part_before(slice, from, slice->totals.total);
        struct total *total = total_of(r, bin, slice->name);
        if (spread)
            total->calls += part_before(slice, to, slice->totals.calls) -
                            part_before(slice, from, slice->totals.calls);
        else if (slice->start > from)
            total->calls += slice->totals.calls;
        else
            total->carried += slice->totals.calls;
        total->time += time;
        total->self += time;
        if (slice->parent != GW_NONE)
            total_of(r, bin, slice->parent)->self -= time;
    }
}

static void close_bin(struct reducer *r)
{
    uint32_t leader = GW_NONE;
    GW_EACH (name, r->names)
        if (leader == GW_NONE || r->name_times[*name] > r->name_times[leader])
            leader = *name;
    if (leader != GW_NONE)
        r->leaders[r->bin] = gw_page_region(r->page, leader) + 1;
    GW_EACH (name, r->names)
        r->name_times[*name] = 0;
    r->names.count = 0;
}

/* The lane has been in `name`, and in nothing inside it, since the last call. */
static void advance(struct reducer *r, uint32_t name, int64_t time)
{
    const struct gw_page *page = r->page;
    time = GW_MIN(GW_MAX(time, page->window.from), page->window.to);
    while (name != GW_NONE && r->now < time) {
        uint32_t bin = gw_page_bin(page, r->now);
        int64_t length = GW_MIN(time, gw_page_edge(page, bin + 1)) - r->now;
        if (bin != r->bin)
            close_bin(r);
        r->bin = bin;
        if (!r->name_times[name])
            GW_PUSH(r->names, name);
        r->name_times[name] += length;
        r->group_times[page->source->names.at[name].group * page->bins + bin] += length;
        r->now += length;
    }
    r->now = time;
}

static void on_begin(void *self, const struct gw_slice *slice)
{
    advance(self, slice->parent, slice->start);
}

static void on_end(void *self, const struct gw_slice *slice)
{
    struct reducer *r = self;
    struct gw_page_lane *lane = &r->page->lanes[slice->location];
    lane->items++;
    lane->depth = GW_MAX(lane->depth, slice->depth + 1);
    advance(r, slice->name, slice->end);
    add_to_totals(r, slice);
}

static void on_message(void *self, const struct gw_message_end *end)
{
    struct gw_page *page = ((struct reducer *)self)->page;
    page->lanes[end->location].items += end->sends;
    gw_traffic_add(&page->traffic, page, end);
    gw_traffic_add(&page->timed_traffic, page, end);
}

static void on_counter(void *self, uint32_t series, int64_t from, int64_t to, double value)
{
    struct gw_page *page = ((struct reducer *)self)->page;
    page->lanes[((struct gw_curve *)gw_interned(&page->source->series, series))->location].items++;
    gw_page_add_to_envelope(page, series, from, to, value);
}

/* The groups that the lane has, their shares of each bin, and each bin's leader. */
static void put_cells(struct reducer *r, struct gw_page_lane *lane, uint16_t *rank_shares)
{
    struct gw_page *page = r->page;
    size_t bins = page->bins, cells = GW_GROUP_COUNT * bins;
    unsigned groups = 0;
    close_bin(r);
    for (size_t cell = 0; cell < cells; cell++)
        if (r->group_times[cell])
            groups |= 1u << cell / bins;
    lane->cells = page->reduced.count;
    gw_put_number(&page->reduced, groups);
    for (int group = 0; group < GW_GROUP_COUNT; group++) {
        for (size_t bin = 0, cell = group * bins; groups >> group & 1 && bin < bins;
             bin++, cell++) {
            double length = GW_MAX(gw_page_edge(page, bin + 1) - gw_page_edge(page, bin), 1);
            uint8_t share = lround(GW_FULL_SHARE * (r->group_times[cell] / length));
            GW_PUSH(page->reduced, share);
            rank_shares[cell] = GW_MIN(rank_shares[cell] + share, UINT16_MAX);
            lane->busy += r->group_times[cell];
        }
    }
    for (size_t bin = 0; groups && bin < bins; bin++)
        gw_put_number(&page->reduced, r->leaders[bin]);
    memset(r->group_times, 0, cells * sizeof *r->group_times);
    memset(r->leaders, 0, bins * sizeof *r->leaders);
}

/* How far each rank's shares lie from the mean of all. Squares make a short, large difference
 * count. */
static void find_oddness(const struct reducer *r)
{
    struct gw_page *page = r->page;
    size_t ranks = page->source->ranks.count, cells = (size_t)GW_GROUP_COUNT * page->bins;
    double *means = gw_zalloc(cells, sizeof *means);
    for (size_t rank = 0; rank < ranks; rank++)
        for (size_t cell = 0; cell < cells; cell++)
            means[cell] += r->shares[rank * cells + cell];
    for (size_t cell = 0; cell < cells; cell++)
        means[cell] /= ranks;
    for (size_t rank = 0; rank < ranks; rank++) {
        double sum = 0;
        for (size_t cell = 0; cell < cells; cell++) {
            double difference = r->shares[rank * cells + cell] - means[cell];
            sum += difference * difference;
        }
        page->oddness[rank] = sqrt(sum / page->bins) / GW_FULL_SHARE;
    }
    free(means);
}

static void put_totals(const struct reducer *r)
{
    gw_buffer *out = &r->page->reduced;
    r->page->profile = out->count;
    gw_put_number(out, r->totals.count);
    GW_EACH (total, r->totals) {
        uint64_t numbers[] = {total->bin,     total->region, total->calls,
                              total->carried, total->time,   GW_MAX(total->self, 0)};
        for (size_t i = 0; i < GW_LENGTH(numbers); i++)
            gw_put_number(out, numbers[i]);
    }
}

void gw_page_reduce(struct gw_page *page)
{
    struct gw_source *source = page->source;
    size_t cells = (size_t)GW_GROUP_COUNT * page->bins;
    struct reducer r = {
        page,
        .group_times = gw_zalloc(cells, sizeof *r.group_times),
        .leaders = gw_zalloc(page->bins, sizeof *r.leaders),
        .name_times = gw_zalloc(source->names.count, sizeof *r.name_times),
        .shares = gw_zalloc(source->ranks.count * cells, sizeof *r.shares),
    };
    struct gw_progress progress = gw_progress_begin("drawing the page", source->ranks.count);
    GW_EACH (rank, source->ranks) {
        size_t index = rank - source->ranks.at;
        gw_progress_show(&progress, index);
        for (uint32_t i = rank->first_location; i < rank->first_location + rank->location_count;
             i++) {
            r.now = page->window.from;
            gw_walk(source, i, 1,
                    &(struct gw_sink){&r, on_begin, on_end, on_message, .counter = on_counter});
            put_cells(&r, &page->lanes[i], r.shares + index * cells);
            page->items += page->lanes[i].items;
        }
    }
    gw_progress_end(&progress);
    find_oddness(&r);
    put_totals(&r);
    free(r.totals.at);
    gw_map_free(&r.total_of);
    free(r.group_times);
    free(r.leaders);
    free(r.name_times);
    free(r.names.at);
    free(r.shares);
}
