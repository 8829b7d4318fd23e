/* without_jansson.c - a build that records and merges, and says why it can do no more */
#include "cli/results.h"

static _Noreturn int refuse(const char *what)
{
    gw_usage_error("%s needs jansson, which this gpuwrap was built without; any other installation "
                   "can read the results",
                   what);
}

#define REFUSED(name)                                                                              \
    int gw_##name##_command(char **arguments)                                                      \
    {                                                                                              \
        (void)arguments;                                                                           \
        refuse(#name);                                                                             \
    }
REFUSED(report)
REFUSED(diff)
REFUSED(view)
REFUSED(export)

void gw_results_make(const struct gw_merge *merge, const struct gw_options *options)
{
    (void)options;
    gw_merge(merge);
}
