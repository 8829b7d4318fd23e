/* otf2_errors.h - the errors of the OTF2 library, as a struct gw_error */
#ifndef GW_OTF2_ERRORS_H
#define GW_OTF2_ERRORS_H

#include <setjmp.h>

#include "util/error.h"

/* From now on, the first error of this thread's calls into the library goes to `error`, and
 * `trouble` starts its text. Both must last until this is called again, with NULLs at the latest.
 * The library goes on after an error: check gw_failed(), and any pointer that it returns. */
void gw_otf2_catch_errors(struct gw_error *error, const char *trouble);

/* Some damaged files make the library abort. Until the above is called again, it jumps there
 * instead, and what it had allocated is lost. */
void gw_otf2_escape_aborts(jmp_buf *escape);

#endif
