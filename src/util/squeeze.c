/* squeeze.c - compressing a buffer, with Zstandard */
#include "util/squeeze.h"

#include <zstd.h>

enum { LEVEL = 1 };

void gw_squeeze(const void *data, size_t size, gw_byte_list *to)
{
    size_t room = ZSTD_compressBound(size);
    GW_RESERVE(*to, to->count + room);
    size_t made = ZSTD_compress(to->at + to->count, room, data, size, LEVEL);
    if (ZSTD_isError(made))
        gw_die("can't compress: %s", ZSTD_getErrorName(made));
    to->count += made;
}

size_t gw_unsqueeze(const void *data, size_t size, size_t limit, gw_byte_list *to)
{
    size_t frame = ZSTD_findFrameCompressedSize(data, size);
    unsigned long long whole = ZSTD_getFrameContentSize(data, size);
    if (ZSTD_isError(frame) || whole > limit)
        return 0;
    GW_RESERVE(*to, to->count + whole + 1);
    if (ZSTD_decompress(to->at + to->count, whole, data, frame) != whole)
        return 0;
    to->count += whole;
    return frame;
}
