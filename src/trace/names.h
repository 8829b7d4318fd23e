/* names.h - long names, made short enough for a table */
#ifndef GW_NAMES_H
#define GW_NAMES_H

#include <stddef.h>

enum { GW_LABEL_BYTES = 64 };

/* For each name, one demangled line of about GW_LABEL_BYTES at most. Names that differ get labels
 * that differ. The caller frees each label, and the array. */
char **gw_names_shorten(const char *const *names, size_t count);

#endif
