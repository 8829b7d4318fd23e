/* words.c - naming ranks, places and work in a sentence */
#include <stdarg.h>

#include "analysis/report/draft.h"
#include "record/record.h"

const char *gw_say(struct gw_draft *d, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    size_t size = vsnprintf(NULL, 0, format, arguments) + 1;
    char *text = gw_zalloc(size, 1);
    vsnprintf(text, size, format, again);
    va_end(again);
    va_end(arguments);
    GW_PUSH(d->texts, text);
    return text;
}

void gw_forget_words(struct gw_draft *d)
{
    while (d->texts.count)
        free(d->texts.at[--d->texts.count]);
}

const char *gw_say_entry(struct gw_draft *d, const struct gw_entry *entry)
{
    if (entry->kind == GW_ENTRY_END)
        return "the end";
    if (entry->kind == GW_ENTRY_COPY)
        return gw_say(d, "copy %s", gw_direction_label(entry->site));
    const char *label = d->trace->regions.at[entry->region].label;
    if (entry->kind == GW_ENTRY_KERNEL)
        return gw_say(d, "kernel %s", label);
    return gw_say_call(d, entry->region, gw_entry_context(entry));
}

const char *gw_say_call(struct gw_draft *d, uint32_t region, uint32_t context)
{
    const char *label = d->trace->regions.at[region].label;
    if (context == GW_NONE)
        return label;
    char *site = gw_trace_site(d->trace, context);
    bool has_line = d->trace->contexts.at[gw_trace_telling_frame(d->trace, context)].line;
    const char *text = gw_say(d, "%s %s %s", label, has_line ? "at" : "in", site);
    free(site);
    return text;
}

const char *gw_say_frame(struct gw_draft *d, uint32_t frame)
{
    const struct gw_trace *trace = d->trace;
    const struct gw_trace_context *at = &trace->contexts.at[frame];
    uint32_t caller = gw_meaningful_frame(trace, at->parent);
    while (caller != GW_NONE && trace->contexts.at[caller].region == at->region)
        caller = gw_meaningful_frame(trace, trace->contexts.at[caller].parent);
    const char *line = at->line ? gw_say(d, "%s:%u", basename(at->file), at->line) : "";
    const char *from = caller == GW_NONE
                           ? ""
                           : gw_say(d, "%sfrom %s", *line ? ", " : "",
                                    trace->regions.at[trace->contexts.at[caller].region].label);
    const char *name = at->region == GW_NONE ? "?" : trace->regions.at[at->region].label;
    return *line || *from ? gw_say(d, "%s (%s%s)", name, line, from) : name;
}

const char *gw_say_activity(struct gw_draft *d, const struct gw_entry *entry, bool before)
{
    bool on_gpu = entry->kind == GW_ENTRY_KERNEL || entry->kind == GW_ENTRY_COPY;
    if (!before)
        return gw_say_entry(d, entry);
    return gw_say(d, "%s before %s", on_gpu ? "delay" : "code", gw_say_entry(d, entry));
}

uint32_t gw_device_of(const struct gw_draft *d, uint32_t rank)
{
    const struct gw_trace_rank *is = &d->trace->ranks.at[rank];
    const struct gw_trace_location *first = &d->trace->locations.at[is->first_location];
    uint64_t most = 0;
    uint32_t device = GW_NONE;
    for (const struct gw_trace_location *at = first; at < first + is->location_count; at++)
        if (at->kind == GW_TRACE_STREAM && at->events > most &&
            d->trace->groups.at[at->group].device != GW_NONE) {
            most = at->events;
            device = d->trace->groups.at[at->group].device;
        }
    return device;
}

static const char *say_program(struct gw_draft *d, uint32_t rank)
{
    return d->trace->programs.count > 1
               ? gw_say(d, " of program %u", d->trace->ranks.at[rank].program + 1)
               : "";
}

const char *gw_say_rank(struct gw_draft *d, uint32_t rank)
{
    uint32_t device = gw_device_of(d, rank);
    const char *node = gw_trace_node(d->trace, d->trace->ranks.at[rank].first_location);
    const char *gpu = device == GW_NONE ? "" : d->trace->places.at[device].name;
    if (!*node || !d->trace->ranks.at[rank].recorded)
        return gw_say(d, "Rank %d%s", gw_own_number(d, rank), say_program(d, rank));
    /* Score-P names a device by its bare index. */
    const char *joint = !*gpu ? "" : *gpu >= '0' && *gpu <= '9' ? ", GPU " : ", ";
    return gw_say(d, "Rank %d%s (%s%s%s)", gw_own_number(d, rank), say_program(d, rank), node,
                  joint, gpu);
}

const char *gw_say_ranks(struct gw_draft *d, const uint32_t *ranks, size_t count)
{
    int32_t *numbers = gw_zalloc(count, sizeof *numbers);
    const char *text = "";
    for (size_t done = 0; done < count;) {
        uint32_t first = ranks[done];
        size_t taken = 0;
        while (done < count && ranks[done] < gw_program_of(d, first)->end)
            numbers[taken++] = gw_own_number(d, ranks[done++]);
        char *own = gw_text_ranks(numbers, taken);
        text = gw_say(d, "%s%s%s%s", text, *text ? ", " : "", own, say_program(d, first));
        free(own);
    }
    free(numbers);
    return text;
}
