/* counters.c - each counter's lowest, mean and highest value in a bin, over all its series */
#include <math.h>

#include "export/page/parts.h"

static uint32_t counter_of(struct gw_page *page, const struct gw_curve *series)
{
    const char *name = page->source->trace->members.at[series->member].name;
    char *unit = gw_curve_unit(page->source, series);
    GW_EACH (counter, page->counters) {
        if (counter->name == name && !strcmp(counter->unit, unit)) {
            free(unit);
            return counter - page->counters.at;
        }
    }
    return GW_PUSH(page->counters, {series->member, name, unit,
                                    gw_zalloc(page->bins, sizeof(struct gw_page_spread))});
}

void gw_page_add_to_envelope(struct gw_page *page, uint32_t series, int64_t from, int64_t to,
                             double value)
{
    while (page->series.count <= series)
        GW_PUSH(page->series, {.counter = GW_NONE});
    uint32_t *counter = &page->series.at[series].counter;
    if (*counter == GW_NONE)
        *counter = counter_of(page, gw_interned(&page->source->series, series));
    uint32_t last = gw_page_bin(page, GW_MAX(from, to - 1));
    for (uint32_t bin = gw_page_bin(page, from); bin <= last; bin++) {
        struct gw_page_spread *spread = &page->counters.at[*counter].bins[bin];
        if (!spread->weight || value < spread->low) {
            spread->low = value;
            spread->low_series = series;
        }
        if (!spread->weight || value > spread->high) {
            spread->high = value;
            spread->high_series = series;
        }
        int64_t held =
            GW_MIN(to, gw_page_edge(page, bin + 1)) - GW_MAX(from, gw_page_edge(page, bin));
        spread->sum += value * GW_MAX(held, 1);
        spread->weight += GW_MAX(held, 1);
    }
}

static void put_envelope(struct gw_page *page, const struct gw_page_counter *counter)
{
    for (const struct gw_page_spread *bin = counter->bins; bin < counter->bins + page->bins;
         bin++) {
        gw_put_fixed(&page->bytes, gw_bits_of(bin->low));
        gw_put_fixed(&page->bytes, gw_bits_of(bin->weight ? bin->sum / bin->weight : NAN));
        gw_put_fixed(&page->bytes, gw_bits_of(bin->high));
        gw_put_number(&page->bytes, bin->low_series);
        gw_put_number(&page->bytes, bin->high_series);
    }
}

json_t *gw_page_finish_counters(struct gw_page *page, bool reduced)
{
    json_t *counters = json_array();
    GW_EACH (counter, page->counters) {
        json_array_append_new(
            counters, json_pack("{sI ss ss s[] so*}", "order", (json_int_t)counter->member, "name",
                                counter->name, "unit", counter->unit, "series", "envelope",
                                reduced ? json_integer(page->bytes.count) : NULL));
        if (reduced)
            put_envelope(page, counter);
        free(counter->unit);
        free(counter->bins);
    }
    GW_EACH (series, page->series)
        if (series->exact)
            json_array_append_new(
                json_object_get(json_array_get(counters, series->counter), "series"),
                json_pack("{sI sI}", "origin", (json_int_t)(series - page->series.at), "at",
                          (json_int_t)series->samples));
    return counters;
}
