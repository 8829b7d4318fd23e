/* convert.h - turning one journal into a part */
#ifndef GW_CONVERT_H
#define GW_CONVERT_H

#include <stdbool.h>

/* Replaces `folder`, or leaves it alone if the journal has not even a readable start. Ends the
 * process if it can't write there. A merge of several clock domains needs links. */
void gw_convert(const char *journal_path, const char *folder, bool with_links);

#endif
