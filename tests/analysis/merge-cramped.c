/* merge-cramped.c - merge-cramped DIR LIMIT: merges as if it had memory for only LIMIT ends of
 * messages */
#include <stdlib.h>

#include "archive/merge.h"
#include "util/log.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        gw_usage_error("usage: merge-cramped DIR LIMIT");
    struct gw_error error = {0};
    const struct gw_merge request = {.sources = (char *[]){argv[1], NULL},
                                     .held_ends = strtoull(argv[2], NULL, 10)};
    if (!gw_merge(&request, &(struct gw_merged){0}, &error))
        gw_die("%s", error.text);
    return 0;
}
