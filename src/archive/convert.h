/* convert.h - turning one journal into a part */
#ifndef GW_CONVERT_H
#define GW_CONVERT_H

#include <stdbool.h>
#include <stdint.h>

/* Makes `folder` a part, unless it is something else, or the journal has no readable start. Ends
 * the process if it can't write there. A merge of several clock domains needs links. */
void gw_convert(const char *journal_path, const char *folder, bool with_links);

/* Removes what rocprofv3 wrote for a rank whose GPUs have all gone to other ranks. */
void gw_rocprofv3_tidy(const char *directory, int32_t rank);

#endif
