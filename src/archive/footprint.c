/* footprint.c - what conversion and merge write for a journal's contents, at their peak */
#include "archive/footprint.h"

#include "archive/part.h"
#include "journal/reader.h"
#include "trace/channels.h"

enum {
    SAMPLE_WORDS = 512,
    EVENT_BYTES = 18, /* in OTF2: a time, a region and, for every other, a call site */
    ROW_BYTES = sizeof(struct gw_row),
};

/* For each stage of the conversion: the events and rows that it makes of a record. */
#define MAKES_thread 1, 0
#define MAKES_definitions 1, 0
#define MAKES_calls 1, 0
#define MAKES_transfers 1, 0
#define MAKES_files 1, 0
#define MAKES_teams 1.5, 0
#define MAKES_ranges 1.5, 0.5 /* a start and a stop make one row */
#define MAKES_gpu 1, 3        /* sorted on disk, kept for the HDF5 file, and then in both results */
#define MAKES_join 2, 1
#define MAKES_readings 2, 1

static uint64_t footprint_of(enum gw_record_type type)
{
    static const struct {
        float events, rows;
        bool is_end; /* of a message or collective: it names a communicator, and says with whom */
    } records[] = {
#define X(type, payload, class, argument, stage, ...)                                              \
    {MAKES_##stage, GW_REF_##argument == GW_REF_COMM && GW_SIZE_##type > sizeof(uint64_t)},
        GW_RECORDS(X)
#undef X
    };
    /* A mark or a tally is both entered and left. Memory is also in a Leave, and in HDF5. */
    float events = records[type].events +
                   (type == GW_REC_MARK || type == GW_REC_TALLY || type == GW_REC_MEMORY);
    float rows = records[type].rows + (type == GW_REC_MEMORY);
    return events * (EVENT_BYTES + gw_record_size(type) / 2.0) + rows * ROW_BYTES +
           records[type].is_end * (sizeof(struct gw_end) + sizeof(struct gw_matched_end));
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
