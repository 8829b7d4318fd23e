/* diff.c - `gpuwrap diff` */
#include "cli/options.h"

int gw_diff_command(char **arguments)
{
    (void)arguments;
    gw_die("diff is not built yet");
}
