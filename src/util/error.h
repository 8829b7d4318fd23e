/* error.h - the one way in which a function tells its caller of a failure
 *
 * A function that can fail takes a struct gw_error, and returns false or NULL once it has put the
 * cause there. An object that reads or writes a stream keeps the pointer and, after a failure, does
 * nothing more; its user asks gw_failed() at the end. Only commands print the cause and exit.
 *
 * Thin covers of one system call, as in file.h, leave the cause in errno instead. */
#ifndef GW_ERROR_H
#define GW_ERROR_H

#include <stdbool.h>

#include "util/log.h"

/* Zeroed means that nothing has failed. */
struct gw_error {
    char text[2048]; /* names the cause, in lower case with no full stop */
};

/* Keeps the first cause, since later ones follow from it. Returns false. */
bool gw_fail(struct gw_error *error, const char *format, ...) GW_PRINTF(2);

static inline bool gw_failed(const struct gw_error *error)
{
    return *error->text;
}

#endif
