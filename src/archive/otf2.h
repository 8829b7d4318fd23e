/* otf2.h - what conversion and merge share in writing OTF2 */
#ifndef GW_OTF2_H
#define GW_OTF2_H

#include <otf2/otf2.h>

#include "record/record.h"
#include "trace/attributes.h"
#include "trace/classify.h"

enum { GW_PARAMETER_CALLSITE = 0, GW_INTERRUPT_TIMER = 0, GW_IO_PARADIGM_MPI = 0 };

/* Opens folder/name.otf2 for writing by this process alone. `largest_definition` is in bytes.
 * From then on, any error in the library ends the process: it is not safe to go on after one. */
OTF2_Archive *gw_otf2_create(const char *folder, const char *name, uint64_t largest_definition);

/* Opens an archive that has been created once more, for writing some locations' files. */
OTF2_Archive *gw_otf2_join(const char *folder, const char *name, uint64_t largest_definition);

#endif
