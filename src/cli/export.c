/* export.c - `gpuwrap export` */
#include "cli/options.h"

int gw_export_command(char **arguments)
{
    (void)arguments;
    gw_die("export is not built yet");
}
