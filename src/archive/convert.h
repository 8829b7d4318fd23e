/* convert.h - turning one journal into a part */
#ifndef GW_CONVERT_H
#define GW_CONVERT_H

#include <stdint.h>

#include "util/error.h"

/* Makes `folder` a part. Does nothing if that is something else, or if the journal has no readable
 * start: the merge reports both. Fails if it can't write, and then leaves no folder. A merge of
 * several clock domains needs links. */
bool gw_convert(const char *journal_path, const char *folder, bool with_links,
                struct gw_error *error);

/* Removes what rocprofv3 wrote for a rank whose GPUs have all gone to other ranks. */
void gw_rocprofv3_tidy(const char *directory, int32_t rank);

#endif
