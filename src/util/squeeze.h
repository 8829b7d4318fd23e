/* squeeze.h - compressing a buffer, with Zstandard */
#ifndef GW_SQUEEZE_H
#define GW_SQUEEZE_H

#include <stdbool.h>

#include "util/vec.h"

/* Appends one frame. */
void gw_squeeze(const void *data, size_t size, gw_byte_list *to);

/* Appends what the first frame in `data` holds, and returns that frame's size. Returns 0 if it is
 * damaged, or holds more than `limit` bytes. */
size_t gw_unsqueeze(const void *data, size_t size, size_t limit, gw_byte_list *to);

#endif
