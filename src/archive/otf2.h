/* otf2.h - what conversion and merge share in writing OTF2 */
#ifndef GW_OTF2_H
#define GW_OTF2_H

#include <otf2/otf2.h>

#include "record/record.h"
#include "trace/attributes.h"
#include "trace/classify.h"
#include "util/error.h"
#include "util/vec.h"

enum { GW_PARAMETER_CALLSITE = 0, GW_INTERRUPT_TIMER = 0, GW_IO_PARADIGM_MPI = 0 };

#define GW_OTF2_TROUBLE "can't write the OTF2 archive"

/* Opens folder/name.otf2 for writing by this process alone. `largest_definition` is in bytes.
 * For its errors, see trace/otf2_errors.h. */
OTF2_Archive *gw_otf2_create(const char *folder, const char *name, uint64_t largest_definition);

/* A location's own definitions, in the bytes that the library would give them. The library clears a
 * whole chunk for each location, and searches a list of all. Starts zeroed, but for `chunk`. */
struct gw_local_file {
    uint64_t chunk;
    GW_VEC(uint8_t) bytes;
    bool overfull; /* a record was larger than a chunk */
};

/* `ids` are the archive's, by the location's. Adds nothing if they are the same. */
void gw_local_file_map(struct gw_local_file *file, OTF2_MappingType type, const uint32_t *ids,
                       size_t count);
void gw_local_file_offset(struct gw_local_file *file, uint64_t time, int64_t offset,
                          double deviation);

/* Leaves the file empty again. With no records, it is a valid file of events too. */
bool gw_local_file_write(struct gw_local_file *file, const char *path, struct gw_error *error);

#endif
