/* log.c - messages on stderr, and ending the process with one */
#include "util/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *death_remedy, *death_scratch;
static void (*death_tidy)(const char *);

enum gw_log_level gw_log_level = GW_LOG_WARNING;

void gw_log_set_level(const char *name)
{
    static const char *const names[] = {"fatal", "error", "warning", "info"};
    for (gw_log_level = 0; gw_log_level < GW_LOG_TRACE && strcmp(name, names[gw_log_level]);)
        gw_log_level++;
}

static void print_line(const char *remedy, const char *format, va_list arguments)
{
    char text[3072];
    vsnprintf(text, sizeof text, format, arguments);
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    dprintf(STDERR_FILENO, "gpuwrap: %s%s%s\n", text, remedy ? "; " : "", remedy ? remedy : "");
}

#define PRINT_LINE(remedy)                                                                         \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    print_line(remedy, format, arguments);                                                         \
    va_end(arguments)

void gw_warn(const char *format, ...)
{
    if (gw_log_level == GW_LOG_FATAL)
        return;
    PRINT_LINE(NULL);
}

void gw_die(const char *format, ...)
{
    PRINT_LINE(death_remedy);
    void (*tidy)(const char *) = death_tidy;
    death_tidy = NULL; /* it may come to die itself */
    if (tidy)
        tidy(death_scratch);
    /* OTF2 and HDF5 are not safe to shut down after a failed write. */
    _exit(GW_EXIT_FAILURE);
}

void gw_usage_error(const char *format, ...)
{
    PRINT_LINE(NULL);
    _exit(GW_EXIT_USAGE);
}

void gw_on_death(const char *remedy)
{
    death_remedy = remedy;
}

void gw_tidy_on_death(void (*tidy)(const char *), const char *scratch)
{
    death_tidy = tidy;
    death_scratch = scratch;
}
