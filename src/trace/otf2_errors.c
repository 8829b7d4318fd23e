/* otf2_errors.c - the errors of the OTF2 library */
#include "trace/otf2_errors.h"

#include <otf2/otf2.h>
#include <stdio.h>

static OTF2_ErrorCode on_error(void *trouble, const char *file, uint64_t line, const char *function,
                               OTF2_ErrorCode code, const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function;
    char detail[1024] = "";
    if (code == OTF2_WARNING || code == OTF2_DEPRECATED)
        return code;
    if (format)
        vsnprintf(detail, sizeof detail, format, arguments);
    gw_die("%s: %s (%s)", (const char *)trouble, OTF2_Error_GetDescription(code), detail);
}

void gw_otf2_die_on_error(const char *trouble)
{
    OTF2_Error_RegisterCallback(on_error, (void *)trouble);
}
