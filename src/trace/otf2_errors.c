/* otf2_errors.c - the errors of the OTF2 library */
#include "trace/otf2_errors.h"

#include <otf2/otf2.h>
#include <stdio.h>

/* The library has one callback for the whole process. */
static _Thread_local struct gw_error *caught;
static _Thread_local const char *opening;
static _Thread_local jmp_buf *on_abort;

static OTF2_ErrorCode on_error(void *unused, const char *file, uint64_t line, const char *function,
                               OTF2_ErrorCode code, const char *format, va_list arguments)
{
    (void)unused, (void)file, (void)line, (void)function;
    char detail[1024] = "";
    if (code == OTF2_WARNING || code == OTF2_DEPRECATED)
        return code;
    if (format)
        vsnprintf(detail, sizeof detail, format, arguments);
    if (caught)
        gw_fail(caught, "%s: %s (%s)", opening, OTF2_Error_GetDescription(code), detail);
    if (code == OTF2_ABORT && on_abort)
        longjmp(*on_abort, 1);
    if (code == OTF2_ABORT || !caught)
        gw_warn("OTF2: %s (%s)", OTF2_Error_GetDescription(code), detail);
    return code;
}

void gw_otf2_catch_errors(struct gw_error *error, const char *trouble)
{
    caught = error;
    opening = trouble;
    on_abort = NULL;
    OTF2_Error_RegisterCallback(on_error, NULL);
}

void gw_otf2_escape_aborts(jmp_buf *escape)
{
    on_abort = escape;
}
