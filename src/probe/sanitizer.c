/* sanitizer.c - letting a program that is built with AddressSanitizer start behind the probe */
#include "probe/probe.h"

/* A script may replace ASAN_OPTIONS, where the wrapper says the same for the sake of programs that
 * define this function themselves. */
GW_EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
