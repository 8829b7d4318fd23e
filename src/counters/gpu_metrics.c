/* gpu_metrics.c - the energy count in amdgpu's binary file of that name
 *
 * The layouts are those of Linux's drivers/gpu/drm/amd/include/kgd_pp_interface.h. */
#include "counters/gpu_metrics.h"

#include <string.h>

struct head {
    uint16_t size;
    uint8_t format, content;
};

enum { DISCRETE_FORMAT = 1, FIRST_WITH_UNIT = 4, TAGGED = 9 };

/* By content revision. 1.0 has too short a count. */
static const uint8_t offsets[TAGGED] = {0, 24, 24, 24, 24, 88, 16, 24, 24};

/* After the head comes the number of attributes. Each is a tag, then its values with no padding. */
static size_t find_tagged(const unsigned char *file, size_t size)
{
    enum { ENERGY_ID = 7, U64_TYPE = 6, LAST_TYPE = 7 };
    uint64_t tag;
    for (size_t at = sizeof(struct head) + sizeof(int32_t); at + sizeof tag <= size;) {
        memcpy(&tag, file + at, sizeof tag);
        at += sizeof tag;
        size_t count = tag & 0x3ff, id = tag >> 10 & 0x3ff, type = tag >> 20 & 0xf;
        if (!count || type > LAST_TYPE)
            break;
        if (id == ENERGY_ID)
            return type == U64_TYPE ? at : 0;
        at += count << type / 2; /* unsigned and signed, of 1, 2, 4 and 8 bytes */
    }
    return 0;
}

uint64_t gw_gpu_metrics_energy(const unsigned char *file, size_t size, bool old_too)
{
    struct head head;
    uint64_t count;
    if (size < sizeof head)
        return 0;
    memcpy(&head, file, sizeof head);
    if (head.format != DISCRETE_FORMAT || head.content > TAGGED ||
        (head.content < FIRST_WITH_UNIT && !old_too))
        return 0;
    size_t at = head.content == TAGGED ? find_tagged(file, size) : offsets[head.content];
    if (!at || at + sizeof count > size)
        return 0;
    memcpy(&count, file + at, sizeof count);
    return count == UINT64_MAX ? 0 : count; /* the driver fills what it lacks with ones */
}
