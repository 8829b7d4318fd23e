/* window.c - what --from, --to and --ranks leave of a trace */
#include <math.h>

#include "trace/trace.h"
#include "util/figure.h"
#include "util/ranks.h"
#include "util/ticks.h"

bool gw_window_choose(struct gw_window *window, const struct gw_trace *trace, double from,
                      double to, const char *ranks, struct gw_error *error)
{
    *window =
        (struct gw_window){llround(fmin(from * GW_NS_PER_S, trace->length)), trace->length, ranks};
    if (to >= 0)
        window->to = llround(fmin(to * GW_NS_PER_S, trace->length));
    if (to >= 0 && to <= from)
        return gw_fail(error, "--to must be later than --from");
    if (from > 0 && window->from >= trace->length)
        return gw_fail(error, "--from is past the end of %s, which lasts %s", trace->anchor,
                       GW_TIME(trace->length));
    GW_EACH (rank, trace->ranks)
        if (gw_ranks_have(ranks, rank->rank))
            return true;
    return gw_fail(error, "--ranks names none of the ranks in %s, which go from %d to %d",
                   trace->anchor, trace->ranks.at->rank, GW_LAST(trace->ranks).rank);
}
