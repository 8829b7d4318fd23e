/* papi_check.h - trying the events of --papi before the program starts */
#ifndef GW_PAPI_CHECK_H
#define GW_PAPI_CHECK_H

#include <stddef.h>

/* Ends the process with a usage error unless all can be counted at once. */
void gw_papi_check(const char *const *events, size_t count);

#endif
