/* otf2.h - what conversion and merge share in writing OTF2 */
#ifndef GW_OTF2_H
#define GW_OTF2_H

#include <otf2/otf2.h>

#include "archive/attributes.h"
#include "journal/record.h"

enum { GW_PARAMETER_CALLSITE = 0, GW_INTERRUPT_TIMER = 0, GW_IO_PARADIGM_MPI = 0 };

static inline OTF2_Paradigm gw_otf2_paradigm(enum gw_api api)
{
#define X(name, label, paradigm) OTF2_PARADIGM_##paradigm,
    static const OTF2_Paradigm paradigms[] = {GW_APIS(X)};
#undef X
    return paradigms[api];
}

/* Makes any error in the library end the process. `trouble` starts the message, and must last. */
void gw_otf2_die_on_error(const char *trouble);

/* Opens folder/name.otf2 for writing by this process alone. `largest_definition` is in bytes.
 * From then on, any error in the library ends the process: it is not safe to go on after one. */
OTF2_Archive *gw_otf2_create(const char *folder, const char *name, uint64_t largest_definition);

/* Opens an archive that has been created once more, for writing some locations' files. */
OTF2_Archive *gw_otf2_join(const char *folder, const char *name, uint64_t largest_definition);

#endif
