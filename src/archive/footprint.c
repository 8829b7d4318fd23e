/* footprint.c - what conversion and merge write for a journal's contents, at their peak */
#include "archive/footprint.h"

#include "archive/part.h"
#include "journal/reader.h"
#include "trace/requests.h"

enum {
    SAMPLE_WORDS = 512,
    EVENT_BYTES = 18, /* in OTF2: a time, a region and, for every other, a call site */
    ROW_BYTES = sizeof(struct gw_row),
};

static uint64_t footprint_of(enum gw_record_type type)
{
    uint64_t event = EVENT_BYTES + gw_record_size(type) / 2;
    switch (type) {
    case GW_REC_GPU: /* sorted on disk, kept for the HDF5 file, and then in both results */
        return event + 3 * (uint64_t)ROW_BYTES;
    case GW_REC_MEMORY:
        return 3 * event + 2 * (uint64_t)ROW_BYTES;
    case GW_REC_RANGE_START:
    case GW_REC_READING:
    case GW_REC_KERNEL_VALUE:
        return 2 * event + ROW_BYTES;
    case GW_REC_MARK:
        return 2 * event;
    case GW_REC_SEND:
    case GW_REC_RECV:
    case GW_REC_ISEND:
    case GW_REC_IRECV:
    case GW_REC_COLLECTIVE_END:
    case GW_REC_ICOLLECTIVE_COMPLETE:
        return event + sizeof(struct gw_end);
    default:
        return event;
    }
}

uint64_t gw_events_footprint(const void *sample, size_t size, uint64_t total)
{
    const uint64_t *words = sample;
    uint64_t footprint = 0, at = 0;
    while (at < GW_MIN(size / 8, SAMPLE_WORDS)) {
        uint8_t type = words[at];
        if (type >= GW_REC_COUNT)
            break;
        footprint += footprint_of(type);
        at += 1 + gw_record_size(type) / 8;
    }
    return at ? total * footprint / (8 * at) : GW_OTHER_GROWTH * total;
}
