/* ranks.h - lists of ranks such as 0-3,17 */
#ifndef GW_RANKS_H
#define GW_RANKS_H

#include <stdbool.h>
#include <stdint.h>

/* How many ranks from `first` to `last` the list names; -1 if it is malformed or does not rise. */
int64_t gw_ranks_count(const char *list, int32_t first, int32_t last);

/* For these two, a NULL list names all. */
static inline bool gw_ranks_have(const char *list, int32_t rank)
{
    return !list || gw_ranks_count(list, rank, rank) > 0;
}

/* Whether a listed rank is the lowest, which speaks for the job. */
static inline bool gw_ranks_is_first(const char *list, int32_t rank)
{
    return list ? gw_ranks_count(list, 0, rank) == 1 : rank == 0;
}

#endif
