/* ranks.c - lists of ranks such as 0-3,17 */
#include "util/ranks.h"

#include <ctype.h>

#include "util/vec.h"

static long read_rank(const char **at)
{
    *at += strspn(*at, " ");
    if (!isdigit((unsigned char)**at))
        return -1;
    char *end;
    long rank = strtol(*at, &end, 10);
    *at = end + strspn(end, " ");
    return rank <= INT32_MAX ? rank : -1;
}

int64_t gw_ranks_count(const char *list, int32_t first, int32_t last)
{
    int64_t count = 0;
    for (long previous = -1;; list++) {
        long low = read_rank(&list), high = low;
        if (*list == '-') {
            list++;
            high = read_rank(&list);
        }
        if (low <= previous || high < low || (*list && *list != ','))
            return -1;
        count += GW_MAX(GW_MIN(high, last) - GW_MAX(low, first) + 1, 0);
        previous = high;
        if (!*list)
            return count;
    }
}
