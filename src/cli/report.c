/* report.c - `gpuwrap report` */
#include "cli/options.h"

int gw_report_command(char **arguments)
{
    (void)arguments;
    gw_die("report is not built yet");
}
