/* io.h - the bytes that a process has read and written, as /proc/PID/io has them */
#ifndef GW_COUNTERS_IO_H
#define GW_COUNTERS_IO_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct gw_io {
    uint64_t read, written;
};

static inline bool gw_io_parse(const char *text, struct gw_io *io)
{
    const char *read = strstr(text, "rchar:"), *written = strstr(text, "wchar:");
    if (read && written)
        *io = (struct gw_io){strtoull(strchr(read, ':') + 1, NULL, 10),
                             strtoull(strchr(written, ':') + 1, NULL, 10)};
    return read && written;
}

#endif
