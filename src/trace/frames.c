/* frames.c - choosing the frame that stands for a stack or a call path */
#include "trace/trace.h"

enum worth { ANY, RUNTIME, UNNAMED, BARE_MAIN, LIBRARY, OWN };

static enum worth worth_of(const struct gw_trace *trace, const struct gw_trace_context *frame)
{
    if (frame->region == GW_NONE)
        return ANY;
    const struct gw_trace_region *region = &trace->regions.at[frame->region];
    switch (region->cls) {
    case GW_CLASS_FUNCTION:
        return frame->line || strcmp(region->name, "main") != 0 ? OWN : BARE_MAIN;
    case GW_CLASS_LIBRARY_FUNCTION:
        return LIBRARY;
    case GW_CLASS_UNNAMED_CODE: /* a stripped file is still something to name */
        return *frame->file == '/' ? UNNAMED : ANY;
    default:
        return RUNTIME;
    }
}

uint32_t gw_trace_telling_frame(const struct gw_trace *trace, uint32_t context)
{
    uint32_t best = context;
    enum worth most = ANY;
    /* In a damaged archive, callers may form a circle. */
    for (size_t left = trace->contexts.count; left && context != GW_NONE && most != OWN; left--) {
        const struct gw_trace_context *frame = &trace->contexts.at[context];
        enum worth worth = worth_of(trace, frame);
        if (worth > most) {
            best = context;
            most = worth;
        }
        context = frame->parent;
    }
    return best;
}

char *gw_trace_site(const struct gw_trace *trace, uint32_t context)
{
    const struct gw_trace_context *site =
        &trace->contexts.at[gw_trace_telling_frame(trace, context)];
    if (site->line)
        return gw_format("%s:%u", basename(site->file), site->line);
    return gw_format("%s", site->region == GW_NONE ? "?" : trace->regions.at[site->region].label);
}
