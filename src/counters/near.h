/* near.h - the names that a mistyped one may have meant */
#ifndef GW_NEAR_H
#define GW_NEAR_H

#include <stddef.h>

/* "; near names are A, B", or "" if none of `names` is near. The caller owns the result. */
char *gw_near_names(const char *wanted, const char *const *names, size_t count);

#endif
