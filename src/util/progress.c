/* progress.c - a line that says how far long work has got */
#include "util/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "util/ticks.h"
#include "util/vec.h"

#define QUIET_NS (GW_NS_PER_S / 2)
#define REDRAW_NS (GW_NS_PER_S / 10)
#define CLEAR_LINE "\r\033[K"

struct gw_progress gw_progress_begin(const char *what, uint64_t total)
{
    int64_t due = isatty(STDERR_FILENO) ? gw_clock_ns(CLOCK_MONOTONIC) + QUIET_NS : INT64_MAX;
    return (struct gw_progress){what, GW_MAX(total, 1), due, false};
}

void gw_progress_show(struct gw_progress *progress, uint64_t done)
{
    int64_t now = gw_clock_ns(CLOCK_MONOTONIC);
    if (now < progress->due)
        return;
    progress->due = now + REDRAW_NS;
    progress->shown = true;
    dprintf(STDERR_FILENO, CLEAR_LINE "gpuwrap: %s: %.0f%%\r", progress->what,
            100.0 * GW_MIN(done, progress->total) / progress->total);
}

void gw_progress_end(struct gw_progress *progress)
{
    if (progress->shown)
        dprintf(STDERR_FILENO, CLEAR_LINE);
    progress->shown = false;
}
