/* words.c - naming ranks, places and work in a sentence */
#include <stdarg.h>

#include "analysis/report/author.h"
#include "record/record.h"

const char *gw_say(struct gw_author *a, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        gw_die("out of memory");
    GW_PUSH(a->texts, text);
    return text;
}

const char *gw_say_entry(struct gw_author *a, const struct gw_entry *entry)
{
    if (entry->kind == GW_ENTRY_END)
        return "the end";
    if (entry->kind == GW_ENTRY_COPY)
        return gw_say(a, "copy %s", gw_direction_label(entry->site));
    const char *label = a->trace->regions.at[entry->region].label;
    if (entry->kind == GW_ENTRY_KERNEL)
        return gw_say(a, "kernel %s", label);
    if (entry->site == GW_NONE)
        return label;
    char *site = gw_trace_site(a->trace, entry->site);
    const char *text =
        gw_say(a, "%s %s %s", label, a->trace->contexts.at[entry->site].line ? "at" : "in", site);
    free(site);
    return text;
}

const char *gw_say_activity(struct gw_author *a, const struct gw_entry *entry, bool before)
{
    bool on_gpu = entry->kind == GW_ENTRY_KERNEL || entry->kind == GW_ENTRY_COPY;
    if (!before)
        return gw_say_entry(a, entry);
    return gw_say(a, "%s before %s", on_gpu ? "delay" : "code", gw_say_entry(a, entry));
}

const char *gw_say_node(const struct gw_author *a, uint32_t rank)
{
    const struct gw_trace *trace = a->trace;
    uint32_t group = trace->locations.at[trace->ranks.at[rank].first_location].group;
    uint32_t node = trace->groups.at[group].node;
    return node == GW_NONE ? "" : trace->places.at[node].name;
}

uint32_t gw_device_of(const struct gw_author *a, uint32_t rank)
{
    const struct gw_trace_rank *is = &a->trace->ranks.at[rank];
    const struct gw_trace_location *first = &a->trace->locations.at[is->first_location];
    uint64_t most = 0;
    uint32_t device = GW_NONE;
    for (const struct gw_trace_location *at = first; at < first + is->location_count; at++)
        if (at->kind == GW_TRACE_STREAM && at->events > most &&
            a->trace->groups.at[at->group].device != GW_NONE) {
            most = at->events;
            device = a->trace->groups.at[at->group].device;
        }
    return device;
}

const char *gw_say_rank(struct gw_author *a, uint32_t rank)
{
    uint32_t device = gw_device_of(a, rank);
    const char *node = gw_say_node(a, rank);
    const char *gpu = device == GW_NONE ? "" : a->trace->places.at[device].name;
    if (!*node || !a->trace->ranks.at[rank].recorded)
        return gw_say(a, "Rank %d", gw_rank_number(a, rank));
    /* Score-P names a device by its bare index. */
    const char *joint = !*gpu ? "" : *gpu >= '0' && *gpu <= '9' ? ", GPU " : ", ";
    return gw_say(a, "Rank %d (%s%s%s)", gw_rank_number(a, rank), node, joint, gpu);
}

const char *gw_say_ranks(struct gw_author *a, const uint32_t *ranks, size_t count)
{
    int32_t *numbers = gw_zalloc(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = gw_rank_number(a, ranks[i]);
    GW_PUSH(a->texts, gw_text_ranks(numbers, count));
    free(numbers);
    return GW_LAST(a->texts);
}
