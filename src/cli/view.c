/* view.c - `gpuwrap view` */
#include "cli/options.h"

int gw_view_command(char **arguments)
{
    (void)arguments;
    gw_die("view is not built yet");
}
