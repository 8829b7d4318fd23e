/* view.c - `gpuwrap view` */
#include "cli/results.h"
#include "export/export.h"

int gw_view_command(char **arguments)
{
    struct gw_options options = gw_options_parse(GW_VIEW, arguments);
    gw_results_merge_if_due(*options.operands);
    gw_export_page(&options);
    return 0;
}
