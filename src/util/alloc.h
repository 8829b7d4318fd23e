/* alloc.h - allocation that ends the process when it fails, so not for code in the program */
#ifndef GW_ALLOC_H
#define GW_ALLOC_H

#include <stddef.h>

#include "util/log.h"

void *gw_zalloc(size_t count, size_t size);
void *gw_realloc(void *memory, size_t count, size_t size);

/* The caller owns the result. */
char *gw_format(const char *format, ...) GW_PRINTF(1);

#endif
