/* otf2_errors.h - the errors of the OTF2 library */
#ifndef GW_OTF2_ERRORS_H
#define GW_OTF2_ERRORS_H

#include "util/log.h"

/* Makes any error in the library end the process. `trouble` starts the message, and must last. */
void gw_otf2_die_on_error(const char *trouble);

#endif
