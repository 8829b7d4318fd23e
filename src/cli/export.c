/* export.c - `gpuwrap export` */
#include "export/export.h"
#include "cli/results.h"

int gw_export_command(char **arguments)
{
    struct gw_options options = gw_options_parse(GW_EXPORTING, arguments);
    if (!gw_export_is_wanted(&options))
        gw_usage_error("export needs --format pftrace, csv or json, or --stats or --summary");
    gw_results_merge_if_due(*options.operands);
    gw_export_formats(&options);
    return 0;
}
