/* figure.c - short forms of numbers for people */
#include "util/figure.h"

#include <inttypes.h>
#include <stdio.h>

#include "util/vec.h"

static struct gw_figure scaled(double value, double step, const char *const *units, size_t count)
{
    struct gw_figure figure;
    size_t unit = 0;
    for (; unit + 1 < count && value >= step; unit++)
        value /= step;
    int decimals = !unit || value >= 100 ? 0 : value >= 10 ? 1 : 2;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, units[unit]);
    return figure;
}

struct gw_figure gw_figure_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    return scaled(bytes, 1024, units, GW_LENGTH(units));
}

struct gw_figure gw_figure_time(int64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return scaled(ns, 1000, units, GW_LENGTH(units));
}

struct gw_figure gw_figure_count(uint64_t count)
{
    struct gw_figure figure = {{0}};
    char digits[24], *out = figure.text;
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return figure;
}
