/* records.h - writing records as a ring would hold them */
#ifndef GW_TOTALS_RECORDS_H
#define GW_TOTALS_RECORDS_H

#include "journal/reader.h"

/* Zeroed means empty. The owner frees `words.at`. */
struct gw_record_writer {
    GW_VEC(uint64_t) words;
    bool has_epoch;
    uint64_t epoch;
};

/* For records that may follow anything. */
static inline void gw_record_writer_restart(struct gw_record_writer *w)
{
    w->words.count = 0;
    w->has_epoch = false;
}

static inline void gw_record_put_epoch(struct gw_record_writer *w, uint64_t ticks)
{
    if (w->has_epoch && w->epoch == ticks >> 32)
        return;
    w->has_epoch = true;
    w->epoch = ticks >> 32;
    GW_PUSH(w->words, gw_record_head(GW_REC_EPOCH, 0, ticks));
    GW_PUSH(w->words, w->epoch);
}

/* For any type but BLOB. */
static inline void gw_record_put(struct gw_record_writer *w, enum gw_record_type type,
                                 uint32_t argument, uint64_t ticks, const void *payload)
{
    gw_record_put_epoch(w, ticks);
    GW_PUSH(w->words, gw_record_head(type, argument, ticks));
    if (payload)
        GW_APPEND(w->words, payload, gw_record_words[type]);
}

#endif
