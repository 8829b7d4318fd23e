/* vec.h - growing arrays, and small helpers for any array */
#ifndef GW_VEC_H
#define GW_VEC_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define GW_LENGTH(array) (sizeof(array) / sizeof *(array))
#define GW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GW_MAX(a, b) ((a) > (b) ? (a) : (b))
#define GW_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int gw_compare_int32(const void *a, const void *b)
{
    return GW_COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static inline uint64_t gw_bits_of(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

/* Zeroed means empty. The owner frees `at`; growing moves it. */
#define GW_VEC(...)                                                                                \
    struct {                                                                                       \
        __VA_ARGS__ *at;                                                                           \
        size_t count, capacity;                                                                    \
    }

static inline void *gw_vec_grow(void *at, size_t *capacity, size_t wanted, size_t size)
{
    if (at && wanted <= *capacity)
        return at;
    *capacity = GW_MAX(wanted, 2 * *capacity + 4);
    return gw_realloc(at, *capacity, size);
}

#define GW_RESERVE(vec, wanted)                                                                    \
    ((vec).at = gw_vec_grow((vec).at, &(vec).capacity, wanted, sizeof *(vec).at))

/* Appends an item, given as an initialiser's contents, and yields its index. */
#define GW_PUSH(vec, ...)                                                                          \
    (GW_RESERVE(vec, (vec).count + 1),                                                             \
     (vec).at[(vec).count] = (__typeof__(*(vec).at)[]){__VA_ARGS__}[0], (vec).count++)

/* Appends `number` items from `items`, which may be NULL if there are none. */
#define GW_APPEND(vec, items, number)                                                              \
    ({                                                                                             \
        size_t number_ = (number);                                                                 \
        GW_RESERVE(vec, (vec).count + number_);                                                    \
        if (number_)                                                                               \
            memcpy((vec).at + (vec).count, items, number_ * sizeof *(vec).at);                     \
        (void)((vec).count += number_);                                                            \
    })

/* Makes `index` valid; new items are zero. */
#define GW_REACH(vec, index)                                                                       \
    ((index) < (vec).count                                                                         \
         ? (void)0                                                                                 \
         : (GW_RESERVE(vec, (size_t)(index) + 1),                                                  \
            memset((vec).at + (vec).count, 0, ((index) + 1 - (vec).count) * sizeof *(vec).at),     \
            (void)((vec).count = (size_t)(index) + 1)))

/* A vector whose places are used again. GW_EACH also meets those that were given back. */
#define GW_POOL(type)                                                                              \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, capacity;                                                                    \
        GW_VEC(uint32_t) spare;                                                                    \
    }

/* Stores an item, and yields its index. */
#define GW_POOL_ADD(pool, item)                                                                    \
    ((pool).spare.count                                                                            \
         ? ((pool).at[GW_LAST((pool).spare)] = (item), (pool).spare.at[--(pool).spare.count])      \
         : GW_PUSH(pool, item))
#define GW_POOL_DROP(pool, index) GW_PUSH((pool).spare, index)
#define GW_POOL_FREE(pool) (free((pool).at), free((pool).spare.at))

static inline void gw_free_all(void *const *all, size_t count)
{
    while (count)
        free(all[--count]);
}
#define GW_FREE_ALL(...) gw_free_all((void *[]){__VA_ARGS__}, GW_LENGTH(((void *[]){__VA_ARGS__})))

typedef GW_VEC(char) gw_byte_list;

#define GW_LAST(vec) ((vec).at[(vec).count - 1])

#define GW_EACH(item, vec)                                                                         \
    for (__typeof__(*(vec).at) *item = (vec).at; item && item < (vec).at + (vec).count; item++)

#define GW_SORT(vec, compare)                                                                      \
    ((vec).count ? qsort((vec).at, (vec).count, sizeof *(vec).at, compare) : (void)0)

#endif
