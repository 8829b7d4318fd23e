/* samples.c - reading a sample's attributes, and walking up its stack */
#include "trace/samples.h"

static uint32_t string_of(const struct gw_trace *trace, const struct gw_event *event,
                          enum gw_attribute attribute)
{
    const struct gw_value *value = gw_event_attribute(trace, event, attribute);
    return value && value->type == OTF2_TYPE_STRING ? value->number : GW_NONE;
}

/* A state of a later release is at least no running. */
static enum gw_thread_state state_of(const struct gw_trace *trace, uint32_t label)
{
    for (int state = 0; state < GW_THREAD_STATE_COUNT; state++)
        if (label == GW_NONE || !strcmp(gw_thread_state_label(state), trace->strings.at[label]))
            return state;
    return GW_THREAD_BLOCKED;
}

struct gw_thread_sample gw_thread_sample_of(const struct gw_trace *trace,
                                            const struct gw_event *event)
{
    uint64_t duration = gw_event_number(trace, event, GW_ATTRIBUTE_DURATION, 0);
    return (struct gw_thread_sample){
        event->time,
        GW_MIN(duration, (uint64_t)GW_MAX(event->time, 0)),
        gw_event_number(trace, event, GW_ATTRIBUTE_PROCESS_ID, 0),
        gw_event_number(trace, event, GW_ATTRIBUTE_THREAD_ID, 0),
        event->subject,
        state_of(trace, string_of(trace, event, GW_ATTRIBUTE_STATE)),
        string_of(trace, event, GW_ATTRIBUTE_SYSTEM_CALL),
        string_of(trace, event, GW_ATTRIBUTE_OBJECT),
        gw_event_attribute(trace, event, GW_ATTRIBUTE_PRESUMED),
    };
}

struct gw_recent_sample gw_sample_recall(struct gw_recent_samples *recent,
                                         const struct gw_thread_sample *sample,
                                         struct gw_recent_sample present)
{
    struct gw_recent_sample *kept =
        &recent->at[gw_hash_word(0, gw_pair(sample->thread, sample->context)) %
                    GW_LENGTH(recent->at)];
    present.thread = sample->thread;
    present.context = sample->context;
    if (!sample->is_presumed)
        return *kept = present;
    bool is_known =
        kept->thread && kept->thread == sample->thread && kept->context == sample->context;
    bool has_moved_on =
        present.call != GW_NONE && present.call != kept->call && sample->state == GW_THREAD_READY;
    if (is_known && !has_moved_on)
        return *kept;
    present.context = present.call == GW_NONE ? sample->context : present.site;
    return present;
}

bool gw_is_runtimes_own(const struct gw_trace *trace, uint32_t context)
{
    bool in_runtime = false;
    for (; context != GW_NONE; context = trace->contexts.at[context].parent) {
        const struct gw_trace_context *at = &trace->contexts.at[context];
        bool is_unnamed =
            at->region != GW_NONE && trace->regions.at[at->region].cls == GW_CLASS_UNNAMED_CODE;
        /* The root of a stack that was cut has no name either, and is no code. */
        if (gw_frame_has_meaning(trace, context) ||
            (is_unnamed && (at->parent != GW_NONE || !in_runtime)))
            return false;
        in_runtime = true;
    }
    return true;
}

bool gw_frame_has_meaning(const struct gw_trace *trace, uint32_t context)
{
    uint32_t region = trace->contexts.at[context].region;
    return region != GW_NONE && (trace->regions.at[region].cls == GW_CLASS_FUNCTION ||
                                 trace->regions.at[region].cls == GW_CLASS_LIBRARY_FUNCTION);
}

uint32_t gw_meaningful_frame(const struct gw_trace *trace, uint32_t context)
{
    while (context != GW_NONE && !gw_frame_has_meaning(trace, context))
        context = trace->contexts.at[context].parent;
    return context;
}

uint32_t gw_calling_frame(const struct gw_trace *trace, uint32_t context, uint32_t site)
{
    const struct gw_trace_context *contexts = trace->contexts.at;
    for (uint32_t at = context; site != GW_NONE && at != GW_NONE; at = contexts[at].parent)
        if (contexts[at].region == contexts[site].region)
            return gw_meaningful_frame(trace, at);
    return gw_meaningful_frame(trace, context);
}
