/* error.c - keeping the cause of a failure */
#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>

bool gw_fail(struct gw_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!gw_failed(error))
        vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}
