/* mode.h - what a job leaves: --mode */
#ifndef GW_MODE_H
#define GW_MODE_H

#include <string.h>

/* Digests store the number. */
enum gw_output_mode { GW_TRACE_MODE, GW_JOURNAL_MODE, GW_SUMMARY_MODE };

static inline const char *gw_mode_name(enum gw_output_mode mode)
{
    return mode == GW_TRACE_MODE ? "trace" : mode == GW_JOURNAL_MODE ? "journal" : "summary";
}

/* NULL is the default. */
static inline enum gw_output_mode gw_mode_named(const char *name)
{
    enum gw_output_mode mode = name ? GW_SUMMARY_MODE : GW_TRACE_MODE;
    while (mode && strcmp(name, gw_mode_name(mode)) != 0)
        mode--;
    return mode;
}

#endif
