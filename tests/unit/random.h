/* random.h - a seeded generator, so that property tests repeat exactly */
#ifndef TESTS_RANDOM_H
#define TESTS_RANDOM_H

#include "util/hash.h"

static uint64_t random_state = 1;

static inline uint64_t random_below(uint64_t limit)
{
    random_state += UINT64_C(0x632be59bd9b4e019);
    return gw_hash_word(gw_hash_word(0, random_state), 0) % limit;
}

static inline double random_between(double low, double high)
{
    return low + (high - low) * (double)random_below(1u << 30) / (1u << 30);
}

#endif
