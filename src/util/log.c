/* log.c - messages on stderr, and ending the process with one */
#include "util/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char *death_remedy;

enum gw_log_level gw_log_level = GW_LOG_WARNING;
bool gw_dies_in_silence;

void gw_log_set_level(const char *name)
{
    static const char *const names[] = {"fatal", "error", "warning", "info"};
    for (gw_log_level = 0; gw_log_level < GW_LOG_TRACE && strcmp(name, names[gw_log_level]);)
        gw_log_level++;
}

static void print_line(const char *origin, const char *remedy, const char *format,
                       va_list arguments)
{
    char text[3072];
    vsnprintf(text, sizeof text, format, arguments);
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    dprintf(STDERR_FILENO, "gpuwrap: %s%s%s%s\n", origin, text, remedy ? "; " : "",
            remedy ? remedy : "");
}

#define PRINT_LINE(origin, remedy)                                                                 \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    print_line(origin, remedy, format, arguments);                                                 \
    va_end(arguments)

void gw_warn(const char *format, ...)
{
    if (gw_log_level == GW_LOG_FATAL)
        return;
    PRINT_LINE("", NULL);
}

void gw_log(const char *format, ...)
{
    int saved = errno;
    char host[64] = "", origin[128];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    gethostname(host, sizeof host - 1);
    int second = now.tv_sec % (24 * 3600);
    snprintf(origin, sizeof origin, "[%02d:%02d:%02d.%03ldZ %s %s %d] ", second / 3600,
             second / 60 % 60, second % 60, now.tv_nsec / 1000000, host,
             program_invocation_short_name, getpid());
    errno = saved;
    PRINT_LINE(origin, NULL);
    errno = saved;
}

void gw_die(const char *format, ...)
{
    if (!gw_dies_in_silence) {
        PRINT_LINE("", death_remedy);
    }
    /* OTF2 and HDF5 are not safe to shut down after a failed write. */
    _exit(GW_EXIT_FAILURE);
}

static void (*usage_rescue)(void);

void gw_on_usage_error(void (*rescue)(void))
{
    usage_rescue = rescue;
}

void gw_end_for_usage(void)
{
    if (usage_rescue)
        usage_rescue();
    _exit(GW_EXIT_USAGE);
}

void gw_usage_error(const char *format, ...)
{
    PRINT_LINE("", NULL);
    gw_end_for_usage();
}

void gw_on_death(const char *remedy)
{
    death_remedy = remedy;
}
