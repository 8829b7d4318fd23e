/* filter.h - --kernel-include-regex, --kernel-exclude-regex and --kernel-iteration-range */
#ifndef GW_GPU_FILTER_H
#define GW_GPU_FILTER_H

#include "probe/probe.h"

/* Whether the filters choose the kernels that are traced, and not those that get counters. */
static inline bool gw_filter_is_for_trace(void)
{
    return gw_probe.modes & GW_MODE_FILTER_TRACE;
}

/* Counts a launch of the kernel with this symbol, and says whether the filters choose it. */
bool gw_filter_takes(const char *symbol);

/* The same for the trace, by the id of a kernel whose symbol has been told. */
void gw_filter_learn(uint32_t kernel, const char *symbol);
bool gw_filter_traces(uint32_t kernel);

#endif
