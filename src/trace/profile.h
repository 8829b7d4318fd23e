/* profile.h - a location's open regions, and what each visit to one adds to its totals
 *
 * The conversion, the report and the exports all count by these rules. Whoever needs more of each
 * open region keeps it in an array of their own, by depth. */
#ifndef GW_PROFILE_H
#define GW_PROFILE_H

#include "trace/window.h"

struct gw_totals {
    uint64_t calls;
    int64_t total, self; /* nanoseconds, with and without the regions inside */
};

struct gw_visit {
    uint32_t region;
    uint32_t row; /* the caller's: where the visit's totals go */
    int64_t start, inner;
    bool continues; /* an earlier visit, which was cut to let a region that it crossed end */
};

/* The outermost comes first. Zeroed means empty, and the owner frees `at`. */
typedef struct {
    struct gw_visit *at;
    size_t count, capacity;
    size_t overtaken; /* visits that the Leave of one around them ended, and whose own is to come */
} gw_visits;

/* A visit may stand for a run of failed polls; or, with no length of its own, for a tally of
 * earlier visits. Zeroed means that it does neither. */
struct gw_folded {
    uint64_t calls, inside; /* how many, and the nanoseconds in them */
    uint64_t self;          /* of a tally */
    bool is_tally;
    bool within; /* a tally's visits lay within the one around it */
};

#define GW_LONGEST_TALLY (UINT64_C(1) << 50) /* so that sums of damaged ones do not overflow */

/* Whether polls took so little of the time that they span that the program was not just waiting. */
static inline bool gw_polls_amid_work(int64_t inside, int64_t span)
{
    return inside < span / 4;
}

static inline void gw_visit_begin(gw_visits *open, uint32_t region, uint32_t row, int64_t time,
                                  bool continues)
{
    GW_PUSH(*open, {region, row, time, 0, continues});
}

/* How much of a visit of that length was spent in the region. */
static inline int64_t gw_visit_inside(int64_t length, struct gw_folded folded)
{
    return folded.calls ? (int64_t)GW_MIN(folded.inside, (uint64_t)length) : length;
}

/* Ends the innermost visit, which stays readable at open->at[open->count] until the next begins.
 * Returns its share of `window`, or all of it if that is NULL. */
static inline struct gw_totals gw_visit_end(gw_visits *open, int64_t time, struct gw_folded folded,
                                            const struct gw_window *window)
{
    const struct gw_visit *visit = &open->at[--open->count];
    int64_t whole = time - visit->start;
    int64_t length = window ? gw_clipped(window, visit->start, time) : whole;
    uint64_t calls = !visit->continues && (!window || gw_touches(window, visit->start, time));
    if (folded.is_tally) {
        struct gw_totals tally = {folded.calls, GW_MIN(folded.inside, GW_LONGEST_TALLY),
                                  GW_MIN(folded.self, GW_LONGEST_TALLY)};
        if (open->count && folded.within && calls)
            GW_LAST(*open).inner += tally.self;
        return calls ? tally : (struct gw_totals){0};
    }
    if (folded.calls && calls) {
        /* The polls are taken to be spread evenly. */
        double share = length < whole ? (double)length / whole : 1;
        calls = length < whole ? (uint64_t)((uint32_t)folded.calls * share + 0.5) : folded.calls;
        length = gw_visit_inside(whole, folded) * share;
    }
    if (open->count)
        GW_LAST(*open).inner += length;
    return (struct gw_totals){calls, length, GW_MAX(length - visit->inner, 0)};
}

/* How many visits a Leave of `region` ends: more than one where a writer left regions open inside
 * it, and none when their Leaves follow. Any other Leave of a region that is not open is misnamed,
 * and ends the innermost. */
static inline size_t gw_visits_ended_by(gw_visits *open, uint32_t region)
{
    enum { MOST_LEFT_OPEN = 256 };
    for (size_t count = 1; count <= GW_MIN(open->count, MOST_LEFT_OPEN); count++)
        if (open->at[open->count - count].region == region) {
            open->overtaken += count - 1;
            return count;
        }
    if (!open->overtaken)
        return open->count > 0;
    open->overtaken--;
    return 0;
}

static inline void gw_totals_add(struct gw_totals *sum, struct gw_totals more)
{
    sum->calls += more.calls;
    sum->total += more.total;
    sum->self += more.self;
}

#endif
