/* view.c - `gpuwrap view` */
#include "export/export.h"

int gw_view_command(char **arguments)
{
    struct gw_options options = gw_options_parse(GW_VIEW, arguments);
    gw_export_page(&options);
    return 0;
}
