/* buffer.h - numbers and texts on their way into a binary file */
#ifndef GW_BUFFER_H
#define GW_BUFFER_H

#include <endian.h>

#include "util/map.h"

typedef GW_VEC(uint8_t) gw_buffer;

static inline void gw_put_bytes(gw_buffer *buffer, const void *bytes, size_t size)
{
    GW_APPEND(*buffer, bytes, size);
}

/* Seven bits a byte, lowest first. */
static inline void gw_put_number(gw_buffer *buffer, uint64_t number)
{
    GW_RESERVE(*buffer, buffer->count + 10);
    for (; number > 127; number >>= 7)
        buffer->at[buffer->count++] = number | 128;
    buffer->at[buffer->count++] = number;
}

static inline void gw_put_signed(gw_buffer *buffer, int64_t number)
{
    gw_put_number(buffer, (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0));
}

static inline void gw_put_fixed(gw_buffer *buffer, uint64_t number)
{
    number = htole64(number);
    gw_put_bytes(buffer, &number, sizeof number);
}

/* Numbers texts 0, 1, 2... by their address, so that a long one is not read at each use. */
static inline uint32_t gw_text_number(struct gw_map *numbers, const char *text)
{
    uint32_t number = gw_map_get(numbers, (uintptr_t)text);
    if (number == GW_NONE)
        gw_map_set(numbers, (uintptr_t)text, number = numbers->count);
    return number;
}

#endif
