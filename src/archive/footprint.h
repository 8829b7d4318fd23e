/* footprint.h - what conversion and merge write for a journal's contents, at their peak */
#ifndef GW_FOOTPRINT_H
#define GW_FOOTPRINT_H

#include <stddef.h>
#include <stdint.h>

enum {
    GW_JOB_FOOTPRINT = 128 << 10, /* of a job with no records: mostly the HDF5 file's structure */
    GW_RANK_FOOTPRINT = 48 << 10, /* and of each rank: mostly small files' last blocks */
    GW_RING_FOOTPRINT = 8 << 10,  /* the two files of a location */
    GW_OTHER_GROWTH = 4,          /* for each byte of definitions, samples and the like */
};

/* An estimate for `total` bytes of events, from the `size` bytes of them at `sample`, which may be
 * garbled. It looks at only a few of those. */
uint64_t gw_events_footprint(const void *sample, size_t size, uint64_t total);

#endif
